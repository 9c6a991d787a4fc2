// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * mysql:[USER@][HOST[:PORT]/]DATABASE. A row's primary key names its sample, so a row that is
 * sent twice is stored once. Transactions only spare the server a wait for its disk for each set.
 */
#include <math.h>
#include <uthash.h>

#include "store/number.h"
#include "store/plugins/mysql/tables.h"

/* Well under the smallest usual max_allowed_packet. */
#define STATEMENT_BYTES (512 << 10)

#define LONG_COLUMNS \
	" (" TABLES_KEY_COLUMNS ", uid, set_name, metric, metric_nr, value, exact, text"

static const char *const keys[] = { "option-file", NULL };

/* An INSERT that gathers rows. */
struct insert {
	struct buffer start; /* up to the last column's name */
	struct buffer sql;
};

struct route {
	struct route_key {
		char set[KMETRIC_SET_SIZE];
		u64 schema_id;
	} key;
	struct insert insert;
	UT_hash_handle hh;
	bool has_column[];
};

struct sink {
	struct session session;
	struct route *routes; /* they last as long as the connection */
	struct insert app, extra, gaps;
};

static void flush(struct sink *sink, struct insert *insert)
{
	if (!insert->sql.size)
		return;
	buffer_add_text(&insert->sql, " ON DUPLICATE KEY UPDATE node = node");
	session_begin(&sink->session);
	session_run(&sink->session, &insert->sql);
}

static struct buffer *start_row(struct sink *sink, struct insert *insert)
{
	if (insert->sql.size >= STATEMENT_BYTES)
		flush(sink, insert);
	if (insert->sql.size) {
		buffer_add_text(&insert->sql, ",(");
	} else {
		buffer_add(&insert->sql, insert->start.data, insert->start.size);
		buffer_add_text(&insert->sql, ") VALUES (");
	}
	return &insert->sql;
}

/* Each of these ends with a comma, and end_row() replaces the last. */

static void end_row(struct buffer *sql)
{
	sql->data[sql->size - 1] = ')';
}

static void add_null(struct buffer *sql)
{
	buffer_add_text(sql, "NULL,");
}

static void add_typed(struct buffer *sql, u8 type, u64 bits)
{
	char *p = number_typed(buffer_room(sql, NUMBER_ROOM + 1), type, bits);

	*p = ',';
	buffer_end(sql, p + 1);
}

static void add_number(struct buffer *sql, u64 value)
{
	add_typed(sql, KMETRIC_U64, value);
}

static void add_time(struct buffer *sql, u64 ns)
{
	char *p = number_seconds(buffer_room(sql, NUMBER_ROOM + 1), ns);

	*p = ',';
	buffer_end(sql, p + 1);
}

static void add_text(struct buffer *sql, const char *text, size_t size)
{
	sql_add_text(sql, text, size);
	buffer_add_text(sql, ",");
}

static void add_value(struct buffer *sql, const struct kmetric_store_sample *sample,
		      const struct kmetric_store_row *row, u32 m)
{
	u8 type = sample->metrics[m].type;

	if (kmetric_store_is_missing(row, m) ||
	    (type == KMETRIC_STORE_F64 && !isfinite(row->numbers[m].f64)))
		add_null(sql);
	else if (type == KMETRIC_STORE_TEXT)
		add_text(sql, row->texts[m - sample->nr_numbers], KMETRIC_STORE_TEXT_SIZE);
	else
		add_typed(sql, type, row->numbers[m].u64);
}

static void add_keys(struct buffer *sql, const struct kmetric_store_sample *sample, u32 row)
{
	add_time(sql, sample->tick_ns);
	add_text(sql, sample->node, KMETRIC_NODE_SIZE);
	if (sample->job_id == KMETRIC_STORE_NO_JOB_ID)
		add_null(sql);
	else
		add_number(sql, sample->job_id);
	add_number(sql, sample->generation);
	add_number(sql, sample->incarnation);
	add_number(sql, row);
	add_time(sql, sample->wall_ns);
	add_time(sql, sample->mono_ns);
	add_number(sql, sample->component_id);
	if (sample->instance_size)
		add_text(sql, sample->rows[row].instance, sample->instance_size);
	else
		add_null(sql);
}

static void add_long_row(struct sink *sink, const struct kmetric_store_sample *sample, u32 row,
			 u32 m)
{
	struct buffer *sql = start_row(sink, sample->is_app ? &sink->app : &sink->extra);
	u8 type = sample->metrics[m].type;
	const bool is_in[] = { type != KMETRIC_STORE_TEXT, type <= KMETRIC_STORE_S64,
			       type == KMETRIC_STORE_TEXT };

	add_keys(sql, sample, row);
	if (sample->is_app)
		add_number(sql, sample->uid);
	else
		add_null(sql);
	add_text(sql, kmetric_store_short_name(sample), KMETRIC_SET_SIZE);
	add_text(sql, sample->metrics[m].name, sizeof(sample->metrics[m].name));
	add_number(sql, m);
	for (size_t i = 0; i < ARRAY_SIZE(is_in); i++) {
		if (is_in[i])
			add_value(sql, sample, &sample->rows[row], m);
		else
			add_null(sql);
	}
	end_row(sql);
}

