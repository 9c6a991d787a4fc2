// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/plugins/mysql/tables.h"

#include <ctype.h>
#include <stdio.h>
#include <uapi/kmetric_region.h>

#include "lib/parse.h"
#include "lib/text.h"
#include "store/names.h"

/* InnoDB takes 1,017 columns, and half of a 16 KiB page for a row. */
#define ROW_BYTES    7200
#define NUMBER_BYTES 8
#define TEXT_BYTES   264

/* The server's limit is 64, and a suffix may follow. */
#define NAME_LENGTH 56
#define NAME_SIZE   (NAME_LENGTH + 16)

#define KEY_DEFINITIONS                                                                           \
	"time DECIMAL(17,6) NOT NULL, node VARCHAR(288) NOT NULL, job_id BIGINT UNSIGNED, "       \
	"generation BIGINT UNSIGNED NOT NULL, instance VARCHAR(1024), "                           \
	"actual_time DECIMAL(17,6), monotonic_time DECIMAL(17,6), component_id BIGINT UNSIGNED, " \
	"incarnation BIGINT UNSIGNED NOT NULL, row_nr INT UNSIGNED NOT NULL"
#define PRIMARY_KEY   "PRIMARY KEY (time, node, incarnation, generation, row_nr"
#define INDEXES	      "KEY (node, time), KEY (job_id)"
#define TABLE_OPTIONS "ENGINE InnoDB ROW_FORMAT DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
#define IDENTIFIER    "VARCHAR(64) CHARACTER SET ascii COLLATE ascii_general_ci"

static const char *const own_tables[] = { "app", "extra", "gaps", "metrics", "sets" };

static const char *const type_names[] = { [KMETRIC_STORE_U64] = "u64",
					  [KMETRIC_STORE_S64] = "s64",
					  [KMETRIC_STORE_F64] = "f64",
					  [KMETRIC_STORE_TEXT] = "text" };
static const char *const column_types[] = { [KMETRIC_STORE_U64] = "BIGINT UNSIGNED",
					    [KMETRIC_STORE_S64] = "BIGINT",
					    [KMETRIC_STORE_F64] = "DOUBLE",
					    [KMETRIC_STORE_TEXT] = "VARCHAR(256)" };

/* The first column of each row. */
static void query_list(struct session *session, struct buffer *sql, struct string_list *list)
{
	MYSQL_RES *result = session_query(session, sql);
	MYSQL_ROW row;

	while (result && (row = mysql_fetch_row(result)))
		string_list_add(list, row[0] ?: "");
	mysql_free_result(result);
}

/* For free(); NULL if there is no row. */
static char *query_one(struct session *session, struct buffer *sql)
{
	struct string_list list = { 0 };
	char *value;

	query_list(session, sql, &list);
	value = list.count ? xstrdup(list.items[0]) : NULL;
	string_list_free(&list);
	return value;
}

#define LONG_TABLE(name)                                                                         \
	"CREATE TABLE IF NOT EXISTS " name " (" KEY_DEFINITIONS ", uid INT UNSIGNED, "           \
	"set_name VARCHAR(224) NOT NULL, metric VARCHAR(256), metric_nr INT UNSIGNED NOT NULL, " \
	"value DOUBLE, exact DECIMAL(20), text VARCHAR(256), " PRIMARY_KEY                       \
	", set_name, metric_nr), " INDEXES ") " TABLE_OPTIONS

