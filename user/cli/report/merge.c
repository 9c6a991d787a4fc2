// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/merge.h"

#include "cli/report/lookup.h"
#include "store/sqlite/statement.h"

#define EITHER(column) column " = ifnull(" column ", excluded." column ")"
#define BY(fold, column)                                                        \
	column " = coalesce(" fold "(" column ", excluded." column "), " column \
	       ", excluded." column ")"
#define WIDEN_SEEN BY("min", "first_seen") ", " BY("max", "last_seen")

struct table {
	const char *name;
	const char *columns;
	const char *key;
	const char *update; /* of a row that another file had too */
};

/* clang-format off */
static const struct table nodes = { "nodes", "node, first_seen, last_seen", "node", WIDEN_SEEN };
static const struct table sets = { "_sets", "name, has_instances", "name", BY("max", "has_instances") };
static const struct table metrics = {
	"metrics", "set_name, metric, nth, number, column_name, type, unit, kind",
	"set_name, metric, nth", BY("max", "unit") ", " BY("min", "kind")
};
static const struct table job_nodes = {
	"job_nodes", "job_id, node, first_seen, last_seen", "job_id, node", WIDEN_SEEN
};
static const struct table jobs = {
	"jobs",
	"job_id, uid, first_seen, last_seen, label, name, user, account, partition, state, "
	"exit_code, start_time, end_time, nr_nodes",
	"job_id",
	WIDEN_SEEN ", " BY("min", "start_time") ", " BY("max", "end_time") ", " EITHER("uid") ", "
	EITHER("label") ", " EITHER("name") ", " EITHER("user") ", " EITHER("account") ", "
	EITHER("partition") ", " EITHER("state") ", " EITHER("exit_code") ", " EITHER("nr_nodes")
};
/* clang-format on */

void merge_begin(struct report *report)
{
	static const struct table *const tables[] = { &nodes, &sets, &metrics, &jobs, &job_nodes };

	for (size_t i = 0; report->archive.count > 1 && i < ARRAY_SIZE(tables); i++)
		db_exec(report->db,
			"CREATE TEMP TABLE %s AS SELECT %s FROM main.%s WHERE 0;"
			"CREATE UNIQUE INDEX temp.%s_key ON %s (%s)",
			tables[i]->name, tables[i]->columns, tables[i]->name, tables[i]->name,
			tables[i]->name, tables[i]->key);
}

static void copy_rows(struct report *report, const struct archive_file *file,
		      const struct table *table, const char *choice)
{
	struct db *from = archive_borrow(&report->archive, file), *to = report->db;
	sqlite3_stmt *rows, *insert;
	sqlite3_str *sql;

	if (!from)
		return;
	rows = statement_prepare(from, sqlite3_mprintf("SELECT %s FROM %s %s", table->columns,
						       table->name, choice));
	sql = sqlite3_str_new(to->sql);
	sqlite3_str_appendf(sql, "INSERT INTO temp.%s VALUES (?", table->name);
	for (int i = 1; i < sqlite3_column_count(rows); i++)
		sqlite3_str_appendall(sql, ", ?");
	sqlite3_str_appendf(sql, ") ON CONFLICT DO UPDATE SET %s", table->update);
	insert = rows ? statement_prepare(to, db_str_finish(to, sql)) : NULL;
	if (!rows)
		sqlite3_free(sqlite3_str_finish(sql));
	db_run(to, 0, "BEGIN");
	while (!to->err && db_next(from, rows)) {
		for (int i = 0; i < sqlite3_column_count(rows); i++)
			sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows, i));
		db_finish(to, insert);
	}
	db_run(to, 0, "COMMIT");
	sqlite3_finalize(insert);
	sqlite3_finalize(rows);
	archive_return(&report->archive, from);
}

void merge_names(struct report *report, double since, double until)
{
	struct archive *archive = &report->archive;

	for (u32 i = 0; archive->count > 1 && i < archive->count; i++) {
		struct archive_file *file = &archive->files[i];

		if (archive_overlaps(file, since, until))
			archive_survey(archive, file);
		if (i + 1 < archive->count && !archive_overlaps(file, since, until))
			continue;
		copy_rows(report, file, &nodes, "");
		copy_rows(report, file, &sets, "WHERE name NOT NULL");
		copy_rows(report, file, &metrics, "");
	}
}

static void copy_jobs(struct report *report, struct archive_file *file, const char *choice)
{
	/* Now, while it is open. */
	archive_survey(&report->archive, file);
	copy_rows(report, file, &jobs, choice);
	copy_rows(report, file, &job_nodes,
		  lookup_sql(report, "WHERE job_id IN (SELECT job_id FROM jobs %s)", choice));
}

/* No file that was written before a job started can know much of it. */
static double find_start(struct report *report, const char *choice)
{
	sqlite3_stmt *stmt = lookup_prepare(
		report, "SELECT min(ifnull(start_time, first_seen)) FROM (SELECT * FROM jobs %s)",
		choice);
	double start = db_next(report->db, stmt) ? lookup_number(stmt, 0) : NAN;

	sqlite3_finalize(stmt);
	return start;
}

void merge_jobs(struct report *report, const char *choice)
{
	struct archive *archive = &report->archive;

	for (u32 i = archive->count; archive->count > 1 && i--;)
		if (!(archive->files[i].written < find_start(report, choice)))
			copy_jobs(report, &archive->files[i], choice);
}

/*
 * Other days may know more of a job that reaches beyond the time: a node that fell silent, or the
 * end of one that accounting has as running.
 */
static void complete_jobs(struct report *report, double since, double until)
{
	sqlite3_stmt *ids = db_query(report->db, 0,
				     "SELECT group_concat(job_id) FROM jobs "
				     "WHERE ifnull(start_time, first_seen) <= ? "
				     "OR ifnull(end_time, last_seen) < ? IS NOT 1",
				     DB_REAL(since), DB_REAL(until));
	struct archive *archive = &report->archive;
	const char *choice = NULL;
	double start;

	while (db_next(report->db, ids))
		if (db_column_text(ids, 0)[0])
			choice = lookup_sql(report, "WHERE job_id IN (%s)", db_column_text(ids, 0));
	if (!choice)
		return;
	start = find_start(report, choice);
	for (u32 i = archive->count; i--;) {
		struct archive_file *file = &archive->files[i];

		if (file->written < start || (file->first >= since && file->last <= until))
			continue;
		copy_jobs(report, file, choice);
		start = find_start(report, choice);
	}
}

void merge_jobs_between(struct report *report, double since, double until)
{
	const char *in_time =
		lookup_sql(report,
			   "WHERE ifnull(start_time, first_seen) <= %f AND "
			   "max(ifnull(end_time, last_seen), ifnull(last_seen, 0)) < %f IS NOT 1",
			   fmin(until + 1, 1e12), fmax(since - 1, 0));
	struct archive *archive = &report->archive;

	if (archive->count == 1)
		return;
	for (u32 i = archive->count; i--;)
		if (archive->files[i].written >= since)
			copy_jobs(report, &archive->files[i], in_time);
	complete_jobs(report, since, until);
}
