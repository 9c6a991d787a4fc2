// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * In every view, t is the tick, s the sample, n its node, r its run, l a label and v the values.
 * ps, pl and p are the same for the series' previous sample.
 *
 * The joins are plain, so that the planner may start from a time, a node or a job. A unary plus
 * closes the directions that could only be slow, and INDEXED keeps the planner from building an
 * index of its own over a whole table.
 */
#include "store/sqlite/views.h"

#include "store/sqlite/catalog.h"
#include "store/sqlite/format.h"
#include "store/sqlite/percent.h"

#define KEY_COLUMNS "t.time AS time, n.node AS node, r.job_id AS job_id, s.generation AS generation"
#define SECONDS	    "((s.mono_ns - ps.mono_ns) / 1e9)"
#define RATE_COLUMNS \
	SECONDS " AS seconds, r.incarnation AS incarnation, r.component_id AS component_id"
#define SAMPLE_COLUMNS                                                                    \
	"t.time + s.late_ns / 1e9 AS actual_time, s.mono_ns / 1e9 AS monotonic_time,\n  " \
	"s.duration_ns / 1e9 AS sampling_time, r.incarnation AS incarnation, "            \
	"r.component_id AS component_id"

struct view {
	struct db *db;
	const char *name; /* of the set */
	u32 set;
	u32 part;
	bool has_instances;
	sqlite3_str *sql;
};

#define add(view, ...) sqlite3_str_appendf((view)->sql, __VA_ARGS__)

static void start(struct view *view, const char *name)
{
	view->sql = sqlite3_str_new(view->db->sql);
	add(view, "CREATE VIEW \"%w\" AS SELECT\n  ", name);
}

static void add_keys(struct view *view)
{
	add(view, KEY_COLUMNS "%s", view->has_instances ? ", l.instance AS instance" : "");
}

static void add_tables(struct view *view)
{
	add(view,
	    "\nFROM _ticks_%u t\nJOIN _samples_%u s INDEXED BY _samples_%u_by_time ON s.time = +t.time\n"
	    "JOIN nodes n ON n.id = s.node\n"
	    "JOIN _runs_%u r ON r.id = s.run AND s.node = +r.node\n"
	    "  AND t.time BETWEEN +r.first_time AND ifnull(r.last_time, 9e999)\n",
	    view->set, view->set, view->set, view->set);
	if (view->has_instances)
		add(view, "JOIN _labels l ON l.layout = +s.layout\n");
	add(view, "JOIN _values_%u_%u v NOT INDEXED ON v.id = s.first_row%s\n", view->set,
	    view->part, view->has_instances ? " + l.position" : "");
}

static void add_previous_tables(struct view *view)
{
	add(view,
	    "JOIN _samples_%u ps NOT INDEXED ON ps.id = s.id - s.back AND ps.mono_ns < s.mono_ns\n",
	    view->set);
	if (view->has_instances)
		add(view,
		    "JOIN _labels pl ON pl.layout = +ps.layout AND pl.instance = +l.instance\n"
		    "  AND pl.metric = +l.metric AND pl.nth = +l.nth\n");
	add(view, "JOIN _values_%u_%u p NOT INDEXED ON p.id = ps.first_row%s\n", view->set,
	    view->part, view->has_instances ? " + pl.position" : "");
}

static sqlite3_stmt *query_metrics(struct view *view)
{
	return db_query(view->db, 0,
			"SELECT number, column_name, kind = 'counter', is_huge, "
			"EXISTS (SELECT 1 FROM _wraps w WHERE set_id = ?4 AND w.number = m.number) "
			"FROM metrics m WHERE set_name = ?1 AND number >= ?2 AND number < ?3 "
			"ORDER BY number",
			DB_TEXT(view->name), DB_INT(view->part * FORMAT_PART_WIDTH),
			DB_INT((view->part + 1) * FORMAT_PART_WIDTH), DB_INT(view->set));
}

static void build_samples(struct view *view)
{
	char *name = catalog_view(view->db, view->name, "samples", view->part);
	sqlite3_stmt *metrics = query_metrics(view);

	start(view, name);
	add_keys(view);
	while (db_next(view->db, metrics))
		add(view, ",\n  v.m%d AS \"%w\"", sqlite3_column_int(metrics, 0),
		    db_column_text(metrics, 1));
	add(view, ",\n  " SAMPLE_COLUMNS);
	add_tables(view);
	catalog_define_view(view->db, name, view->sql);
	free(name);
}

/* The difference of two numbers that may be digits above 2^63, exact if it fits 63 bits. */
static char *huge_difference(const char *v, const char *p, bool plus_2_to_64)
{
	return sqlite3_mprintf("((substr(%s, -9, -11) - substr(%s, -9, -11)%s) * 1000000000 "
			       "+ substr(%s, -9) - substr(%s, -9)%s)",
			       v, p, plus_2_to_64 ? " + 18446744073" : "", v, p,
			       plus_2_to_64 ? " + 709551616" : "");
}

