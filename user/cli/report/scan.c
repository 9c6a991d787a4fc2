// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/scan.h"

#include <math.h>

#include "cli/report/picker.h"
#include "lib/xalloc.h"
#include "store/sqlite/format.h"
#include "store/sqlite/statement.h"
#include "store/store.h"

/* Beyond one for each node, this many layouts are remembered. */
#define MAX_LAYOUTS 4096

/* Goes through a table by id. Its statement gives the rows from ?1 on, with the id first. */
struct cursor {
	sqlite3_stmt *stmt;
	s64 at; /* 0 before the first row */
};

struct tops {
	s64 schema_id;
	s64 values[SCAN_MAX_METRICS];
	UT_hash_handle hh;
};

struct scan_state {
	u32 set;
	struct picker picker;
	s64 numbers[SCAN_MAX_METRICS]; /* -1 for a metric that the file lacks */
	bool has_rates;
	struct last {
		s64 sample;
		s64 run_id;
		struct scan_run run;
	} *lasts; /* by a node's index */
	struct tops *tops;
	struct scan_layout *layouts;

	u32 nr_held, samples_capacity;
	size_t nr_values, values_capacity;

	/* During a fetch. */
	struct db *db;
	sqlite3_stmt *labels;
	struct cursor samples, runs, values;
};

bool scan_has_rates(const struct scan_query *query)
{
	for (u32 i = 0; i < query->nr_metrics; i++)
		if (query->metrics[i].is_rate)
			return true;
	return false;
}

struct scan_layout *scan_layout_hold(struct scan_layout *layout)
{
	if (layout)
		layout->nr_holders++;
	return layout;
}

void scan_layout_drop(struct scan_layout *layout)
{
	if (!layout || --layout->nr_holders)
		return;
	for (u32 i = 0; i < layout->nr_rows; i++)
		free(layout->rows[i].instance);
	free(layout->rows);
	free(layout);
}

static void forget_layouts(struct scan_state *state)
{
	struct scan_layout *layout = state->layouts, *next;

	HASH_CLEAR(hh, state->layouts);
	for (; layout; layout = next) {
		next = layout->hh.next;
		scan_layout_drop(layout);
	}
}

static void free_state(struct scan_state *state)
{
	struct tops *tops = state->tops, *next;

	HASH_CLEAR(hh, state->tops);
	for (; tops; tops = next) {
		next = tops->hh.next;
		free(tops);
	}
	forget_layouts(state);
	picker_free(&state->picker);
	free(state->lasts);
	free(state);
}

void scan_start(struct scan *scan)
{
	const struct scan_query *query = scan->query;

	if (!archive_overlaps(scan->file, query->since, query->until))
		scan->next = NAN;
	else if (scan->is_backward)
		scan->next = MIN(query->until, scan->file->last);
	else
		scan->next = MAX(query->since, scan->file->first);
}

void scan_end(struct scan *scan)
{
	if (scan->state)
		free_state(scan->state);
	free(scan->samples);
	free(scan->values);
	*scan = (struct scan){ .next = NAN };
}

/* Returns whether the file has any of the metrics on any of the nodes. */
static bool find_set(struct scan_state *state, const struct scan_query *query)
{
	bool has_any = query->is_app;

	state->has_rates = scan_has_rates(query);
	state->set = query->is_app ? FORMAT_APP_SET :
				     db_run(state->db, 0, "SELECT id FROM _sets WHERE name = ?",
					    DB_TEXT(query->set));
	for (u32 i = 0; !query->is_app && i < query->nr_metrics; i++) {
		const struct scan_metric *metric = &query->metrics[i];

		state->numbers[i] = db_run(state->db, 0,
					   "SELECT number + 1 FROM metrics "
					   "WHERE set_name = ? AND metric = ? AND nth = ?",
					   DB_TEXT(query->set),
					   metric->name ? DB_TEXT(metric->name) : DB_NULL,
					   DB_INT(metric->nth)) -
				    1;
		has_any |= state->numbers[i] >= 0;
	}
	state->lasts = xzalloc(query->roster->count * sizeof(*state->lasts));
	return has_any && picker_init(&state->picker, state->db, state->set, query->roster);
}