static struct route *find_route(struct sink *sink, const struct kmetric_store_sample *sample)
{
	struct route_key key = { .schema_id = sample->schema_id };
	struct route *route;

	name_copy(key.set, sizeof(key.set), sample->set);
	HASH_FIND(hh, sink->routes, &key, sizeof(key), route);
	if (!route) {
		route = xzalloc(sizeof(*route) + sample->nr_metrics * sizeof(bool));
		route->key = key;
		HASH_ADD(hh, sink->routes, key, sizeof(key), route);
		session_commit(&sink->session);
		tables_prepare(&sink->session, sample, &route->insert.start, route->has_column);
	}
	return route;
}

static void add_rows(struct sink *sink, const struct kmetric_store_sample *sample)
{
	struct route *route = sample->is_app ? NULL : find_route(sink, sample);

	for (u32 row = 0; row < sample->nr_rows && !sink->session.has_failed; row++) {
		struct buffer *sql = route ? start_row(sink, &route->insert) : NULL;

		if (sql)
			add_keys(sql, sample, row);
		for (u32 m = 0; m < sample->nr_metrics; m++) {
			if (sql && route->has_column[m])
				add_value(sql, sample, &sample->rows[row], m);
			else
				add_long_row(sink, sample, row, m);
		}
		if (sql)
			end_row(sql);
	}
}

static void add_gap(struct sink *sink, const struct kmetric_store_sample *sample)
{
	struct buffer *sql = start_row(sink, &sink->gaps);

	add_text(sql, sample->node, KMETRIC_NODE_SIZE);
	add_text(sql, sample->set, KMETRIC_SET_SIZE);
	add_text(sql, sample->gap->reason, KMETRIC_SET_SIZE);
	add_time(sql, sample->gap->start_ns);
	add_time(sql, sample->tick_ns);
	add_number(sql, sample->incarnation);
	add_number(sql, sample->gap->first_generation);
	add_number(sql, sample->gap->nr_lost);
	end_row(sql);
}

static void insert_free(struct insert *insert)
{
	buffer_free(&insert->start);
	buffer_free(&insert->sql);
}

static void disconnect(struct sink *sink)
{
	struct route *route = sink->routes, *next;

	HASH_CLEAR(hh, sink->routes);
	for (; route; route = next) {
		next = route->hh.next;
		insert_free(&route->insert);
		free(route);
	}
	insert_free(&sink->app);
	insert_free(&sink->extra);
	insert_free(&sink->gaps);
	session_end(&sink->session);
}

static void connect_sink(struct sink *sink)
{
	session_connect(&sink->session);
	tables_create_shared(&sink->session);
	buffer_add_text(&sink->app.start, "INSERT INTO app" LONG_COLUMNS);
	buffer_add_text(&sink->extra.start, "INSERT INTO extra" LONG_COLUMNS);
	buffer_add_text(&sink->gaps.start, "INSERT INTO gaps (node, set_name, reason, start_time, "
					   "end_time, incarnation, first_generation, nr_lost");
}

static int finish(struct sink *sink, char *error)
{
	if (!sink->session.has_failed)
		return 0;
	*(struct error *)error = sink->session.error;
	disconnect(sink);
	return -1;
}

static int sink_write(void *state, const struct kmetric_store_sample *const *samples, size_t count,
		      char *error)
{
	struct sink *sink = state;

	if (!sink->session.mysql)
		connect_sink(sink);
	for (size_t i = 0; i < count && !sink->session.has_failed; i++) {
		if (samples[i]->gap)
			add_gap(sink, samples[i]);
		if (samples[i]->nr_rows)
			add_rows(sink, samples[i]);
	}
	for (struct route *route = sink->routes; route; route = route->hh.next)
		flush(sink, &route->insert);
	flush(sink, &sink->app);
	flush(sink, &sink->extra);
	flush(sink, &sink->gaps);
	session_commit(&sink->session);
	return finish(sink, error);
}

static void sink_close(void *state)
{
	struct sink *sink = state;

	disconnect(sink);
	session_free(&sink->session);
	free(sink);
}

static int sink_open(const char *target, const char *const *values, void **state, char *error)
{
	struct sink *sink = xzalloc(sizeof(*sink));
	bool is_wrong = session_init(&sink->session, target, values[0], (struct error *)error);

	if (!is_wrong) {
		connect_sink(sink);
		is_wrong = sink->session.was_refused;
		finish(sink, error);
	}
	if (is_wrong)
		sink_close(sink);
	else
		*state = sink;
	return is_wrong ? -1 : 0;
}

const struct kmetric_store_plugin kmetric_store_plugin = {
	.abi = KMETRIC_STORE_ABI,
	.keys = keys,
	.open = sink_open,
	.write = sink_write,
	.close = sink_close,
};