void tables_create_shared(struct session *session)
{
	session_exec(session,
		     "CREATE TABLE IF NOT EXISTS sets (set_name VARBINARY(224) PRIMARY KEY, "
		     "table_name " IDENTIFIER " NOT NULL UNIQUE) " TABLE_OPTIONS
		     " COMMENT 'kmetric format 1'");
	session_exec(
		session,
		"CREATE TABLE IF NOT EXISTS metrics (table_name " IDENTIFIER
		", metric VARBINARY(256), "
		"nth INT, type VARCHAR(4), column_name " IDENTIFIER
		", unit VARCHAR(48), kind VARCHAR(8), "
		"PRIMARY KEY (table_name, metric, nth, type), UNIQUE (table_name, column_name)) " TABLE_OPTIONS);
	session_exec(
		session,
		"CREATE TABLE IF NOT EXISTS gaps (node VARCHAR(288), set_name VARCHAR(224), "
		"reason VARCHAR(16), start_time DECIMAL(17,6), end_time DECIMAL(17,6), "
		"incarnation BIGINT UNSIGNED, first_generation BIGINT UNSIGNED, nr_lost BIGINT UNSIGNED, "
		"PRIMARY KEY (node, set_name, incarnation, first_generation)) " TABLE_OPTIONS);
	session_exec(session, LONG_TABLE("app"));
	session_exec(session, LONG_TABLE("extra"));
}

/* The @nth name to try, from 1. It needs no escaping between quotes of either kind. */
static void make_name(char out[NAME_SIZE], const char *name, const char *allowed, u32 nth)
{
	size_t length = strnlen(name, NAME_LENGTH);

	for (size_t i = 0; i < length; i++)
		out[i] = (isascii(name[i]) && isalnum(name[i])) || strchr(allowed, name[i]) ?
				 name[i] :
				 '_';
	out[length] = '\0';
	if (nth > 1)
		snprintf(out + length, NAME_SIZE - length, "_%u", nth);
}

static bool is_own_table(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_tables); i++)
		if (!strcasecmp(name, own_tables[i]))
			return true;
	return false;
}

/* For free(); NULL after a failure. */
static char *find_table(struct session *session, const char *set)
{
	struct buffer sql = { 0 };
	char name[NAME_SIZE], *table = NULL;

	for (u32 nth = 1; !session->has_failed; nth++) {
		buffer_add_text(&sql, "SELECT table_name FROM sets WHERE set_name = ");
		sql_add_text(&sql, set, KMETRIC_SET_SIZE);
		table = query_one(session, &sql);
		if (table)
			break;
		make_name(name, set, "", nth);
		if (is_own_table(name))
			continue;
		/* A table that is there already is someone else's. */
		buffer_add_text(&sql, "INSERT IGNORE INTO sets SELECT ");
		sql_add_text(&sql, set, KMETRIC_SET_SIZE);
		sql_add(&sql,
			", '%s' FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM information_schema.tables "
			"WHERE table_schema = DATABASE() AND table_name = '%s')",
			name, name);
		session_run(session, &sql);
	}
	buffer_free(&sql);
	return table;
}

static bool list_has(const struct string_list *list, const char *name)
{
	for (u32 i = 0; i < list->count; i++)
		if (!strcasecmp(list->items[i], name))
			return true;
	return false;
}

/* A table, as far as it is known. */
struct table {
	char *name;
	struct string_list present; /* its columns */
	struct string_list taken;   /* those, and the ones that have been promised */
	MYSQL_RES *metrics;
	u32 nr_bytes;
	struct buffer entries; /* for "metrics" */
	struct buffer changes;
};

static void read_table(struct session *session, struct table *table)
{
	struct buffer sql = { 0 };
	MYSQL_ROW row;

	sql_add(&sql,
		"CREATE TABLE IF NOT EXISTS `%s` (" KEY_DEFINITIONS ", " PRIMARY_KEY "), " INDEXES
		") " TABLE_OPTIONS,
		table->name);
	session_run(session, &sql);
	sql_add(&sql, "SHOW COLUMNS FROM `%s`", table->name);
	query_list(session, &sql, &table->present);
	for (u32 i = 0; i < table->present.count; i++)
		string_list_add(&table->taken, table->present.items[i]);
	sql_add(&sql,
		"SELECT metric, nth, type, column_name FROM metrics "
		"WHERE table_name = '%s' AND column_name IS NOT NULL",
		table->name);
	table->metrics = session_query(session, &sql);
	while (table->metrics && (row = mysql_fetch_row(table->metrics))) {
		string_list_add(&table->taken, row[3]);
		table->nr_bytes += strcmp(row[2], "text") ? NUMBER_BYTES : TEXT_BYTES;
	}
	buffer_free(&sql);
}

