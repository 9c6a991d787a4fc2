/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * libkmetric: a node's metrics, read from shared memory with no lock and no system call.
 * See libkmetric(3).
 *
 *	kmetric_open(NULL, &km);
 *	kmetric_get_set(km, "meminfo", &set);
 *	kmetric_get_metric(set, "MemFree", &metric);
 *	kmetric_get_u64(metric, &kb);
 *
 * Functions return 0, or a count or an index, or else a negative errno:
 *
 *	-ENOENT		no such set, metric or instance, or the set has gone
 *	-ENODATA	missing: the set has no such sample, or the sample no such value
 *	-EDOM		the metric's type does not fit the function
 *	-ERANGE		the value does not fit the result, or a counter has started again
 *	-EBADMSG	the region is damaged
 *
 * Those that read a sample return KMETRIC_STALE, with their result filled in, when it is the last
 * word of a writer that has stopped.
 *
 * Any thread may use a struct kmetric and its sets and metrics, which last until kmetric_close()
 * and follow a set that changes shape or whose writer restarts. A snapshot is for one thread at a
 * time.
 */
#ifndef KMETRIC_H
#define KMETRIC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define KMETRIC_STALE 1
/* Room for any name, instance or text value. */
#define KMETRIC_STRING_SIZE 257

struct kmetric;
struct kmetric_set;
struct kmetric_metric;
struct kmetric_snapshot;

/* A NULL @path finds this machine's region. */
int kmetric_open(const char *path, struct kmetric **km);
/* Only in libkmetric-remote, which is linked in place of libkmetric. @key_file may be NULL. */
int kmetric_open_remote(const char *address, const char *key_file, int timeout_ms,
			struct kmetric **km);
/* Fetches a remote daemon's latest samples. A local reader need not call it. */
int kmetric_refresh(struct kmetric *km);
void kmetric_close(struct kmetric *km);
/* Why this thread's last open, refresh or search for a set or a metric failed. */
const char *kmetric_last_error(void);

struct kmetric_set_name {
	char node[72];
	char name[56];
};

/* Returns how many sets there are. The caller frees *@names. */
int kmetric_list_sets(struct kmetric *km, struct kmetric_set_name **names);
/* This node's set. */
int kmetric_get_set(struct kmetric *km, const char *name, struct kmetric_set **set);
/* Any node's, in an aggregator's region. */
int kmetric_get_node_set(struct kmetric *km, const char *node, const char *name,
			 struct kmetric_set **set);

/* In a set with instances, this means the total: the row that has the set's name. */
int kmetric_get_metric(struct kmetric_set *set, const char *name, struct kmetric_metric **metric);
int kmetric_get_instance_metric(struct kmetric_set *set, const char *instance, const char *name,
				struct kmetric_metric **metric);

/* The newest value. */
int kmetric_get_u64(struct kmetric_metric *metric, uint64_t *value);
int kmetric_get_s64(struct kmetric_metric *metric, int64_t *value);
int kmetric_get_double(struct kmetric_metric *metric, double *value);
int kmetric_get_text(struct kmetric_metric *metric, char *text, size_t size);

/* How long ago the newest sample was taken. */
int kmetric_get_age(struct kmetric_set *set, uint64_t *age_ns);
/* Waits for the set's next sample, or gives -ETIMEDOUT. A negative time-out is none. */
int kmetric_wait(struct kmetric_set *set, int timeout_ms);

/* A snapshot is a private copy of one whole sample. It starts empty, as a failed take leaves it. */
int kmetric_snapshot_new(struct kmetric_set *set, struct kmetric_snapshot **snapshot);
void kmetric_snapshot_free(struct kmetric_snapshot *snapshot);
int kmetric_snapshot_take(struct kmetric_snapshot *snapshot);
/* From the history: the sample @back before the newest. */
int kmetric_snapshot_take_earlier(struct kmetric_snapshot *snapshot, unsigned int back);
/* Takes the newest sample as soon as that is another than the one that it holds. */
int kmetric_snapshot_take_next(struct kmetric_snapshot *snapshot, int timeout_ms);

/* Later versions add members only at the end of this struct and the next. */
struct kmetric_snapshot_info {
	uint64_t generation;  /* counts the set's samples */
	uint64_t incarnation; /* changes when that count starts again */
	uint64_t tick_ns;     /* when the sample was due, in Unix time */
	uint64_t wall_ns;     /* when it was taken, in Unix time */
	uint64_t mono_ns;     /* the same on the node's CLOCK_MONOTONIC */
	uint64_t interval_ns;
	uint64_t job_id;    /* 0 for none, UINT64_MAX if unknown */
	uint64_t schema_id; /* columns keep their numbers while this stays the same */
	int nr_rows;
	int nr_columns;
};

