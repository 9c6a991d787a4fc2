/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Store plugins for kmetric-aggregator. The store KIND:TARGET loads KIND.so, which defines
 * kmetric_store_plugin. Documentation/stores.md says where it is looked for, and has an example.
 *
 * The aggregator keeps the cursors, chooses nodes, sets and metrics, and retries. One store's
 * calls never overlap, but they come from more than one thread, and two stores of one kind run
 * at the same time. Every call must return within a few seconds.
 */
#ifndef KMETRIC_STORE_H
#define KMETRIC_STORE_H

#include <stddef.h>
#include <stdint.h>

/* 1: the first. */
#define KMETRIC_STORE_ABI 1

#define KMETRIC_STORE_ERROR_SIZE 512
#define KMETRIC_STORE_TEXT_SIZE	 64
#define KMETRIC_STORE_NO_JOB_ID	 UINT64_MAX

enum kmetric_store_type {
	KMETRIC_STORE_U64 = 1,
	KMETRIC_STORE_S64 = 2,
	KMETRIC_STORE_F64 = 3,
	KMETRIC_STORE_TEXT = 4,
};

/* All names are bytes from a node, perhaps from one of its users: escape them. */
struct kmetric_store_metric {
	char name[64];
	char unit[12];
	uint8_t type;	   /* enum kmetric_store_type */
	uint8_t kind;	   /* 1: a gauge, 2: a counter */
	uint8_t wrap_bits; /* 0 means 64 */
	uint8_t reserved;
};

union kmetric_store_number {
	uint64_t u64;
	int64_t s64;
	double f64;
};

struct kmetric_store_row {
	const char *instance; /* instance_size bytes, with a NUL only if it is shorter */
	const uint64_t *missing;
	const union kmetric_store_number *numbers;    /* metrics 0 to nr_numbers - 1 */
	const char (*texts)[KMETRIC_STORE_TEXT_SIZE]; /* the rest; padded like the instance */
};

static inline int kmetric_store_is_missing(const struct kmetric_store_row *row, uint32_t metric)
{
	return row->missing[metric / 64] >> (metric % 64) & 1;
}

/* Samples that will never come, between start_ns and the sample that carries this. */
struct kmetric_store_gap {
	const char *reason; /* "overrun", "restart" or "reboot" */
	uint64_t start_ns;
	uint64_t first_generation;
	uint64_t nr_lost;
};

/* Node, set, incarnation and generation name a sample for ever. Fields may be added at the end. */
struct kmetric_store_sample {
	const char *node;
	const char *set;
	uint64_t incarnation;
	uint64_t generation;
	uint64_t tick_ns; /* when it was due, in Unix time */
	uint64_t wall_ns; /* when it was taken */
	uint64_t mono_ns;
	uint64_t job_id;
	uint64_t component_id;
	uint32_t is_app; /* a user published the set, and chose its names */
	uint32_t uid;	 /* that user */

	uint64_t schema_id; /* equal for equal lists of metrics */
	const struct kmetric_store_metric *metrics;
	uint32_t nr_metrics;
	uint32_t nr_numbers;
	uint32_t instance_size; /* 0 if the set has no instances */
	uint32_t nr_rows;
	const struct kmetric_store_row *rows;
	const struct kmetric_store_gap *gap; /* or NULL */
};

/* An application's set has "app:" before the name that it was given. This leaves that out. */
static inline const char *kmetric_store_short_name(const struct kmetric_store_sample *sample)
{
	return sample->set + (sample->is_app && !__builtin_strncmp(sample->set, "app:", 4) ? 4 : 0);
}

/* A call that fails returns -1, with the cause in @error. */
struct kmetric_store_plugin {
	uint32_t abi;
	/* The keys that it takes from the store's section, ending with NULL. May be NULL. */
	const char *const *keys;

	/*
	 * @values has the value of each key, or NULL. A failure stops the aggregator from starting,
	 * so fail for a wrong setting, but not for a server that is down.
	 */
	int (*open)(const char *target, const char *const *values, void **state, char *error);
	/*
	 * Succeeds once the samples are safe. After a failure or a crash, the same samples come
	 * again: to store each exactly once, ignore those that are there already. No pointer
	 * outlives the call.
	 */
	int (*write)(void *state, const struct kmetric_store_sample *const *samples, size_t count,
		     char *error);
	void (*close)(void *state);
};

#ifdef __cplusplus
extern "C" {
#endif
extern __attribute__((visibility("default")))
const struct kmetric_store_plugin kmetric_store_plugin;
#ifdef __cplusplus
}
#endif

#endif
