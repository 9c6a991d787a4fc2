// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/catalog.h"

#include "lib/text.h"
#include "lib/xalloc.h"
#include "store/names.h"
#include "store/sqlite/format.h"

/* What the views call their own columns. */
static const char *const fixed_columns[] = {
	"time",	       "node",		 "job_id",	"generation",	"instance",	 "seconds",
	"actual_time", "monotonic_time", "incarnation", "component_id", "sampling_time",
};

const char *metric_kind_name(const struct kmetric_metric_desc *metric)
{
	return metric->kind == KMETRIC_COUNTER && metric->type != KMETRIC_TEXT ? "counter" :
										 "gauge";
}

struct db_value metric_top(const struct kmetric_metric_desc *metric)
{
	return metric->wrap_bits ? DB_INT((1ULL << metric->wrap_bits) - 1) : DB_NULL;
}

static const char *type_name(const struct kmetric_metric_desc *metric)
{
	static const char *const names[] = {
		[KMETRIC_U64] = "u64",
		[KMETRIC_S64] = "s64",
		[KMETRIC_F64] = "f64",
		[KMETRIC_TEXT] = "text",
	};

	return names[metric->type];
}

u32 catalog_set(struct db *db, const char *name)
{
	u32 set = db_run(db, 0, "SELECT id FROM _sets WHERE name = ?", DB_TEXT(name));

	if (set)
		return set;
	set = db_run(db, 0, "INSERT INTO _sets (name) VALUES (?) RETURNING id", DB_TEXT(name));
	format_create_set(db, set);
	return set;
}

static bool view_is_taken(struct db *db, const char *view)
{
	return db_run(db, 0,
		      "SELECT 1 FROM views WHERE view_name = ?1 UNION ALL "
		      "SELECT 1 FROM sqlite_schema WHERE name = ?1 COLLATE NOCASE",
		      DB_TEXT(view));
}

static char *wanted_view(struct db *db, const char *name, const char *kind, u32 part)
{
	char printable[4 * KMETRIC_SET_SIZE];
	char *base, *wanted;

	if (!strcmp(kind, "samples") && !part) {
		text_printable(printable, sizeof(printable), name, KMETRIC_SET_SIZE);
		/* These beginnings belong to SQLite and to our own tables. */
		return xasprintf("%s%s",
				 name[0] == '_' || !sqlite3_strnicmp(name, "sqlite", 6) ? "set_" :
											  "",
				 printable);
	}
	if (!strcmp(kind, "samples")) {
		base = catalog_view(db, name, kind, 0);
		wanted = xasprintf("%s_part%u", base, part + 1);
	} else {
		base = catalog_view(db, name, "samples", part);
		wanted = xasprintf("%s_%s", base, kind);
	}
	free(base);
	return wanted;
}

char *catalog_view(struct db *db, const char *name, const char *kind, u32 part)
{
	sqlite3_stmt *stmt =
		db_query(db, 0,
			 "SELECT view_name FROM views WHERE set_name = ? AND kind = ? AND part = ?",
			 DB_TEXT(name), DB_TEXT(kind), DB_INT(part));
	char *wanted, *view;

	if (db_next(db, stmt)) {
		view = xstrdup(db_column_text(stmt, 0));
		db_finish(db, stmt);
		return view;
	}
	wanted = wanted_view(db, name, kind, part);
	view = xstrdup(wanted);
	for (u32 n = 2; view_is_taken(db, view); n++) {
		free(view);
		view = xasprintf("%s_%u", wanted, n);
	}
	free(wanted);
	db_run(db, 0, "INSERT INTO views VALUES (?, ?, ?, ?)", DB_TEXT(view), DB_TEXT(name),
	       DB_TEXT(kind), DB_INT(part));
	return view;
}

void catalog_define_view(struct db *db, const char *view, sqlite3_str *create)
{
	char *sql = db_str_finish(db, create);

	if (sql && !db_run(db, 0, "SELECT 1 FROM sqlite_schema WHERE name = ? AND sql = ?",
			   DB_TEXT(view), DB_TEXT(sql)))
		db_exec(db, "DROP VIEW IF EXISTS \"%w\"; %s", view, sql);
	sqlite3_free(sql);
}

static bool column_is_taken(struct db *db, const char *name, const char *column)
{
	for (size_t i = 0; i < ARRAY_SIZE(fixed_columns); i++)
		if (!sqlite3_stricmp(column, fixed_columns[i]))
			return true;
	return db_run(db, 0,
		      "SELECT 1 FROM metrics WHERE set_name = ? AND column_name = ? COLLATE NOCASE",
		      DB_TEXT(name), DB_TEXT(column));
}

/* Metrics that can have their own names get them, before any other takes one with a suffix. */
static void name_columns(struct db *db, const char *name, const struct schema *schema,
			 const u32 *numbers, const u32 *nths, u32 first_new, bool with_suffix)
{
	for (u32 m = 0; m < schema->shape.nr_metrics; m++) {
		char column[4 * KMETRIC_METRIC_SIZE + 16];
		size_t length;

		if (numbers[m] < first_new ||
		    db_run(db, 0,
			   "SELECT column_name NOT NULL FROM metrics WHERE set_name = ? AND number = ?",
			   DB_TEXT(name), DB_INT(numbers[m])))
			continue;
		text_printable(column, sizeof(column), schema->metrics[m].name,
			       KMETRIC_METRIC_SIZE);
		length = strlen(column);
		if (!with_suffix && column_is_taken(db, name, column))
			continue;
		for (u32 n = MAX(nths[m] + 1, 2); column_is_taken(db, name, column); n++)
			sqlite3_snprintf(16, column + length, "_%u", n);
		db_run(db, 0,
		       "UPDATE metrics SET column_name = ? WHERE set_name = ? AND number = ?",
		       DB_TEXT(column), DB_TEXT(name), DB_INT(numbers[m]));
	}
}