enum kmetric_value_type {
	KMETRIC_VALUE_U64 = 1,
	KMETRIC_VALUE_S64 = 2,
	KMETRIC_VALUE_DOUBLE = 3,
	KMETRIC_VALUE_TEXT = 4
};

struct kmetric_column_info {
	const char *name;
	const char *unit; /* empty for a plain count */
	enum kmetric_value_type type;
	int is_counter;
};

/*
 * NULL for an empty snapshot or a bad column. What they return lasts until the next take, or the
 * next call of the same function on that snapshot.
 */
const struct kmetric_snapshot_info *kmetric_snapshot_describe(struct kmetric_snapshot *snapshot);
const struct kmetric_column_info *kmetric_snapshot_describe_column(
	struct kmetric_snapshot *snapshot, int column);

/* A set without instances has one row, 0. Rows may move from one sample to the next. */
int kmetric_snapshot_row(const struct kmetric_snapshot *snapshot, const char *instance);
int kmetric_snapshot_column(const struct kmetric_snapshot *snapshot, const char *name);
int kmetric_snapshot_instance(const struct kmetric_snapshot *snapshot, int row, char *text,
			      size_t size);

/* A row or column that does not exist gives -ENOENT, so the results above need no check. */
int kmetric_snapshot_u64(const struct kmetric_snapshot *snapshot, int row, int column,
			 uint64_t *value);
int kmetric_snapshot_s64(const struct kmetric_snapshot *snapshot, int row, int column,
			 int64_t *value);
int kmetric_snapshot_double(const struct kmetric_snapshot *snapshot, int row, int column,
			    double *value);
int kmetric_snapshot_text(const struct kmetric_snapshot *snapshot, int row, int column, char *text,
			  size_t size);

/*
 * The change since the value of the same instance and name in @earlier, and that per second. A
 * counter is followed through a wrap, and never gives less than 0.
 */
int kmetric_snapshot_change(const struct kmetric_snapshot *snapshot,
			    const struct kmetric_snapshot *earlier, int row, int column,
			    double *change);
int kmetric_snapshot_rate(const struct kmetric_snapshot *snapshot,
			  const struct kmetric_snapshot *earlier, int row, int column,
			  double *rate);

/*
 * Publishing a set of one's own. See kmetric_publish(3).
 *
 *	struct kmetric_field fields[] = { KMETRIC_FIELD_COUNTER("steps", "") };
 *
 *	kmetric_publish("solver", fields, 1, &publication);
 *	kmetric_place_u64(publication, NULL, "steps", &steps);
 *	++*steps;
 *
 * A program may ignore every result: a failure leaves a NULL publication, which all these accept,
 * or a place that nobody reads. kmetric_last_error() gives the reason.
 */

/* No collector has the set at present. All else works, and one may take it later. */
#define KMETRIC_UNHEARD 2

struct kmetric_publication;

struct kmetric_field {
	const char *name;
	const char *unit;
	enum kmetric_value_type type; /* any but text */
	int is_counter;
};

#define KMETRIC_FIELD_COUNTER(name, unit) { name, unit, KMETRIC_VALUE_U64, 1 }
#define KMETRIC_FIELD_GAUGE(name, unit)	  { name, unit, KMETRIC_VALUE_U64, 0 }
#define KMETRIC_FIELD_DOUBLE(name, unit)  { name, unit, KMETRIC_VALUE_DOUBLE, 0 }

/* Readers know the set as "app:NAME". */
int kmetric_publish(const char *name, const struct kmetric_field *fields, unsigned int nr_fields,
		    struct kmetric_publication **publication);
/* With a row per instance, unless @max_instances is 0, and sampled on one tick in @every. */
int kmetric_publish_instances(const char *name, const struct kmetric_field *fields,
			      unsigned int nr_fields, unsigned int max_instances,
			      unsigned int every, struct kmetric_publication **publication);

/* Where to store a value, until kmetric_unpublish(). It is missing before this call, then 0. */
int kmetric_place_u64(struct kmetric_publication *publication, const char *instance,
		      const char *field, volatile uint64_t **value);
int kmetric_place_s64(struct kmetric_publication *publication, const char *instance,
		      const char *field, volatile int64_t **value);
int kmetric_place_double(struct kmetric_publication *publication, const char *instance,
			 const char *field, volatile double **value);

/* Finds a collector that has started or restarted. Makes system calls at most once a second. */
int kmetric_keep_published(struct kmetric_publication *publication);
/* Has the last sample taken, as the process's end also does. */
void kmetric_unpublish(struct kmetric_publication *publication);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
