/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Inside libkmetric.
 *
 * Every read has a slow path, which takes km->lock, goes through the source and leaves in the
 * handle where it found the sample. The fast path goes straight there without the lock, and gives
 * up at anything unusual. km->sequence is a seqlock over what the slow path leaves, and over the
 * mappings.
 */
#ifndef KMETRIC_READER_API_H
#define KMETRIC_READER_API_H

#include <pthread.h>

#include "lib/kmetric.h"
#include "lib/reader/source.h"

struct kmetric {
	u64 sequence;	/* odd during a change */
	u64 epoch;	/* from 1; a new one sends every handle down the slow path */
	u64 checked_ns; /* the wall time at which the owner was last seen alive */

	/* Off the cache line that the fast path reads. */
	pthread_mutex_t lock __attribute__((aligned(64)));
	u64 next_check_ns;
	void *sets; /* a tsearch() tree */
	struct reading scratch;
	char host[KMETRIC_NODE_SIZE];
	struct source source;
};

struct kmetric_set {
	struct kmetric_set_name id; /* an empty node is this one */
	struct kmetric *km;
	void *metrics; /* a tsearch() tree */
};

/* When the fast path may call a sample fresh. */
struct trust {
	u64 epoch; /* 0 for never */
	const struct kmetric_region_header *header;
	u64 max_age;
	bool owner_vouches; /* an old sample is fresh too, while the region's owner is alive */
};

extern __thread struct error api_error;

/* Ends with api_finish_open(), which takes the result of opening km->source. */
struct kmetric *api_new(void);
int api_finish_open(struct kmetric *km, int err, struct kmetric **out);

/* The handle in @tree that equals @wanted, or else a copy of that, added. NULL if memory is short. */
void *api_intern(void **tree, const void *wanted, size_t size,
		 int (*compare)(const void *, const void *));

/* The slow path, under the lock. Returns 0, KMETRIC_STALE or an error. */
int api_read(struct kmetric_set *set, u64 back, struct reading *reading);
/* Under the lock: for the reading of which api_read() has just returned @result. */
struct trust api_trust(const struct kmetric *km, const struct reading *reading, int result);

static inline void api_begin_change(struct kmetric *km)
{
	env_store(km->sequence, km->sequence + 1);
	/* The odd sequence before the change. Pairs with api_is_unchanged(). */
	env_wmb();
}

static inline void api_end_change(struct kmetric *km)
{
	/* Pairs with api_sequence(). */
	__atomic_store_n(&km->sequence, km->sequence + 1, __ATOMIC_RELEASE);
}

/* Made even, so that during a change api_is_unchanged() fails. */
static inline u64 api_sequence(const struct kmetric *km)
{
	return __atomic_load_n(&km->sequence, __ATOMIC_ACQUIRE) & ~1ULL;
}

static inline bool api_is_unchanged(const struct kmetric *km, u64 sequence)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return env_load(km->sequence) == sequence;
}

static inline bool api_is_fresh(const struct kmetric *km, const struct trust *trust, u64 wall_ns)
{
	if (env_load(trust->owner_vouches))
		wall_ns = MAX(wall_ns, env_load(km->checked_ns));
	return !(env_load(env_load(trust->header)->flags) & KMETRIC_REGION_CLOSED) &&
	       !is_overdue(wall_ns, env_load(trust->max_age));
}

/* A value as it is in a row, and the public types that it can be given as. */
struct value {
	u64 bits;
	const char *text;
	u8 type;
};

/* -ENOENT for a row or a metric out of range. */
int api_value(const struct reading *reading, int row, int metric, struct value *value);
int api_copy_text(const char *field, size_t field_size, char *text, size_t size);

/* These pass on a @result that is an error, and return one that is not unless they fail. */

static inline int api_integer(int result, const struct value *value, u8 type, void *out)
{
	if (result < 0)
		return result;
	if (value->type != KMETRIC_U64 && value->type != KMETRIC_S64)
		return -EDOM;
	if (value->type != type && value->bits >> 63)
		return -ERANGE;
	memcpy(out, &value->bits, sizeof(value->bits));
	return result;
}

static inline int api_double(int result, const struct value *value, double *out)
{
	if (result < 0)
		return result;
	if (value->type == KMETRIC_TEXT)
		return -EDOM;
	*out = number_as_double(value->type, value->bits);
	return result;
}

static inline int api_text(int result, const struct value *value, char *text, size_t size)
{
	if (result < 0)
		return result;
	if (value->type != KMETRIC_TEXT)
		return -EDOM;
	return api_copy_text(value->text, KMETRIC_TEXT_SIZE, text, size) ? -ERANGE : result;
}

#endif
