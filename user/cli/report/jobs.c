// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/jobs.h"

#include "cli/report/lookup.h"
#include "cli/report/merge.h"

#define DIGITS "0123456789"
/* Covers how far last_seen may be behind, in seconds. */
#define SLACK 3600

/* The jobs with that name, else those with the nearest ids, else the newest. */
#define NEAREST                                                                              \
	"ORDER BY name IS NOT %Q, abs(job_id - ifnull(nullif(CAST(%Q AS REAL), 0), 1e18)), " \
	"job_id DESC LIMIT 3"

/* PBS writes 42 or the whole array 42[], or its member 42[7], each perhaps with ".SERVER". */
static s64 parse_id(struct report *report)
{
	const char *text = report->subject, *index;
	char *end;
	s64 id = strtoll(text, &end, 10);
	size_t length;

	if (end == text)
		return 0;
	if (*end != '[')
		return !*end || (*end == '.' && !strchr(DIGITS, end[1])) ? id : 0;
	index = end + 1;
	length = strspn(index, DIGITS);
	if (index[length] != ']' || (index[length + 1] && index[length + 1] != '.'))
		return 0;
	if (length)
		report->subjob = lookup_sql(report, "%lld[%.*s]", id, (int)length, index);
	return id;
}

static s64 find_id(struct report *report, s64 id)
{
	if (!id)
		return 0;
	merge_jobs(report, lookup_sql(report, "WHERE job_id = %lld", id));
	return db_run(report->db, 0, "SELECT job_id FROM jobs WHERE job_id = ?", DB_INT(id));
}

static s64 find_label(struct report *report)
{
	merge_jobs(report, lookup_sql(report, "WHERE label = %Q", report->subject));
	return find_id(report, db_run(report->db, 0, "SELECT max(job_id) FROM jobs WHERE label = ?",
				      DB_TEXT(report->subject)));
}

static int refuse_subject(struct report *report, struct error *error)
{
	const char *nearest = lookup_sql(report, NEAREST, report->subject, report->subject);
	sqlite3_stmt *stmt;

	merge_jobs(report, nearest);
	if (jobs_require_any(report, error))
		return -ENOENT;
	error_format(error, "%s has no job '%s'", report->options.db, report->subject);
	stmt = lookup_prepare(report, "SELECT job_id FROM (SELECT job_id FROM jobs %s) ORDER BY 1",
			      nearest);
	lookup_add_names(report->db, stmt, "; the nearest are ", "", error);
	sqlite3_finalize(stmt);
	return -ENOENT;
}

int jobs_find_subject(struct report *report, double *since, double *until, struct error *error)
{
	sqlite3_stmt *times;

	report->job_id = find_id(report, parse_id(report)) ?: find_label(report);
	if (!report->job_id)
		return refuse_subject(report, error);
	times = db_query(report->db, 0,
			 "SELECT ifnull(start_time, first_seen), end_time, last_seen FROM jobs "
			 "WHERE job_id = ?",
			 DB_INT(report->job_id));
	while (db_next(report->db, times)) {
		*since = fmax(*since, lookup_number(times, 0) - SLACK);
		*until = fmin(*until,
			      fmax(lookup_number(times, 1), lookup_number(times, 2)) + SLACK);
	}
	return 0;
}

int jobs_require_any(struct report *report, struct error *error)
{
	if (!db_run(report->db, 0, "SELECT EXISTS (SELECT 1 FROM jobs)"))
		merge_jobs(report, "LIMIT 1");
	if (!db_run(report->db, 0, "SELECT EXISTS (SELECT 1 FROM jobs)"))
		return error_set(error, -ENOENT,
				 "%s has no jobs: they come from the collectors' job set, or from "
				 "sacct through 'kmetric import'",
				 report->options.db);
	return 0;
}

const char *jobs_text(struct report *report, s64 job_id, const char *column)
{
	sqlite3_stmt *stmt = lookup_prepare(report, "SELECT %s FROM jobs WHERE job_id = %lld",
					    column, job_id);
	const char *text = NULL;

	if (db_next(report->db, stmt) && db_column_text(stmt, 0)[0])
		text = result_keep(&report->result, "%s", db_column_text(stmt, 0));
	sqlite3_finalize(stmt);
	return text;
}
