/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts samples in a database, for the aggregator and for imports alike. */
#ifndef KMETRIC_STORE_SQLITE_WRITER_H
#define KMETRIC_STORE_SQLITE_WRITER_H

#include "store/sqlite/layout.h"
#include "store/sqlite/table.h"
#include "store/store.h"

/*
 * A series' samples, for as long as its job and its schema stay the same. Until a run ends, its
 * last_time in the database is NULL.
 */
struct run {
	s64 id;
	u32 set;
	u64 job_id;
	u64 schema_id;
	u64 first_ns;
	u64 last_ns;
};

/* What a writer keeps for each series, in series->priv. */
struct track {
	u64 epoch; /* the rest holds only while this is the writer's */
	struct table *table;
	s64 node;
	s64 last_sample;
	bool after_gap;
	u64 owners_hash;
	struct layout layout;
	struct run run;
};

/* Starts as zeros, but for db. */
struct writer {
	struct db *db;
	u64 epoch;
	struct table *tables;
	struct run *ended; /* by writer_forget() */
	u32 nr_ended;
	u32 ended_capacity;
	u64 nr_rows; /* put in this transaction */
};

void writer_begin(struct writer *writer);
struct track *writer_track(struct writer *writer, struct series *series, u64 tick_ns);
void writer_put(struct writer *writer, struct series *series, const struct schema *schema,
		const struct kmetric_sample *sample);
void writer_gap(struct writer *writer, struct series *series, const struct store_gap *gap);
/* Writes all that is still in memory. Comes before summary_settle() and db_commit(). */
void writer_flush(struct writer *writer);

/* The series' run ends at the next flush. Its next sample starts another. */
void writer_end_run(struct writer *writer, struct series *series);
void writer_forget(struct writer *writer, struct series *series);
/* Ends the runs that writers left open, whether they are dead or have been reset. */
void writer_end_all_runs(struct writer *writer);

/* Forgets all that it knows of the database: after a rollback, and before db_close(). */
void writer_reset(struct writer *writer);

#endif