/*
 * A counter's rate. If the counter fell, it wrapped when the way round is less than half of its
 * range, dipped when it lost at most a sixteenth, and else was reset. Across lost samples, one
 * that wraps early may have gone round any number of times. @top is its largest value, or NULL.
 */
static void add_rate(struct view *view, int number, bool is_huge, const char *top)
{
	char v[16], p[16];
	char *rise;

	sqlite3_snprintf(sizeof(v), v, "v.m%d", number);
	sqlite3_snprintf(sizeof(p), p, "p.m%d", number);
	rise = is_huge ? sqlite3_mprintf(
				 "iif(typeof(%s) = 'text' OR typeof(%s) = 'text', %z, %s - %s)", v,
				 p, huge_difference(v, p, false), v, p) :
			 sqlite3_mprintf("%s - %s", v, p);
	add(view, "CASE");
	if (top)
		add(view, " WHEN s.after_gap AND %s OR %s = %s AND %s = %s THEN NULL", top, v, p, v,
		    top);
	if (is_huge)
		add(view,
		    " WHEN %s >= 1 << 62 OR %s = %s AND %s = '18446744073709551615' THEN NULL",
		    rise, v, p, v);
	add(view, " WHEN %s >= 0 THEN %s", rise, rise);
	if (top)
		add(view, " WHEN %s + %s BETWEEN 0 AND %s / 2 THEN %s + %s + 1", rise, top, top,
		    rise, top);
	if (is_huge)
		add(view, " WHEN %s < -15 * 1e18 THEN %z", rise, huge_difference(v, p, true));
	add(view, " WHEN %s >= %s / -16 THEN 0 END / " SECONDS, rise, p);
	sqlite3_free(rise);
}

/* The one gauge that a rate view keeps, as the measure of the others. */
static bool is_link_rate(const struct view *view, const char *column)
{
	return (!strcmp(view->name, "infiniband") || !strcmp(view->name, "switchport")) &&
	       !strcmp(column, "rate");
}

static void build_rate(struct view *view)
{
	char *name = catalog_view(view->db, view->name, "rate", view->part);
	sqlite3_stmt *metrics = query_metrics(view);

	start(view, name);
	add_keys(view);
	while (db_next(view->db, metrics)) {
		int number = sqlite3_column_int(metrics, 0);
		char top[128];

		if (!sqlite3_column_int(metrics, 2)) {
			if (is_link_rate(view, db_column_text(metrics, 1)))
				add(view, ",\n  v.m%d AS rate", number);
			continue;
		}
		sqlite3_snprintf(
			sizeof(top), top,
			"(SELECT top FROM _wraps WHERE set_id = %u AND number = %d AND schema_id = r.schema_id)",
			view->set, number);
		add(view, ",\n  ");
		add_rate(view, number, sqlite3_column_int(metrics, 3),
			 sqlite3_column_int(metrics, 4) ? top : NULL);
		add(view, " AS \"%w\"", db_column_text(metrics, 1));
	}
	add(view, ",\n  " RATE_COLUMNS);
	add_tables(view);
	add_previous_tables(view);
	catalog_define_view(view->db, name, view->sql);
	free(name);
}

void views_build(struct db *db, u32 set, const char *name)
{
	struct view view = { .db = db, .name = name, .set = set };
	u32 nr_metrics = db_run(db, 0, "SELECT max(number) + 1 FROM metrics WHERE set_name = ?",
				DB_TEXT(name));

	view.has_instances = db_run(db, 0, "SELECT has_instances FROM _sets WHERE id = ?",
				    DB_INT(set));
	for (; view.part * FORMAT_PART_WIDTH < nr_metrics; view.part++) {
		build_samples(&view);
		build_rate(&view);
	}
	percent_build(db, name);
}

/* set_short_name() */
#define APP_NAME "iif(r.app_set GLOB 'app:*', substr(r.app_set, 5), r.app_set)"
#define APP_KEYS KEY_COLUMNS ",\n  r.uid AS uid, " APP_NAME " AS set_name, l.instance AS instance, "

void views_build_app(struct db *db)
{
	struct view view = { .db = db, .set = FORMAT_APP_SET, .has_instances = true };

	start(&view, "app");
	add(&view, APP_KEYS "l.metric AS metric,\n  v.m0 AS value, l.unit AS unit, "
			    "l.kind AS kind,\n  " SAMPLE_COLUMNS);
	add_tables(&view);
	catalog_define_view(db, "app", view.sql);

	start(&view, "app_rate");
	add(&view, APP_KEYS "l.metric AS metric,\n  ");
	add_rate(&view, 0, true, "l.top");
	add(&view, " AS value,\n  l.unit AS unit, " RATE_COLUMNS);
	add_tables(&view);
	add_previous_tables(&view);
	add(&view, "WHERE l.kind = 'counter'");
	catalog_define_view(db, "app_rate", view.sql);
}