static sqlite3_stmt *prepare_values(struct scan_state *state, u32 nr_metrics)
{
	sqlite3_str *sql = sqlite3_str_new(state->db->sql);
	s64 first_part = -1;

	sqlite3_str_appendall(sql, "SELECT id");
	for (u32 i = 0; i < nr_metrics; i++) {
		s64 number = state->numbers[i], part = number / FORMAT_PART_WIDTH;

		if (number < 0)
			sqlite3_str_appendall(sql, ", NULL");
		else if (first_part < 0 || part == first_part)
			sqlite3_str_appendf(sql, ", m%lld", number);
		else
			sqlite3_str_appendf(sql,
					    ", (SELECT m%lld FROM _values_%u_%lld WHERE id = v.id)",
					    number, state->set, part);
		first_part = first_part < 0 && number >= 0 ? part : first_part;
	}
	sqlite3_str_appendf(sql, " FROM _values_%u_%lld v WHERE id >= ?", state->set, first_part);
	return statement_prepare(state->db, db_str_finish(state->db, sql));
}

static void prepare(struct scan_state *state, const struct scan_query *query)
{
	struct db *db = state->db;

	state->values = (struct cursor){ .stmt = prepare_values(state, query->nr_metrics) };
	state->samples = (struct cursor){
		.stmt = statement_prepare(
			db, sqlite3_mprintf("SELECT id, run, layout, first_row%s "
					    "FROM _samples_%u WHERE id >= ?",
					    state->has_rates ? ", back, mono_ns, after_gap" : "",
					    state->set))
	};
	state->runs = (struct cursor){
		.stmt = statement_prepare(
			db, sqlite3_mprintf("SELECT id, job_id, incarnation, schema_id, app_set "
					    "FROM _runs_%u WHERE id >= ?",
					    state->set))
	};
	state->labels = statement_prepare(
		db, sqlite3_mprintf("SELECT instance, nth, position, top FROM _labels "
				    "WHERE layout = ? AND +metric = ? AND (%s) ORDER BY position",
				    query->where ?: "1"));
	if (state->labels) {
		struct db_value metric = DB_TEXT(query->is_app ? query->metrics[0].name : "");

		statement_bind(state->labels, 2, &metric);
	}
}

static bool cursor_find(struct db *db, struct cursor *cursor, s64 id)
{
	if (!cursor->at || id < cursor->at || id > cursor->at + PICKER_NEAR) {
		sqlite3_reset(cursor->stmt);
		sqlite3_bind_int64(cursor->stmt, 1, id);
		cursor->at = 0;
	}
	while (cursor->at < id) {
		cursor->at = db_next(db, cursor->stmt) ? sqlite3_column_int64(cursor->stmt, 0) : 0;
		if (!cursor->at)
			return false;
	}
	return cursor->at == id;
}

static struct scan_layout *find_layout(struct scan_state *state, s64 id)
{
	struct scan_layout *layout;
	u32 capacity = 0;

	HASH_FIND_BYHASHVALUE(hh, state->layouts, &id, sizeof(id), (u32)id, layout);
	if (layout)
		return layout;
	layout = scan_layout_hold(xzalloc(sizeof(*layout)));
	layout->id = id;
	HASH_ADD_BYHASHVALUE(hh, state->layouts, id, sizeof(id), (u32)id, layout);
	sqlite3_bind_int64(state->labels, 1, id);
	while (db_next(state->db, state->labels)) {
		layout->rows = xgrow(layout->rows, &capacity, layout->nr_rows + 1,
				     sizeof(*layout->rows));
		layout->rows[layout->nr_rows++] = (struct scan_label){
			xstrdup(db_column_text(state->labels, 0)),
			sqlite3_column_int64(state->labels, 1),
			sqlite3_column_int64(state->labels, 2),
			sqlite3_column_int64(state->labels, 3),
		};
	}
	return layout;
}

