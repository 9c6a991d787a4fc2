// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/table.h"

#include "lib/xalloc.h"
#include "store/sqlite/catalog.h"
#include "store/sqlite/format.h"
#include "store/sqlite/statement.h"
#include "store/sqlite/views.h"

/* The metrics of a schema that lie in one part of the set. */
struct part {
	sqlite3_stmt *insert;
	u32 nr_metrics;
	u32 *metrics;
};

/* How the rows of one schema go into the tables. */
struct binding {
	u64 schema_id;
	u32 *numbers;
	bool *is_huge;
	u32 nr_parts;
	struct part *parts;
	UT_hash_handle hh;
};

struct table *table_new(struct db *db, const char *name)
{
	struct table *table = xzalloc(sizeof(*table));

	name_copy(table->name, sizeof(table->name), name);
	table->id = name[0] ? catalog_set(db, name) : FORMAT_APP_SET;
	table->is_job_set = !strcmp(name, "job");
	table->views_are_stale = name[0];
	return table;
}

void table_free(struct table *table)
{
	struct binding *binding = table->bindings, *next;

	HASH_CLEAR(hh, table->bindings);
	for (; binding; binding = next) {
		next = binding->hh.next;
		for (u32 i = 0; i < binding->nr_parts; i++) {
			sqlite3_finalize(binding->parts[i].insert);
			free(binding->parts[i].metrics);
		}
		free(binding->parts);
		free(binding->is_huge);
		free(binding->numbers);
		free(binding);
	}
	free(table);
}

static void prepare_part(struct db *db, const struct table *table, struct binding *binding,
			 u32 nr_metrics, u32 index)
{
	struct part *part = &binding->parts[index];
	sqlite3_str *sql = sqlite3_str_new(db->sql);
	u32 capacity = 0;

	sqlite3_str_appendf(sql, "INSERT INTO _values_%u_%u (id", table->id, index);
	for (u32 m = 0; m < nr_metrics; m++) {
		if (binding->numbers[m] / FORMAT_PART_WIDTH != index)
			continue;
		part->metrics = xgrow(part->metrics, &capacity, part->nr_metrics + 1, sizeof(u32));
		part->metrics[part->nr_metrics++] = m;
		sqlite3_str_appendf(sql, ", m%u", binding->numbers[m]);
	}
	sqlite3_str_appendall(sql, ") VALUES (?");
	for (u32 i = 0; i < part->nr_metrics; i++)
		sqlite3_str_appendall(sql, ", ?");
	sqlite3_str_appendall(sql, ")");
	part->insert = statement_prepare(db, db_str_finish(db, sql));
}

static struct binding *find_binding(struct db *db, struct table *table, const struct schema *schema)
{
	u32 nr_metrics = schema->shape.nr_metrics;
	struct binding *binding;

	HASH_FIND_BYHASHVALUE(hh, table->bindings, &schema->id, sizeof(u64), (u32)schema->id,
			      binding);
	if (binding)
		return binding;
	binding = xzalloc(sizeof(*binding));
	binding->schema_id = schema->id;
	binding->numbers = xzalloc(nr_metrics * sizeof(u32));
	binding->is_huge = xzalloc(nr_metrics * sizeof(bool));
	HASH_ADD_BYHASHVALUE(hh, table->bindings, schema_id, sizeof(u64), (u32)schema->id, binding);
	if (catalog_schema(db, table->id, table->name, schema, binding->numbers))
		table->views_are_stale = true;
	for (u32 m = 0; m < nr_metrics; m++)
		binding->nr_parts = MAX(binding->nr_parts,
					binding->numbers[m] / FORMAT_PART_WIDTH + 1);
	binding->parts = xzalloc(binding->nr_parts * sizeof(*binding->parts));
	for (u32 i = 0; i < binding->nr_parts; i++)
		prepare_part(db, table, binding, nr_metrics, i);
	return binding;
}

