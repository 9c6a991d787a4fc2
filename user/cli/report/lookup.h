/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From the names that a user typed to what the database calls them. Strings last as the result. */
#ifndef KMETRIC_CLI_REPORT_LOOKUP_H
#define KMETRIC_CLI_REPORT_LOOKUP_H

#include "cli/report/report.h"
#include "cli/report/scan.h"

/* SQL, put together with sqlite3_mprintf()'s formats. */
const char *lookup_sql(struct report *report, const char *format, ...);
/* The same, compiled. For db_next() and sqlite3_finalize(). */
sqlite3_stmt *lookup_prepare(struct report *report, const char *format, ...);
/* NAN for NULL. */
double lookup_number(sqlite3_stmt *stmt, int column);

/* Makes one value of a row's metrics. */
typedef double formula_fn(const double *values);

struct metric_source {
	struct scan_query query; /* with no nodes or times */
	formula_fn *formula;	 /* NULL for a metric as it is stored */
	const char *name;	 /* SET.METRIC */
	const char *unit;	 /* kB and sectors are given in bytes */
	const char *rows;	 /* query.where in words, or NULL */
	bool is_counter;
	bool has_instances;
};

/* Returns whether the database has it. Rows that repeat others, such as partitions, do not count. */
bool lookup_metric(struct report *report, const char *set, const char *metric,
		   struct metric_source *source);
/* What a node could not give to a new process. Old kernels tell only how much is active. */
bool lookup_memory_in_use(struct report *report, struct metric_source *source);
/* The share of all CPUs' time, in percent, as the view cpu_percent has it. */
bool lookup_cpu_busy(struct report *report, struct metric_source *source);
/* SQL for the rows whose instance is @pattern, or matches it. */
const char *lookup_instances(struct report *report, const char *pattern);
/* The report's subject, which is SET.METRIC, METRIC or app.SET.METRIC, with --instance. */
int lookup_subject_metric(struct report *report, struct metric_source *source, struct error *error);

/* Appends the names that a query gives to the error, with @before and @after if there are any. */
void lookup_add_names(struct db *db, sqlite3_stmt *stmt, const char *before, const char *after,
		      struct error *error);

#endif