static void create_part(struct db *db, u32 set, u32 part, u32 end)
{
	sqlite3_str *str = sqlite3_str_new(db->sql);
	char *columns;

	for (u32 number = part * FORMAT_PART_WIDTH; number < end; number++)
		sqlite3_str_appendf(str, ", m%u", number);
	columns = db_str_finish(db, str);
	/* With no declared type, a column keeps the digits of a number above 2^63 as they are. */
	db_exec(db,
		"CREATE TABLE _values_%u_%u (id INTEGER PRIMARY KEY%z);"
		"INSERT INTO sqlite_stat1 VALUES ('_values_%u_%u', NULL, '1000000000')",
		set, part, columns, set, part);
}

static void add_columns(struct db *db, u32 set, const char *name, u32 first, u32 end)
{
	for (u32 part = first / FORMAT_PART_WIDTH; part * FORMAT_PART_WIDTH < end; part++) {
		u32 start = part * FORMAT_PART_WIDTH;
		u32 part_end = MIN(end, start + FORMAT_PART_WIDTH);
		char *view = catalog_view(db, name, "samples", part);

		if (first <= start) {
			create_part(db, set, part, part_end);
		} else {
			char *rate = catalog_view(db, name, "rate", part);

			/* Each ALTER parses the whole schema again, and these are most of it. */
			db_exec(db, "DROP VIEW IF EXISTS \"%w\"; DROP VIEW IF EXISTS \"%w\"", view,
				rate);
			free(rate);
			for (u32 number = first; number < part_end; number++)
				db_exec(db, "ALTER TABLE _values_%u_%u ADD COLUMN m%u", set, part,
					number);
		}
		db_run(db, 0,
		       "UPDATE metrics SET view_name = ? WHERE set_name = ? AND number >= ? AND number < ?",
		       DB_TEXT(view), DB_TEXT(name), DB_INT(start), DB_INT(part_end));
		free(view);
	}
}

/* Imported history may lack a metric's unit and kind, which a live node then supplies. */
static void describe(struct db *db, u32 set, const char *name, const struct schema *schema, u32 m,
		     u32 number)
{
	const struct kmetric_metric_desc *metric = &schema->metrics[m];

	db_run(db, 0,
	       "UPDATE metrics SET unit = iif(unit = '', ?3, unit), kind = min(kind, ?4) "
	       "WHERE set_name = ?1 AND number = ?2 AND (unit = '' AND ?3 != '' OR ?4 < kind)",
	       DB_TEXT(name), DB_INT(number), DB_TEXT(metric->unit),
	       DB_TEXT(metric_kind_name(metric)));
	if (metric->wrap_bits)
		db_run(db, 0, "INSERT OR IGNORE INTO _wraps VALUES (?, ?, ?, ?)", DB_INT(set),
		       DB_INT(number), DB_INT(schema->id), metric_top(metric));
}

bool catalog_schema(struct db *db, u32 set, const char *name, const struct schema *schema,
		    u32 *numbers)
{
	s64 changes = sqlite3_total_changes64(db->sql);
	u32 first_new = db_run(db, 0, "SELECT max(number) + 1 FROM metrics WHERE set_name = ?",
			       DB_TEXT(name));
	u32 *nths = names_count_repeats(schema->metrics[0].name, sizeof(schema->metrics[0]),
					KMETRIC_METRIC_SIZE, schema->shape.nr_metrics);
	u32 end = first_new;

	for (u32 m = 0; m < schema->shape.nr_metrics; m++) {
		const struct kmetric_metric_desc *metric = &schema->metrics[m];
		u32 known = db_run(
			db, 0,
			"SELECT number + 1 FROM metrics WHERE set_name = ? AND metric = ? AND nth = ?",
			DB_TEXT(name), DB_TEXT(metric->name), DB_INT(nths[m]));

		numbers[m] = known ? known - 1 : end++;
		if (!known)
			db_run(db, 0,
			       "INSERT INTO metrics (set_name, metric, nth, number, type, unit, kind) "
			       "VALUES (?, ?, ?, ?, ?, '', 'gauge')",
			       DB_TEXT(name), DB_TEXT(metric->name), DB_INT(nths[m]),
			       DB_INT(numbers[m]), DB_TEXT(type_name(metric)));
		describe(db, set, name, schema, m, numbers[m]);
	}
	if (end > first_new) {
		name_columns(db, name, schema, numbers, nths, first_new, false);
		name_columns(db, name, schema, numbers, nths, first_new, true);
		add_columns(db, set, name, first_new, end);
	}
	free(nths);
	if (schema->shape.label_size)
		db_run(db, 0,
		       "UPDATE _sets SET has_instances = 1 WHERE id = ? AND NOT has_instances",
		       DB_INT(set));
	return sqlite3_total_changes64(db->sql) != changes;
}

bool catalog_note_huge(struct db *db, const char *name, u32 number)
{
	return db_run(db, 0,
		      "UPDATE metrics SET is_huge = 1 "
		      "WHERE set_name = ? AND number = ? AND NOT is_huge RETURNING 1",
		      DB_TEXT(name), DB_INT(number));
}
