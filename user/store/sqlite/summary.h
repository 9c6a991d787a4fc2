/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What is derived from samples: cursors, and when each node and job was seen. Keeping these up
 * to date with every sample would cost as much as the sample. Instead _sets.settled marks how
 * far they are, and the samples beyond it, which were committed whole, stand in for them.
 */
#ifndef KMETRIC_STORE_SQLITE_SUMMARY_H
#define KMETRIC_STORE_SQLITE_SUMMARY_H

#include "store/sqlite/db.h"
#include "store/store.h"

/* Takes in all samples so far. Returns how many runs they were in. */
u64 summary_settle(struct db *db);

/* Notes that a run has samples from @first to @last. @job_layout is 0 but for the job set. */
void summary_note_jobs(struct db *db, u32 set, s64 run, s64 job_layout, double first, double last);
/* Takes owners, starts and ends from a sample of the job set, unless they hash to *@seen. */
void summary_note_facts(struct db *db, const struct schema *schema,
			const struct kmetric_sample *sample, u64 *seen);

/* These need the database settled. */
void summary_report_cursors(struct db *db, store_cursor_fn *report, void *context);
void summary_prune_cursors(struct db *db);

/* For a cursor whose sample is in another file. */
void summary_add_cursor(struct db *db, const struct store_cursor *cursor);

#endif
