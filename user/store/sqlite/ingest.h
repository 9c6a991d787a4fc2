/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts samples in a database, for the aggregator and for imports alike. */
#ifndef KMETRIC_STORE_SQLITE_INGEST_H
#define KMETRIC_STORE_SQLITE_INGEST_H

#include "store/sqlite/labels.h"
#include "store/sqlite/dbset.h"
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
	u64 epoch; /* the rest holds only while this is the ingest's */
	struct dbset *table;
	s64 node;
	s64 last_sample;
	bool after_gap;
	u64 facts_hash;
	struct labels layout;
	struct run run;
};

/* Starts as zeros, but for db. */
struct ingest {
	struct db *db;
	u64 epoch;
	struct dbset *tables;
	struct run *ended; /* since the last flush */
	u32 nr_ended;
	u32 ended_capacity;
	u64 nr_rows; /* put in this transaction */
};

void ingest_begin(struct ingest *ingest);
struct track *ingest_track(struct ingest *ingest, struct series *series, u64 tick_ns);
void ingest_put(struct ingest *ingest, struct series *series, const struct schema *schema,
		const struct kmetric_sample *sample);
void ingest_gap(struct ingest *ingest, struct series *series, const struct store_gap *gap);
/* Writes all that is still in memory. Comes before summary_settle() and db_commit(). */
void ingest_flush(struct ingest *ingest);

/* The next flush records the series' run as ending at its newest sample so far. */
void ingest_bound_run(struct ingest *ingest, struct series *series);
void ingest_forget(struct ingest *ingest, struct series *series);
/* Ends the runs that writers left open, whether they are dead or have been reset. */
void ingest_end_all_runs(struct ingest *ingest);

/* Forgets all that it knows of the database: after a rollback, and before db_close(). */
void ingest_reset(struct ingest *ingest);

#endif