static const s64 *find_tops(struct scan_state *state, u32 nr_metrics, s64 schema_id)
{
	struct tops *tops;

	HASH_FIND_BYHASHVALUE(hh, state->tops, &schema_id, sizeof(s64), (u32)schema_id, tops);
	if (tops)
		return tops->values;
	tops = xzalloc(sizeof(*tops));
	tops->schema_id = schema_id;
	HASH_ADD_BYHASHVALUE(hh, state->tops, schema_id, sizeof(s64), (u32)schema_id, tops);
	for (u32 i = 0; i < nr_metrics; i++)
		tops->values[i] = db_run(state->db, state->set,
					 "SELECT top FROM _wraps "
					 "WHERE set_id = # AND number = ? AND schema_id = ?",
					 DB_INT(state->numbers[i]), DB_INT(schema_id));
	return tops->values;
}

static struct scan_run read_run(struct scan_state *state, const struct scan_query *query, s64 id)
{
	sqlite3_stmt *stmt = state->runs.stmt;

	if (!cursor_find(state->db, &state->runs, id))
		return (struct scan_run){ 0 };
	return (struct scan_run){
		.job_id = sqlite3_column_int64(stmt, 1),
		.is_imported = sqlite3_column_type(stmt, 2) == SQLITE_NULL,
		.incarnation = sqlite3_column_int64(stmt, 2),
		.tops = find_tops(state, query->nr_metrics, sqlite3_column_int64(stmt, 3)),
		.is_wanted = !query->is_app ||
			     !strcmp(set_short_name(db_column_text(stmt, 4)), query->set),
	};
}

/* A number of 2^63 or more is stored as its digits. */
static long double number_of(sqlite3_value *value)
{
	const char *text;
	long double number;
	char *end;

	switch (sqlite3_value_type(value)) {
	case SQLITE_INTEGER:
		return sqlite3_value_int64(value);
	case SQLITE_FLOAT:
		return sqlite3_value_double(value);
	case SQLITE_TEXT:
		text = (const char *)sqlite3_value_text(value) ?: "";
		number = strtold(text, &end);
		return end > text && !*end ? number : NAN;
	default:
		return NAN;
	}
}

static void read_values(struct scan *scan, struct scan_sample *sample, s64 first_row)
{
	u32 nr_metrics = scan->query->nr_metrics;
	const struct scan_layout *layout = sample->layout;
	struct scan_state *state = scan->state;
	long double *value;

	sample->first_value = state->nr_values;
	state->nr_values += (size_t)layout->nr_rows * nr_metrics;
	if (state->nr_values > state->values_capacity) {
		state->values_capacity = 2 * state->nr_values;
		scan->values = xrealloc(scan->values, state->values_capacity, sizeof(*value));
	}
	for (size_t row = 0; row < layout->nr_rows; row++) {
		bool is_there = cursor_find(state->db, &state->values,
					    first_row + layout->rows[row].position);

		value = scan->values + sample->first_value + row * nr_metrics;
		for (u32 i = 0; i < nr_metrics; i++)
			value[i] = is_there ? number_of(sqlite3_column_value(state->values.stmt,
									     i + 1)) :
					      NAN;
	}
}

/* Fills in a sample of which the id is known. */
static void read_sample(struct scan *scan, struct scan_sample *sample, bool may_be_empty)
{
	struct scan_state *state = scan->state;
	sqlite3_stmt *stmt = state->samples.stmt;
	struct last *last = &state->lasts[sample->node];
	s64 run_id;

	if (!cursor_find(state->db, &state->samples, sample->id))
		return;
	sample->layout = find_layout(state, sqlite3_column_int64(stmt, 2));
	if (!sample->layout->nr_rows && !may_be_empty)
		return;
	run_id = sqlite3_column_int64(stmt, 1);
	if (last->run_id != run_id)
		last->run = read_run(state, scan->query, run_id);
	last->run_id = run_id;
	sample->run = last->run;
	if (!sample->run.is_wanted)
		return;
	if (state->has_rates) {
		s64 back = sqlite3_column_int64(stmt, 4);

		sample->previous_id = back ? sample->id - back : 0;
		sample->mono_ns = sqlite3_column_int64(stmt, 5);
		sample->after_gap = sqlite3_column_int(stmt, 6);
	}
	read_values(scan, sample, sqlite3_column_int64(stmt, 3));
}

