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

double lookup_number(sqlite3_stmt *stmt, int column)
{
	sqlite3_value *value = sqlite3_column_value(stmt, column);

	return sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
}

static void set_value(struct report *report, struct metric_source *source, const char *metric,
		      u32 nth, const char *unit)
{
	source->query.metrics[0] = (struct scan_metric){ lookup_sql(report, "%s", metric), nth,
							 source->is_counter, 1 };
	source->query.nr_metrics = 1;
	source->unit = lookup_sql(report, "%s%s", unit, source->is_counter ? "/s" : "");
	for (size_t i = 0; i < ARRAY_SIZE(conversions); i++) {
		if (strcmp(unit, conversions[i].stored) ||
		    source->is_counter != conversions[i].is_rate)
			continue;
		source->query.metrics[0].factor = conversions[i].factor;
		source->unit = conversions[i].shown;
	}
}

static void describe_metric(struct report *report, s64 rowid, struct metric_source *source)
{
	sqlite3_stmt *stmt =
		db_query(report->db, 0,
			 "SELECT set_name, metric, nth, unit, kind = 'counter', has_instances "
			 "FROM metrics m JOIN _sets s ON s.name = set_name WHERE m.rowid = ?",
			 DB_INT(rowid));

	*source = (struct metric_source){ .query.set = "", .name = "", .unit = "" };
	while (db_next(report->db, stmt)) {
		source->query.set = lookup_sql(report, "%s", db_column_text(stmt, 0));
		source->name = lookup_sql(report, "%s.%s", source->query.set,
					  db_column_text(stmt, 1));
		source->is_counter = sqlite3_column_int(stmt, 4);
		source->has_instances = sqlite3_column_int(stmt, 5);
		set_value(report, source, db_column_text(stmt, 1), sqlite3_column_int(stmt, 2),
			  db_column_text(stmt, 3));
	}
	for (size_t i = 0; i < ARRAY_SIZE(distinct_rows) && source->has_instances; i++) {
		if (strcmp(source->query.set, distinct_rows[i].set))
			continue;
		source->query.where = distinct_rows[i].where;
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

/* Returns a bit for each of the @metrics that the database has, as a counter or as a gauge. */
static u32 lookup_formula(struct report *report, const char *set, const char *const *metrics,
			  u32 count, bool are_counters, struct metric_source *source)
{
	struct scan_metric inputs[SCAN_MAX_METRICS] = { 0 };
	struct metric_source input;
	u32 found = 0;

	for (u32 i = 0; i < count; i++) {
		if (!lookup_metric(report, set, metrics[i], &input) ||
		    input.is_counter != are_counters)
			continue;
		*source = input;
		inputs[i] = input.query.metrics[0];
		found |= 1 << i;
	}
	memcpy(source->query.metrics, inputs, sizeof(inputs));
	source->query.nr_metrics = count;
	return found;
}

static double memory_in_use(const double *values)
{
	double used = values[0] - values[1];

	return isnan(used) ? values[2] : used;
}

bool lookup_memory_in_use(struct report *report, struct metric_source *source)
{
	static const char *const metrics[] = { "MemTotal", "MemAvailable", "Active" };
	u32 found = lookup_formula(report, "meminfo", metrics, ARRAY_SIZE(metrics), false, source);

	source->formula = memory_in_use;
	return (found & 3) == 3 || found & 4;
}

/* Without the first three, the share would be wrong. */
static const char *const cpu_states[] = { "user", "system", "idle",    "iowait",
					  "nice", "irq",    "softirq", "steal" };

static double cpu_busy(const double *values)
{
	double total = values[0] + values[1] + values[2], busy;

	for (size_t i = 3; i < ARRAY_SIZE(cpu_states); i++)
		total += fmax(values[i], 0);
	busy = 100 - 100 * (values[2] + fmax(values[3], 0)) / total;
	return busy < 0 ? 0 : busy;
}

bool lookup_cpu_busy(struct report *report, struct metric_source *source)
{
	u32 found = lookup_formula(report, "cpu", cpu_states, ARRAY_SIZE(cpu_states), true, source);

	source->formula = cpu_busy;
	source->unit = "%";
	return (found & 7) == 7;
}

const char *lookup_instances(struct report *report, const char *pattern)
{
	return lookup_sql(report, "(instance = %Q OR instance GLOB %Q)", pattern, pattern);
}

void lookup_add_names(struct db *db, sqlite3_stmt *stmt, const char *before, const char *after,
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
	error_format(error, "%s has no metric '%s'", report->options.db, report->subject);
	length = strlen(error->text);
	lookup_add_names(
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
		lookup_add_names(
			db, db_query(db, 0, "SELECT DISTINCT set_name FROM metrics ORDER BY 1"),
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
		lookup_add_names(db, db_query(db, 0, RANKED_METRICS "SELECT name FROM best", name),
				 " any of ", "", error);
		return -EINVAL;
	}
	if (db_run(db, 0, RANKED_METRICS "SELECT type = 'text' FROM best", name))
		return error_set(error, -EINVAL, "%s is text, not a number", report->subject);
	describe_metric(report, db_run(db, 0, RANKED_METRICS "SELECT id FROM best", name), source);
	return 0;
}

/* Applications' metrics are rows of one view, and no table lists them. */
static bool find_app_metric(struct report *report, const struct archive_file *file,
			    struct metric_source *source)
{
	struct db *db = archive_borrow(&report->archive, file);
	sqlite3_stmt *stmt;
	bool found = false;

	if (!db)
		return false;
	/* Only if some layout has such a metric is it worth going through the samples. */
	stmt = db_query(
		db, 0,
		"SELECT set_name, metric, unit, kind = 'counter' FROM app "
		"WHERE (SELECT 1 FROM _labels WHERE substr(?1, -length(metric) - 1) = '.' || metric) "
		"AND set_name || '.' || metric = ?1 LIMIT 1",
		DB_TEXT(report->subject + strlen(APP_PREFIX)));
	for (; db_next(db, stmt); found = true) {
		*source = (struct metric_source){
			.query.set = lookup_sql(report, "%s", db_column_text(stmt, 0)),
			.query.is_app = true,
			.name = report->subject,
			.is_counter = sqlite3_column_int(stmt, 3),
			.has_instances = true,
		};
		set_value(report, source, db_column_text(stmt, 1), 0, db_column_text(stmt, 2));
	}
	archive_return(&report->archive, db);
	return found;
}

int lookup_subject_metric(struct report *report, struct metric_source *source, struct error *error)
{
	const char *pattern = report->options.instance;
	bool may_be_app = !strncmp(report->subject, APP_PREFIX, strlen(APP_PREFIX)), is_app = false;
	int err;

	for (u32 i = report->archive.count; may_be_app && !is_app && i--;)
		is_app = find_app_metric(report, &report->archive.files[i], source);
	err = is_app ? 0 : find_stored_metric(report, source, error);
	if (err || !pattern)
		return err;
	if (!source->has_instances)
		return error_set(error, -EINVAL, "--instance: %s has one value for each node",
				 source->name);
	source->query.where = lookup_instances(report, pattern);
	source->rows = pattern;
	return 0;
}
