/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From the names that a user typed to what the database calls them. Strings last as the result. */
#ifndef KMETRIC_CLI_REPORT_LOOKUP_H
#define KMETRIC_CLI_REPORT_LOOKUP_H

#include "cli/report/report.h"

/* A connection that only reads. */
int lookup_open(const char *path, struct db **out, struct error *error);

/* SQL, put together with sqlite3_mprintf()'s formats. */
const char *lookup_sql(struct report *report, const char *format, ...);
/* The same, compiled. For db_next() and sqlite3_finalize(). */
sqlite3_stmt *lookup_prepare(struct report *report, const char *format, ...);
/* Resets such a statement, and gives it DB_VALUES(). */
void lookup_bind(sqlite3_stmt *stmt, const struct db_value *values);
/* NAN for NULL. */
double lookup_number(sqlite3_stmt *stmt, int column);

struct metric_source {
	const char *set;
	const char *name;   /* SET.METRIC */
	const char *view;   /* quoted: the rate view for a counter */
	const char *totals; /* quoted: the view of the values as they were sampled */
	const char *column; /* quoted */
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
/* What a node could not give to a new process. Old kernels tell only how much is active. */
bool lookup_memory_in_use(struct report *report, struct metric_source *source);
/* SQL for the rows whose instance is @pattern, or matches it. */
const char *lookup_instances(struct report *report, const char *pattern);
/* The report's subject, which is SET.METRIC, METRIC or app.SET.METRIC, with --instance. */
int lookup_subject_metric(struct report *report, struct metric_source *source, struct error *error);

/* The report's subject: a job's id, or its label in the scheduler's accounting. */
int lookup_subject_job(struct report *report, s64 *job_id, struct error *error);

/* Fails if the database has no job at all. */
int lookup_require_jobs(struct report *report, struct error *error);
/* @column is SQL on the jobs table. Returns NULL for NULL. */
const char *lookup_job_text(struct report *report, s64 job_id, const char *column);

#endif