/* Returns whether the value is above SQLite's integers, and so was bound as digits. */
static bool bind_value(sqlite3_stmt *stmt, int index, const struct schema *schema, const char *row,
		       u32 m)
{
	const struct row_shape *shape = &schema->shape;
	u8 type = schema->metrics[m].type;
	struct db_value text;
	char digits[24];
	double real;
	u64 number;

	if (row_is_missing(shape, row, m)) {
		sqlite3_bind_null(stmt, index);
		return false;
	}
	if (type == KMETRIC_TEXT) {
		text = db_field(row_text(shape, row, m), KMETRIC_TEXT_SIZE);
		statement_bind(stmt, index, &text);
		return false;
	}
	number = row_numbers(shape, row)[m];
	if (type == KMETRIC_F64) {
		memcpy(&real, &number, sizeof(real));
		sqlite3_bind_double(stmt, index, real);
	} else if (type == KMETRIC_S64 || (s64)number >= 0) {
		sqlite3_bind_int64(stmt, index, number);
	} else {
		sqlite3_snprintf(sizeof(digits), digits, "%llu", number);
		sqlite3_bind_text(stmt, index, digits, -1, SQLITE_TRANSIENT);
		return true;
	}
	return false;
}

static void put_row(struct db *db, struct table *table, struct binding *binding,
		    const struct schema *schema, const char *row)
{
	table->last_row++;
	for (u32 i = 0; i < binding->nr_parts && !db->err; i++) {
		const struct part *part = &binding->parts[i];

		sqlite3_bind_int64(part->insert, 1, table->last_row);
		for (u32 j = 0; j < part->nr_metrics; j++) {
			u32 m = part->metrics[j];

			if (bind_value(part->insert, j + 2, schema, row, m) &&
			    !binding->is_huge[m]) {
				binding->is_huge[m] = true;
				table->views_are_stale |= catalog_note_huge(db, table->name,
									    binding->numbers[m]);
			}
		}
		db_finish(db, part->insert);
	}
}

static void put_app_row(struct db *db, struct table *table, const struct schema *schema,
			const char *row)
{
	for (u32 m = 0; m < schema->shape.nr_metrics; m++) {
		sqlite3_stmt *stmt = db_query(db, 0, "INSERT INTO _values_0_0 VALUES (?, ?)",
					      DB_INT(++table->last_row));

		if (!stmt)
			return;
		bind_value(stmt, 2, schema, row, m);
		db_finish(db, stmt);
	}
}

u32 table_put(struct db *db, struct table *table, const struct schema *schema,
	      const struct kmetric_sample *sample)
{
	struct binding *binding = table->id == FORMAT_APP_SET ? NULL :
								find_binding(db, table, schema);
	s64 before = table->last_row;

	if (sample->tick_ns != table->last_tick_ns)
		db_run(db, table->id, "INSERT OR IGNORE INTO _ticks_# VALUES (?)",
		       DB_TIME(sample->tick_ns));
	table->last_tick_ns = sample->tick_ns;
	for (u32 i = 0; i < sample->nr_rows; i++) {
		const char *row = sample_row(&schema->shape, sample, i);

		if (binding)
			put_row(db, table, binding, schema, row);
		else
			put_app_row(db, table, schema, row);
	}
	return table->last_row - before;
}

void table_load(struct db *db, struct table *table)
{
	sqlite3_stmt *stmt = db_query(db, 0, "SELECT last_sample, last_row FROM _sets WHERE id = ?",
				      DB_INT(table->id));

	while (db_next(db, stmt)) {
		table->last_sample = sqlite3_column_int64(stmt, 0);
		table->last_row = sqlite3_column_int64(stmt, 1);
	}
	table->last_tick_ns = ~0ULL;
	table->is_loaded = true;
}

void table_flush(struct db *db, struct table *table)
{
	if (table->views_are_stale)
		views_build(db, table->id, table->name);
	if (table->is_loaded)
		db_run(db, 0, "UPDATE _sets SET last_sample = ?, last_row = ? WHERE id = ?",
		       DB_INT(table->last_sample), DB_INT(table->last_row), DB_INT(table->id));
	table->views_are_stale = false;
	table->is_loaded = false;
}
