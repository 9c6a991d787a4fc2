// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/dbset.h"

#include "lib/xalloc.h"
#include "store/sqlite/catalog.h"
#include "store/sqlite/format.h"
#include "store/sqlite/statement.h"
#include "store/sqlite/views.h"

/* Starting a statement costs as much as forty values do, so narrow rows share one. */
#define MANY_ROWS      16
#define NARROW_METRICS 64

struct insert {
	sqlite3_stmt *stmt;
	u32 nr_rows;
	u64 *bound; /* each parameter's number, which need not be bound again; else NOT_BOUND */
};

#define NOT_BOUND (~0ULL)

/* The metrics of a schema that lie in one part of the set. */
struct part {
	struct insert one;
	struct insert many; /* only if the part is narrow */
	u32 nr_metrics;
	u32 *metrics;
	bool is_all_u64;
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

struct dbset *dbset_new(struct db *db, const char *name)
{
	struct dbset *table = xzalloc(sizeof(*table));

	name_copy(table->name, sizeof(table->name), name);
	table->id = name[0] ? catalog_set(db, name) : FORMAT_APP_SET;
	table->is_job_set = !strcmp(name, "job");
	table->views_are_stale = name[0];
	return table;
}

void dbset_free(struct dbset *table)
{
	struct binding *binding = table->bindings, *next;

	HASH_CLEAR(hh, table->bindings);
	for (; binding; binding = next) {
		next = binding->hh.next;
		for (u32 i = 0; i < binding->nr_parts; i++) {
			sqlite3_finalize(binding->parts[i].one.stmt);
			sqlite3_finalize(binding->parts[i].many.stmt);
			free(binding->parts[i].one.bound);
			free(binding->parts[i].many.bound);
			free(binding->parts[i].metrics);
		}
		free(binding->parts);
		free(binding->is_huge);
		free(binding->numbers);
		free(binding);
	}
	free(table);
}

/* OR FAIL spares SQLite a journal for each statement. A failure ends the transaction anyway. */
static struct insert prepare_insert(struct db *db, const struct dbset *table,
				    const struct binding *binding, u32 index, u32 nr_rows)
{
	const struct part *part = &binding->parts[index];
	size_t size = (size_t)nr_rows * (part->nr_metrics + 1) * sizeof(u64);
	sqlite3_str *sql = sqlite3_str_new(db->sql);

	sqlite3_str_appendf(sql, "INSERT OR FAIL INTO _values_%u_%u (id", table->id, index);
	for (u32 i = 0; i < part->nr_metrics; i++)
		sqlite3_str_appendf(sql, ", m%u", binding->numbers[part->metrics[i]]);
	for (u32 row = 0; row < nr_rows; row++) {
		sqlite3_str_appendall(sql, row ? "), (?" : ") VALUES (?");
		for (u32 i = 0; i < part->nr_metrics; i++)
			sqlite3_str_appendall(sql, ", ?");
	}
	sqlite3_str_appendall(sql, ")");
	return (struct insert){ .stmt = statement_prepare(db, db_str_finish(db, sql)),
				.nr_rows = nr_rows,
				.bound = memset(xzalloc(size), 0xff, size) };
}

static void prepare_part(struct db *db, const struct dbset *table, struct binding *binding,
			 const struct schema *schema, u32 index)
{
	struct part *part = &binding->parts[index];
	u32 capacity = 0;

	part->is_all_u64 = true;
	for (u32 m = 0; m < schema->shape.nr_metrics; m++) {
		if (binding->numbers[m] / FORMAT_PART_WIDTH != index)
			continue;
		part->metrics = xgrow(part->metrics, &capacity, part->nr_metrics + 1, sizeof(u32));
		part->metrics[part->nr_metrics++] = m;
		part->is_all_u64 &= schema->metrics[m].type == KMETRIC_U64;
	}
	part->one = prepare_insert(db, table, binding, index, 1);
	if (schema->shape.label_size && part->nr_metrics <= NARROW_METRICS)
		part->many = prepare_insert(db, table, binding, index, MANY_ROWS);
}

static struct binding *find_binding(struct db *db, struct dbset *table, const struct schema *schema)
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
		prepare_part(db, table, binding, schema, i);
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

static bool has_missing(const struct row_shape *shape, const char *row)
{
	const u64 *bits = row_missing_bits(shape, row);
	u32 last = (shape->nr_metrics - 1) / 64;
	u64 any = bits[last] << (63 - (shape->nr_metrics - 1) % 64);

	for (u32 i = 0; i < last; i++)
		any |= bits[i];
	return any;
}

/* Where the rows of one sample are going. */
struct put {
	struct db *db;
	struct dbset *table;
	struct binding *binding;
	const struct schema *schema;
};

static void bind_row(const struct put *put, const struct part *part, const struct insert *insert,
		     u32 first, const char *row)
{
	const struct row_shape *shape = &put->schema->shape;
	bool is_plain = part->is_all_u64 && !has_missing(shape, row);
	const u64 *numbers = row_numbers(shape, row);
	const u32 *metrics = part->metrics;
	sqlite3_stmt *stmt = insert->stmt;
	u64 *bound = insert->bound + first;

	for (u32 i = 0, count = part->nr_metrics; i < count; i++) {
		u32 m = metrics[i];

		if (is_plain && (s64)numbers[m] >= 0) {
			if (bound[i] != numbers[m])
				sqlite3_bind_int64(stmt, first + i + 1, bound[i] = numbers[m]);
			continue;
		}
		bound[i] = NOT_BOUND;
		if (bind_value(stmt, first + i + 1, put->schema, row, m) &&
		    !put->binding->is_huge[m]) {
			put->binding->is_huge[m] = true;
			put->table->views_are_stale |= catalog_note_huge(put->db, put->table->name,
									 put->binding->numbers[m]);
		}
	}
}

static void put_part(const struct put *put, const struct part *part,
		     const struct kmetric_sample *sample)
{
	for (u32 row = 0; row < sample->nr_rows && !put->db->err;) {
		const struct insert *insert = part->many.stmt &&
							      sample->nr_rows - row >= MANY_ROWS ?
						      &part->many :
						      &part->one;

		for (u32 i = 0; i < insert->nr_rows; i++, row++) {
			u32 first = i * (part->nr_metrics + 1);

			sqlite3_bind_int64(insert->stmt, first + 1, put->table->last_row + 1 + row);
			bind_row(put, part, insert, first + 1,
				 sample_row(&put->schema->shape, sample, row));
		}
		db_finish(put->db, insert->stmt);
	}
}

static void put_app_row(struct db *db, struct dbset *table, const struct schema *schema,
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

u32 dbset_put(struct db *db, struct dbset *table, const struct schema *schema,
	      const struct kmetric_sample *sample)
{
	s64 before = table->last_row;

	if (sample->tick_ns != table->last_tick_ns)
		db_run(db, table->id, "INSERT OR IGNORE INTO _ticks_# VALUES (?)",
		       DB_TIME(sample->tick_ns));
	table->last_tick_ns = sample->tick_ns;
	if (table->id == FORMAT_APP_SET) {
		for (u32 i = 0; i < sample->nr_rows; i++)
			put_app_row(db, table, schema, sample_row(&schema->shape, sample, i));
	} else {
		struct put put = { db, table, find_binding(db, table, schema), schema };

		for (u32 i = 0; i < put.binding->nr_parts; i++)
			put_part(&put, &put.binding->parts[i], sample);
		table->last_row += sample->nr_rows;
	}
	return table->last_row - before;
}

void dbset_load(struct db *db, struct dbset *table)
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

void dbset_flush(struct db *db, struct dbset *table)
{
	if (table->views_are_stale)
		views_build(db, table->id, table->name);
	if (table->is_loaded)
		db_run(db, 0, "UPDATE _sets SET last_sample = ?, last_row = ? WHERE id = ?",
		       DB_INT(table->last_sample), DB_INT(table->last_row), DB_INT(table->id));
	table->views_are_stale = false;
	table->is_loaded = false;
}
