/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From the names that a user typed to what the database calls them. Strings last as the result. */
#ifndef KMETRIC_CLI_REPORT_LOOKUP_H
#define KMETRIC_CLI_REPORT_LOOKUP_H

#include "cli/report/report.h"

/* SQL, put together with sqlite3_mprintf()'s formats. */
const char *lookup_sql(struct report *report, const char *format, ...);
/* The same, compiled. For db_next() and sqlite3_finalize(). */
sqlite3_stmt *lookup_prepare(struct report *report, const char *format, ...);
/* NAN for NULL. */
double lookup_number(sqlite3_stmt *stmt, int column);

struct metric_source {
	const char *set;
	const char *name;   /* SET.METRIC */
	const char *view;   /* quoted: the rate view for a counter */
	const char *totals; /* quoted: the view of the values as they were sampled */
	const char *value;  /* SQL, in @unit */
	const char *unit;   /* kB and sectors are given in bytes */
	const char *where;  /* SQL for the rows that count, or NULL */
	const char *rows;   /* the same in words, or NULL */
	bool is_counter;
	bool has_instances;
};

/* Returns whether the database has it. Rows that repeat others, such as partitions, do not count. */
bool lookup_metric(struct report *report, const char *set, const char *metric,
		   struct metric_source *source);
/* The report's subject, which is SET.METRIC, METRIC or app.SET.METRIC, with --instance. */
int lookup_subject_metric(struct report *report, struct metric_source *source, struct error *error);

/* The report's subject: a job's id, or its label in the scheduler's accounting. */
int lookup_subject_job(struct report *report, s64 *job_id, struct error *error);

#endif
