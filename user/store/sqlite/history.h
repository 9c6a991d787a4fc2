/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Adds history from other sources to a database, which an aggregator may be writing meanwhile.
 *
 * Samples may come in any order, and any number of times. A row is known by its set, node, time
 * (tick_ns, to the microsecond) and instance, and one that the database has already is passed
 * over. Give all rows of one moment in one sample: rates are found only between whole samples.
 *
 * Put the time as it was recorded in wall_ns, and in tick_ns the tick that it belongs to. Sets
 * and nodes join only on ticks that they share, and a query for one node or job visits each
 * distinct tick in its range. A sample whose tick another has taken is kept under its own time.
 *
 * Work is committed as it goes, so an import that was cut short can simply be run again.
 */
#ifndef KMETRIC_STORE_SQLITE_HISTORY_H
#define KMETRIC_STORE_SQLITE_HISTORY_H

#include "lib/error.h"
#include "lib/schema.h"

struct history;

/* Creates the database if need be. -EBUSY if another import is writing it. */
int history_open(const char *path, struct history **out, struct error *error);
/* Links the samples for the rate views, commits, and frees @history whatever the result. */
int history_close(struct history *history, struct error *error);

struct history_source {
	const char *node;
	const char *set;
	u64 component_id;
};

/*
 * Reads tick_ns, wall_ns, job_id, nr_rows and the rows of @sample, and keeps no pointer. Returns
 * the number of rows that were new, or -errno. After a failure, only history_close() is of use.
 */
int history_add_sample(struct history *history, const struct history_source *source,
		       const struct schema *schema, const struct kmetric_sample *sample,
		       struct error *error);

/* A scheduler's record. NULL and 0 mean unknown, and leave what the database has. */
struct history_job {
	u64 job_id;
	const char *label; /* as the scheduler shows the id, such as 7_3 */
	const char *name;
	const char *user;
	const char *account;
	const char *partition;
	const char *state;
	const char *exit_code;
	const char *node_list;
	const u32 *uid;
	u64 submit_ns;
	u64 start_ns;
	u64 end_ns;
	u32 nr_nodes;
	u32 nr_cpus;
	/* node_list expanded, for job_nodes. */
	char *const *nodes;
	u32 nr_listed;
};

/* Returns 1 if the job was new, 0 if not, or -errno. */
int history_add_job(struct history *history, const struct history_job *job, struct error *error);

/* Commits now. Call it before waiting for input, or the aggregator waits too. */
int history_flush(struct history *history, struct error *error);
/* Commits if an aggregator may have waited long enough. Call it while there is nothing to add. */
int history_flush_if_due(struct history *history, struct error *error);

#endif