static const char *known_column(const struct table *table,
				const struct kmetric_store_metric *metric, u32 nth)
{
	char name[4 * sizeof(metric->name)];
	MYSQL_ROW row;

	text_printable(name, sizeof(name), metric->name, sizeof(metric->name));
	mysql_data_seek(table->metrics, 0);
	while ((row = mysql_fetch_row(table->metrics)))
		if (!strcmp(row[0], name) && strtoul(row[1], NULL, 10) == nth &&
		    !strcmp(row[2], type_names[metric->type]))
			return row[3];
	return NULL;
}

/* Returns NULL if the table is full. */
static const char *new_column(struct table *table, const struct kmetric_store_metric *metric,
			      u32 nth)
{
	u32 size = metric->type == KMETRIC_STORE_TEXT ? TEXT_BYTES : NUMBER_BYTES;
	struct buffer *entries = &table->entries;
	char name[NAME_SIZE];
	u32 attempt = 1;

	if (table->nr_bytes + size > ROW_BYTES)
		return NULL;
	table->nr_bytes += size;
	do
		make_name(name, metric->name, "().-", attempt++);
	while (list_has(&table->taken, name));
	string_list_add(&table->taken, name);
	sql_add(entries, "%s ('%s', ", entries->size ? "," : "INSERT INTO metrics VALUES",
		table->name);
	sql_add_text(entries, metric->name, sizeof(metric->name));
	sql_add(entries, ", %u, '%s', '%s', ", nth, type_names[metric->type], name);
	sql_add_text(entries, metric->unit, sizeof(metric->unit));
	sql_add(entries, ", '%s')", metric->kind == KMETRIC_COUNTER ? "counter" : "gauge");
	return table->taken.items[table->taken.count - 1];
}

static void choose_columns(struct table *table, const struct kmetric_store_sample *sample,
			   struct buffer *insert, bool *has_column)
{
	const struct kmetric_store_metric *metrics = sample->metrics;
	u32 *nths = names_count_repeats(metrics->name, sizeof(*metrics), sizeof(metrics->name),
					sample->nr_metrics);

	sql_add(insert, "INSERT INTO `%s` (" TABLES_KEY_COLUMNS, table->name);
	for (u32 m = 0; m < sample->nr_metrics; m++) {
		const char *column = known_column(table, &metrics[m], nths[m]) ?:
					     new_column(table, &metrics[m], nths[m]);

		has_column[m] = column;
		if (!column)
			continue;
		sql_add(insert, ", `%s`", column);
		if (list_has(&table->present, column))
			continue;
		if (table->changes.size)
			buffer_add_text(&table->changes, ",");
		else
			sql_add(&table->changes, "ALTER TABLE `%s`", table->name);
		sql_add(&table->changes, " ADD `%s` %s", column, column_types[metrics[m].type]);
	}
	free(nths);
}

void tables_prepare(struct session *session, const struct kmetric_store_sample *sample,
		    struct buffer *insert, bool *has_column)
{
	struct table table = { .name = find_table(session, sample->set) };

	if (table.name)
		read_table(session, &table);
	if (table.metrics)
		choose_columns(&table, sample, insert, has_column);
	/* If another aggregator got there first, these fail, and the next attempt finds its work. */
	if (table.entries.size)
		session_run(session, &table.entries);
	if (table.changes.size)
		session_run(session, &table.changes);
	buffer_free(&table.changes);
	buffer_free(&table.entries);
	mysql_free_result(table.metrics);
	string_list_free(&table.taken);
	string_list_free(&table.present);
	free(table.name);
}
