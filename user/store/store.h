/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where samples end up. A store is one struct store_ops and one row in store.c.
 *
 * The aggregator opens a store, asks for its cursors, and from then on calls it from one thread
 * of its own, so a store may block. It writes batches:
 *
 *	begin, then put and gap in any number, then commit
 *
 * When any of these fails, it calls abort, and later offers the same records again, perhaps with
 * more after them. So a batch must take effect whole or not at all, across a kill -9 too, and
 * together with the cursors that it moves. The samples of a series come in the order of their
 * generations, each once, and only after its cursor.
 */
#ifndef KMETRIC_STORE_STORE_H
#define KMETRIC_STORE_STORE_H

#include <uapi/kmetric_app.h>

#include "lib/error.h"
#include "lib/schema.h"

/* One set of one node, through one incarnation. It stays at one address until forget(). */
struct series {
	char node[KMETRIC_NODE_SIZE];
	char set[KMETRIC_SET_SIZE];
	u64 incarnation;
	u64 component_id;
	u32 uid;    /* for KMETRIC_SOURCE_APP */
	u8 source;  /* enum kmetric_source */
	void *priv; /* the store's; starts as NULL */
};

/*
 * The name that an application gave its set, or else @set itself. Values are stored under that,
 * apart from the system's. Cursors and gaps, which are not apart, keep the whole name.
 */
static inline const char *set_short_name(const char *set)
{
	size_t length = strlen(KMETRIC_APP_PREFIX);

	return strncmp(set, KMETRIC_APP_PREFIX, length) ? set : set + length;
}

static inline bool set_name_is_app(const char *set)
{
	return set_short_name(set) != set;
}

/* The last sample of a series that a store has committed. */
struct store_cursor {
	const char *node;
	const char *set;
	u64 incarnation;
	u64 generation;
	u64 tick_ns;
};

/*
 * A store reports the newest cursor of each node and set, and at least those others that are
 * within this time of that one: a producer may still hold samples of an earlier incarnation.
 * Users can make up names without end, so an application's cursor lasts only this long itself.
 */
#define STORE_CURSOR_KEEP_NS (86400 * 1000000000ULL)

enum gap_reason {
	GAP_OVERRUN, /* the samples had left every ring, or were damaged there */
	GAP_RESTART, /* the module or the collector started again */
	GAP_REBOOT,
};

/* Samples that will never come. It is followed, in the same batch, by the sample at end_ns. */
struct store_gap {
	enum gap_reason reason;
	u64 first_generation; /* of this series */
	u64 nr_lost;	      /* 0 after a restart if none of the new series was lost */
	u64 start_ns;	      /* the tick of the last sample before it, of whichever incarnation */
	u64 end_ns;	      /* the tick of the first sample after it */
};

const char *gap_reason_name(enum gap_reason reason);

/* A key of a store's section in the config file, other than those that the aggregator knows. */
struct store_option {
	const char *key;
	const char *value;
	const char *origin; /* "FILE:LINE", for messages */
};

/* Valid only during the call that it is passed to. */
struct store_config {
	const char *spec; /* KIND:TARGET */
	const struct store_option *options;
	size_t nr_options;
};

/* The first member of each store's own state. */
struct store {
	const struct store_ops *ops;
	const struct selection *selection; /* NULL: everything */
};

typedef void store_cursor_fn(const struct store_cursor *cursor, void *context);

struct store_ops {
	const char *kind;
	/* Checks the options, and touches nothing. */
	int (*check)(const char *target, const struct store_config *config, struct error *error);
	int (*open)(const char *target, const struct store_config *config, struct store **out,
		    struct error *error);
	int (*cursors)(struct store *store, store_cursor_fn *report, void *context,
		       struct error *error);
	int (*begin)(struct store *store, struct error *error);
	/* The sample is intact. It and the schema stay valid until commit or abort returns. */
	int (*put)(struct store *store, struct series *series, const struct schema *schema,
		   const struct kmetric_sample *sample, struct error *error);
	int (*gap)(struct store *store, struct series *series, const struct store_gap *gap,
		   struct error *error);
	int (*commit)(struct store *store, struct error *error);
	void (*abort)(struct store *store);
	/* Frees series->priv. Comes between batches, and before close for each series with one. */
	void (*forget)(struct store *store, struct series *series);
	void (*close)(struct store *store);
};

/* Checks the kind and the options, and touches nothing. */
int store_check(const struct store_config *config, struct error *error);
int store_open(const struct store_config *config, struct store **out, struct error *error);

/* Whether the store takes this series at all. Safe in any thread. */
bool store_wants(const struct store *store, const char *node, const char *set);

struct option_spec;

/* For stores: fills @values from their options. On success, end with options_release(). */
int store_settings(const struct store_config *config, const struct option_spec *table, void *values,
		   struct error *error);

#endif
