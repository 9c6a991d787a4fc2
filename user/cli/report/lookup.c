// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/lookup.h"

#include <stdarg.h>

#include "lib/text.h"
#include "lib/xalloc.h"
#include "store/sqlite/statement.h"

#define APP_PREFIX "app."

/* The rows of a set that add up to a node's total. */
static const struct {
	const char *set;
	const char *where;
	const char *words;
} distinct_rows[] = {
	{ "cpu", "instance = 'cpu'", "the total of all CPUs" },
	{ "netdev",
	  "NOT (instance = 'lo' OR instance GLOB '*.*' OR instance GLOB 'bond*' OR "
	  "instance GLOB 'team*' OR instance GLOB 'br*' OR instance GLOB 'virbr*' OR "
	  "instance GLOB 'veth*' OR instance GLOB 'docker*' OR instance GLOB 'vlan*')",
	  "all interfaces but loopback, bonds, bridges and VLANs" },
	{ "diskstats",
	  "NOT (instance GLOB '[hsv]d*[0-9]' OR instance GLOB 'xvd*[0-9]' OR "
	  "instance GLOB '*[0-9][cp][0-9]*' OR instance GLOB 'dm-*' OR instance GLOB 'md*' OR "
	  "instance GLOB 'loop*' OR instance GLOB '*ram[0-9]*')",
	  "whole disks" },
};

static const struct {
	const char *stored;
	bool is_rate;
	const char *shown;
	double factor;
} conversions[] = {
	{ "kB", false, "B", 1024 },	 { "kB", true, "B/s", 1024 },
	{ "sectors", false, "B", 512 },	 { "sectors", true, "B/s", 512 },
	{ "cs", true, "% of a CPU", 1 }, { "uJ", true, "W", 1e-6 },
};