static struct scan_sample *add_sample(struct scan *scan, s64 id, double time, u32 node)
{
	struct scan_state *state = scan->state;

	if (state->nr_held == state->samples_capacity)
		scan->samples = xgrow(scan->samples, &state->samples_capacity, state->nr_held + 1,
				      sizeof(*scan->samples));
	scan->samples[state->nr_held] =
		(struct scan_sample){ .id = id, .time = time, .node = node };
	return &scan->samples[state->nr_held++];
}

static void take_pick(s64 id, double time, u32 node, void *scan)
{
	add_sample(scan, id, time, node);
}

static int compare_ids(const void *a, const void *b)
{
	s64 x = (*(struct scan_sample *const *)a)->id, y = (*(struct scan_sample *const *)b)->id;

	return (x > y) - (x < y);
}

/* Where the ids lie close together, as those of whole ticks do, they need no sorting. */
static void read_samples(struct scan *scan)
{
	u64 lowest = UINT64_MAX, highest = 0, count = scan->nr_samples;
	struct scan_sample **order;
	bool is_dense;

	for (u32 i = 0; i < scan->nr_samples; i++) {
		lowest = MIN(lowest, (u64)scan->samples[i].id);
		highest = MAX(highest, (u64)scan->samples[i].id);
	}
	is_dense = highest - lowest < 16 * count;
	if (is_dense)
		count = highest - lowest + 1;
	order = xzalloc(count * sizeof(struct scan_sample *));
	for (u32 i = 0; i < scan->nr_samples; i++)
		order[is_dense ? scan->samples[i].id - lowest : i] = &scan->samples[i];
	if (!is_dense)
		qsort((void *)order, count, sizeof(struct scan_sample *), compare_ids);
	for (u64 i = 0; i < count; i++)
		if (order[i])
			read_sample(scan, order[i], false);
	free((void *)order);
}

static void read_previous_samples(struct scan *scan)
{
	struct scan_state *state = scan->state;

	for (u32 i = 0; i < scan->nr_samples; i++) {
		struct scan_sample sample = scan->samples[i];

		if (!sample.run.is_wanted)
			continue;
		if (sample.previous_id && sample.previous_id != state->lasts[sample.node].sample) {
			scan->samples[i].previous = state->nr_held;
			read_sample(scan, add_sample(scan, sample.previous_id, NAN, sample.node),
				    true);
		}
		state->lasts[sample.node].sample = sample.id;
	}
}

static void read_batch(struct scan *scan)
{
	struct scan_state *state = scan->state;

	if (HASH_COUNT(state->layouts) > scan->query->roster->count + MAX_LAYOUTS)
		forget_layouts(state);
	state->nr_held = state->nr_values = 0;
	scan->next = picker_run(&state->picker, state->db, scan->next,
				scan->is_backward ? scan->query->since : scan->query->until,
				scan->is_backward, take_pick, scan);
	scan->nr_samples = state->nr_held;
	prepare(state, scan->query);
	if (!state->db->err)
		read_samples(scan);
	if (state->has_rates)
		read_previous_samples(scan);
	sqlite3_finalize(state->labels);
	sqlite3_finalize(state->samples.stmt);
	sqlite3_finalize(state->runs.stmt);
	sqlite3_finalize(state->values.stmt);
}

void scan_fetch(struct scan *scan)
{
	struct db *db = archive_borrow(scan->archive, scan->file);
	bool is_new = !scan->state, has_more;

	if (!db) {
		scan_end(scan);
		return;
	}
	if (is_new)
		scan->state = xzalloc(sizeof(*scan->state));
	scan->state->db = db;
	db_run(db, 0, "BEGIN");
	has_more = !is_new || find_set(scan->state, scan->query);
	if (has_more)
		read_batch(scan);
	db_run(db, 0, "COMMIT");
	has_more = has_more && !db->err;
	archive_return(scan->archive, db);
	if (!has_more)
		scan_end(scan);
}