int lookup_open(const char *path, struct db **out, struct error *error)
{
	int err = db_open(path, DB_READER, out, error);

	if (err)
		return err;
	/* A column that is not there must be an error, and not a string that counts as 0. */
	sqlite3_db_config((*out)->sql, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	/* Sweeps never come back to a page, so a large cache would only be filled. */
	db_script(*out, 0, "PRAGMA cache_size = -4096");
	return 0;
}

const char *lookup_sql(struct report *report, const char *format, ...)
{
	const char *kept;
	va_list args;
	char *sql;

	va_start(args, format);
	sql = xcheck(sqlite3_vmprintf(format, args));
	va_end(args);
	kept = result_keep(&report->result, "%s", sql);
	sqlite3_free(sql);
	return kept;
}

sqlite3_stmt *lookup_prepare(struct report *report, const char *format, ...)
{
	va_list args;
	char *sql;

	va_start(args, format);
	sql = xcheck(sqlite3_vmprintf(format, args));
	va_end(args);
	return statement_prepare(report->db, sql);
}

void lookup_bind(sqlite3_stmt *stmt, const struct db_value *values)
{
	sqlite3_reset(stmt);
	for (int i = 0; stmt && values[i].type != DB_END; i++)
		statement_bind(stmt, i + 1, &values[i]);
}

double lookup_number(sqlite3_stmt *stmt, int column)
{
	sqlite3_value *value = sqlite3_column_value(stmt, column);

	return sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
}

static void set_value(struct report *report, struct metric_source *source, const char *column,
		      const char *unit)
{
	source->value = source->column = lookup_sql(report, "\"%w\"", column);
	source->unit = lookup_sql(report, "%s%s", unit, source->is_counter ? "/s" : "");
	for (size_t i = 0; i < ARRAY_SIZE(conversions); i++) {
		if (strcmp(unit, conversions[i].stored) ||
		    source->is_counter != conversions[i].is_rate)
			continue;
		source->value = lookup_sql(report, "(%s * %!g)", source->value,
					   conversions[i].factor);
		source->unit = conversions[i].shown;
	}
}

static void describe_metric(struct report *report, s64 rowid, struct metric_source *source)
{
	sqlite3_stmt *stmt = db_query(
		report->db, 0,
		"SELECT m.set_name, m.metric, m.column_name, m.unit, m.kind = 'counter', "
		"  m.view_name, r.view_name, EXISTS (SELECT 1 FROM pragma_table_info(m.view_name) "
		"    WHERE name = 'instance') "
		"FROM metrics m JOIN views s USING (view_name) "
		"JOIN views r ON (r.set_name, r.kind, r.part) = (s.set_name, 'rate', s.part) "
		"WHERE m.rowid = ?",
		DB_INT(rowid));

	*source = (struct metric_source){ "", "", "", "", "", "", .unit = "" };
	while (db_next(report->db, stmt)) {
		source->set = lookup_sql(report, "%s", db_column_text(stmt, 0));
		source->name = lookup_sql(report, "%s.%s", source->set, db_column_text(stmt, 1));
		source->is_counter = sqlite3_column_int(stmt, 4);
		source->totals = lookup_sql(report, "\"%w\"", db_column_text(stmt, 5));
		source->view = lookup_sql(report, "\"%w\"",
					  db_column_text(stmt, source->is_counter ? 6 : 5));
		source->has_instances = sqlite3_column_int(stmt, 7);
		set_value(report, source, db_column_text(stmt, 2), db_column_text(stmt, 3));
	}
	for (size_t i = 0; i < ARRAY_SIZE(distinct_rows) && source->has_instances; i++) {
		if (strcmp(source->set, distinct_rows[i].set))
			continue;
		source->where = distinct_rows[i].where;
		source->rows = distinct_rows[i].words;
	}
}

bool lookup_metric(struct report *report, const char *set, const char *metric,
		   struct metric_source *source)
{
	s64 rowid = db_run(report->db, 0,
			   "SELECT rowid FROM metrics "
			   "WHERE set_name = ? AND metric = ? AND nth = 0 AND type != 'text'",
			   DB_TEXT(set), DB_TEXT(metric));

	if (rowid)
		describe_metric(report, rowid, source);
	return rowid;
}

bool lookup_memory_in_use(struct report *report, struct metric_source *source)
{
	struct metric_source total, available;
	bool has_active = lookup_metric(report, "meminfo", "Active", source);

	if (!lookup_metric(report, "meminfo", "MemTotal", &total) ||
	    !lookup_metric(report, "meminfo", "MemAvailable", &available))
		return has_active;
	total.value = lookup_sql(report, "ifnull(%s - %s, %s)", total.value, available.value,
				 has_active ? source->value : "NULL");
	*source = total;
	return true;
}

const char *lookup_instances(struct report *report, const char *pattern)
{
	return lookup_sql(report, "(instance = %Q OR instance GLOB %Q)", pattern, pattern);
}

/* Appends the names of a query to the error, with @before and @after if there are any. */
static void add_names(struct db *db, sqlite3_stmt *stmt, const char *before, const char *after,
		      struct error *error)
{
	bool any = false;

	for (; db_next(db, stmt); any = true)
		error_format(error, "%s%s%s", error->text, any ? ", " : before,
			     db_column_text(stmt, 0));
	error_format(error, "%s%s", error->text, any ? after : "");
}

static void sql_distance(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	const char *a = (const char *)sqlite3_value_text(argv[0]);
	const char *b = (const char *)sqlite3_value_text(argv[1]);

	(void)argc;
	if (a && b)
		sqlite3_result_int(context, text_distance(a, b));
}

static int refuse_metric(struct report *report, struct error *error)
{
	struct db *db = report->db;
	size_t length;

	sqlite3_create_function(db->sql, "distance", 2, SQLITE_UTF8, NULL, sql_distance, NULL,
				NULL);
	error_format(error, "%s has no metric '%s'", db->path, report->subject);
	length = strlen(error->text);
	add_names(
		db,
		db_query(db, 0,
			 "SELECT name FROM (SELECT set_name || '.' || metric AS name, number, "
			 "    min(distance(lower(?1), lower(set_name || '.' || metric)), "
			 "      distance(lower(?1), lower(metric)) , 1 + distance("
			 "        lower(substr(?1, instr(?1, '.') + 1)), lower(metric))) AS far "
			 "  FROM metrics WHERE type != 'text' AND nth = 0) "
			 "WHERE far <= length(?1) / 5 + 1 OR instr(lower(name), lower(?1)) "
			 "ORDER BY NOT instr(lower(name), lower(?1)), min(far, 3), number LIMIT 4",
			 DB_TEXT(report->subject)),
		"; did you mean ", "?", error);
	if (length == strlen(error->text))
		add_names(db, db_query(db, 0, "SELECT DISTINCT set_name FROM metrics ORDER BY 1"),
			  "; its sets are ", "", error);
	return -ENOENT;
}

/* The better a metric fits the name, the lower its rank. */
#define RANKED_METRICS                                                                       \
	"WITH ranked AS (SELECT rowid AS id, set_name || '.' || column_name AS name, type, " \
	"  CASE WHEN ?1 = set_name || '.' || metric AND nth = 0 THEN 1 "                     \
	"    WHEN ?1 = set_name || '.' || column_name THEN 2 "                               \
	"    WHEN ?1 = metric AND nth = 0 THEN 3 "                                           \
	"    WHEN lower(?1) IN (lower(set_name || '.' || metric), lower(metric)) THEN 4 "    \
	"  END AS rank FROM metrics), "                                                      \
	"best AS (SELECT * FROM ranked WHERE rank = (SELECT min(rank) FROM ranked)) "

static int find_stored_metric(struct report *report, struct metric_source *source,
			      struct error *error)
{
	struct db_value name = { DB_IS_TEXT, strlen(report->subject), .bytes = report->subject };
	struct db *db = report->db;
	s64 count = db_run(db, 0, RANKED_METRICS "SELECT count(*) FROM best", name);

	if (!count)
		return refuse_metric(report, error);
	if (count > 1) {
		error_format(error, "'%s' could be", report->subject);
		add_names(db, db_query(db, 0, RANKED_METRICS "SELECT name FROM best", name),
			  " any of ", "", error);
		return -EINVAL;
	}
	if (db_run(db, 0, RANKED_METRICS "SELECT type = 'text' FROM best", name))
		return error_set(error, -EINVAL, "%s is text, not a number", report->subject);
	describe_metric(report, db_run(db, 0, RANKED_METRICS "SELECT id FROM best", name), source);
	return 0;
}

/* Applications' metrics are rows of one view, and no table lists them. */
static bool find_app_metric(struct report *report, struct metric_source *source)
{
	const char *where = lookup_sql(report, "set_name || '.' || metric = %Q",
				       report->subject + strlen(APP_PREFIX));
	sqlite3_stmt *stmt = lookup_prepare(
		report, "SELECT unit, kind = 'counter' FROM app WHERE %s LIMIT 1", where);
	bool found = db_next(report->db, stmt);

	if (found) {
		*source = (struct metric_source){
			.set = "app",
			.name = report->subject,
			.view = sqlite3_column_int(stmt, 1) ? "app_rate" : "app",
			.totals = "app",
			.where = where,
			.is_counter = sqlite3_column_int(stmt, 1),
			.has_instances = true,
		};
		set_value(report, source, "value", db_column_text(stmt, 0));
	}
	sqlite3_finalize(stmt);
	return found;
}

int lookup_subject_metric(struct report *report, struct metric_source *source, struct error *error)
{
	const char *pattern = report->options.instance;
	bool is_app = !strncmp(report->subject, APP_PREFIX, strlen(APP_PREFIX)) &&
		      find_app_metric(report, source);
	int err = is_app ? 0 : find_stored_metric(report, source, error);

	if (err || !pattern)
		return err;
	if (!source->has_instances)
		return error_set(error, -EINVAL, "--instance: %s has one value for each node",
				 source->name);
	source->where = lookup_sql(report, "%s AND %s", is_app ? source->where : "1",
				   lookup_instances(report, pattern));
	source->rows = pattern;
	return 0;
}

int lookup_subject_job(struct report *report, s64 *job_id, struct error *error)
{
	struct db_value name = DB_TEXT(report->subject);
	struct db *db = report->db;

	*job_id = db_run(db, 0, "SELECT job_id FROM jobs WHERE job_id = ?", name) ?:
			  db_run(db, 0, "SELECT max(job_id) FROM jobs WHERE label = ?", name);
	if (*job_id)
		return 0;
	if (lookup_require_jobs(report, error))
		return -ENOENT;
	error_format(error, "%s has no job '%s'", db->path, report->subject);
	add_names(db,
		  db_query(db, 0,
			   "SELECT job_id FROM (SELECT job_id FROM jobs ORDER BY name IS NOT ?1, "
			   "  abs(job_id - ifnull(nullif(CAST(?1 AS REAL), 0), 1e18)), job_id DESC "
			   "  LIMIT 3) ORDER BY job_id",
			   name),
		  "; the nearest are ", "", error);
	return -ENOENT;
}

int lookup_require_jobs(struct report *report, struct error *error)
{
	struct db *db = report->db;

	if (!db_run(db, 0, "SELECT EXISTS (SELECT 1 FROM jobs)"))
		return error_set(error, -ENOENT,
				 "%s has no jobs: they come from the collectors' job set, or from "
				 "sacct through 'kmetric import'",
				 db->path);
	return 0;
}

const char *lookup_job_text(struct report *report, s64 job_id, const char *column)
{
	sqlite3_stmt *stmt = lookup_prepare(report, "SELECT %s FROM jobs WHERE job_id = %lld",
					    column, job_id);
	const char *text = NULL;

	if (db_next(report->db, stmt) && db_column_text(stmt, 0)[0])
		text = result_keep(&report->result, "%s", db_column_text(stmt, 0));
	sqlite3_finalize(stmt);
	return text;
}
