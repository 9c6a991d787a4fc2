// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Feeds a store, or an import, with what a test has made up. tests/support/stores.py drives it.
 *
 *	store_feed KIND:TARGET [KEY=VALUE...]
 *	store_feed import:FILE
 *
 * Each line of input is a JSON object with one of the keys "sample", "job", "commit", "abort" and
 * "cursors". The last three are answered with a line. In text, U+F780 to U+F7FF stand for the
 * bytes 0x80 to 0xff. Numbers that may need 64 bits are the signed number of the same bits.
 */
#include <jansson.h>
#include <stdio.h>
#include <uthash.h>

#include "lib/xalloc.h"
#include "store/sqlite/history.h"
#include "store/store.h"

struct known {
	struct series series;
	UT_hash_handle hh;
};

/* What the store may still point at. */
struct held {
	struct schema *schema;
	struct kmetric_sample *sample;
};

static struct store *store;
static struct history *history;
static struct known *all_series;
static struct held *held;
static u32 nr_held, held_capacity;
static bool in_batch;
static int failure;
static struct error error;
static u64 nr_new;

static u64 number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void copy_bytes(char *field, size_t size, const char *from)
{
	const u8 *p = (const u8 *)(from ?: "");

	for (size_t i = 0; *p && i < size; i++) {
		bool is_escape = p[0] == 0xef && (p[1] == 0x9e || p[1] == 0x9f);

		field[i] = is_escape ? 0x80 | (p[1] & 1) << 6 | (p[2] & 0x3f) : p[0];
		p += is_escape ? 3 : 1;
	}
}

static struct series *find_series(const json_t *json)
{
	struct series key = { .incarnation = number(json, "incarnation") };
	size_t size = offsetof(struct series, component_id);
	struct known *known;

	copy_bytes(key.node, sizeof(key.node) - 1, text(json, "node"));
	copy_bytes(key.set, sizeof(key.set) - 1, text(json, "set"));
	HASH_FIND(hh, all_series, &key, size, known);
	if (!known) {
		known = xzalloc(sizeof(*known));
		known->series = key;
		known->series.component_id = number(json, "component_id");
		known->series.uid = number(json, "uid");
		known->series.source = json_object_get(json, "uid") ? KMETRIC_SOURCE_APP :
								      KMETRIC_SOURCE_FILE;
		HASH_ADD(hh, all_series, series, size, known);
	}
	return &known->series;
}

static struct schema *make_schema(const json_t *json)
{
	const json_t *list = json_object_get(json, "metrics");
	struct kmetric_metric_desc *metrics = xzalloc(json_array_size(list) * sizeof(*metrics));
	struct schema *schema;
	json_t *metric;
	size_t m;

	json_array_foreach(list, m, metric) {
		copy_bytes(metrics[m].name, sizeof(metrics[m].name) - 1, text(metric, "name"));
		copy_bytes(metrics[m].unit, sizeof(metrics[m].unit) - 1, text(metric, "unit"));
		metrics[m].type = number(metric, "type");
		metrics[m].kind = number(metric, "kind");
		metrics[m].wrap_bits = number(metric, "wrap_bits");
	}
	if (schema_new(metrics, json_array_size(list), number(json, "label_size"), &schema))
		abort();
	free(metrics);
	return schema;
}

/* A row is its label, then its values. */
static void fill_row(const struct row_shape *shape, char *row, const json_t *json)
{
	copy_bytes(row, shape->label_size, json_string_value(json_array_get(json, 0)));
	row_mark_all(shape, row, true);
	for (u32 m = 0; m < shape->nr_metrics; m++) {
		const json_t *value = json_array_get(json, m + 1);

		if (json_is_integer(value)) {
			row_put(shape, row, m, json_integer_value(value));
		} else if (json_is_string(value)) {
			copy_bytes(row_text(shape, row, m), KMETRIC_TEXT_SIZE,
				   json_string_value(value));
			row_mark_present(shape, row, m);
		}
	}
}

static struct kmetric_sample *make_sample(const json_t *json, const struct row_shape *shape)
{
	const json_t *rows = json_object_get(json, "rows");
	struct kmetric_sample *sample = xzalloc(sample_size(shape, json_array_size(rows)));

	*sample = (struct kmetric_sample){
		.generation = number(json, "generation"),
		.tick_ns = number(json, "tick_ns"),
		.wall_ns = number(json, "wall_ns"),
		.mono_ns = number(json, "mono_ns"),
		.job_id = number(json, "job_id"),
		.duration_ns = number(json, "duration_ns"),
		.nr_rows = json_array_size(rows),
		.size = sample_size(shape, json_array_size(rows)),
	};
	for (u32 i = 0; i < sample->nr_rows; i++)
		fill_row(shape, sample_row(shape, sample, i), json_array_get(rows, i));
	return sample;
}

static int count_new(int result)
{
	nr_new += MAX(result, 0);
	return MIN(result, 0);
}

static int put(const json_t *json)
{
	const json_t *gap = json_object_get(json, "gap");
	struct series *series = find_series(json);
	struct schema *schema = make_schema(json);
	struct kmetric_sample *sample = make_sample(json, &schema->shape);
	int err = 0;

	held = xgrow(held, &held_capacity, nr_held + 1, sizeof(*held));
	held[nr_held++] = (struct held){ schema, sample };
	if (history)
		return count_new(history_add_sample(
			history,
			&(struct history_source){ series->node, series->set, series->component_id },
			schema, sample, &error));
	if (!in_batch)
		err = store->ops->begin(store, &error);
	in_batch = true;
	if (!err && gap)
		err = store->ops->gap(
			store, series,
			&(struct store_gap){ number(gap, "reason"), number(gap, "first_generation"),
					     number(gap, "nr_lost"), number(gap, "start_ns"),
					     sample->tick_ns },
			&error);
	return err ?: store->ops->put(store, series, schema, sample, &error);
}

static int put_job(const json_t *json)
{
	char *node = (char *)(text(json, "node") ?: text(json, "node_list"));

	return count_new(
		history_add_job(history,
				&(struct history_job){ .job_id = number(json, "job_id"),
						       .label = text(json, "label"),
						       .name = text(json, "name"),
						       .user = text(json, "user"),
						       .state = text(json, "state"),
						       .start_ns = number(json, "start_ns"),
						       .end_ns = number(json, "end_ns"),
						       .node_list = text(json, "node_list"),
						       .nodes = &node,
						       .nr_listed = !!node },
				&error));
}

static void answer(json_t *json)
{
	json_dumpf(json, stdout, 0);
	json_decref(json);
	putchar('\n');
	fflush(stdout);
}

static void end_batch(bool commits)
{
	if (history && !failure)
		failure = history_flush(history, &error);
	if (in_batch && commits && !failure)
		failure = store->ops->commit(store, &error);
	if (in_batch && (failure || !commits))
		store->ops->abort(store);
	answer(json_pack("{s:s?,s:I}", "error", failure ? error.text : NULL, "new", nr_new));
	in_batch = false;
	failure = 0;
	nr_new = 0;
	for (; nr_held; nr_held--) {
		schema_put(held[nr_held - 1].schema);
		free(held[nr_held - 1].sample);
	}
}

static void add_cursor(const struct store_cursor *cursor, void *list)
{
	json_array_append_new(list,
			      json_pack("[ssIII]", cursor->node, cursor->set, cursor->incarnation,
					cursor->generation, cursor->tick_ns));
}

static void obey(const json_t *command)
{
	if (json_object_get(command, "sample")) {
		failure = failure ?: put(json_object_get(command, "sample"));
	} else if (json_object_get(command, "job")) {
		failure = failure ?: put_job(json_object_get(command, "job"));
	} else if (json_object_get(command, "cursors")) {
		json_t *list = json_array();

		failure = store->ops->cursors(store, add_cursor, list, &error);
		answer(json_pack("{s:s?,s:o}", "error", failure ? error.text : NULL, "cursors",
				 list));
		failure = 0;
	} else {
		end_batch(json_object_get(command, "commit"));
	}
}

static int open_target(int argc, char **argv)
{
	struct store_option *options = xzalloc(argc * sizeof(*options));
	int err;

	for (int i = 2; i < argc; i++) {
		char *value = argv[i];

		strsep(&value, "=");
		options[i - 2] = (struct store_option){ argv[i], value ?: "", "option" };
	}
	if (!strncmp(argv[1], "import:", 7))
		err = history_open(argv[1] + 7, &history, &error);
	else
		err = store_open(&(struct store_config){ argv[1], options, argc - 2 }, &store,
				 &error);
	free(options);
	return err;
}

int main(int argc, char **argv)
{
	char *line = NULL;
	size_t size = 0;

	if (argc < 2)
		return 2;
	failure = open_target(argc, argv);
	answer(json_pack("{s:s?}", "error", failure ? error.text : NULL));
	if (failure)
		return 1;
	while (getline(&line, &size, stdin) > 0) {
		json_t *command = json_loads(line, 0, NULL);

		if (!command)
			abort();
		obey(command);
		json_decref(command);
	}
	free(line);
	if (history)
		return history_close(history, &error) ? 1 : 0;
	if (in_batch)
		store->ops->abort(store);
	for (struct known *known = all_series; known; known = known->hh.next)
		if (known->series.priv)
			store->ops->forget(store, &known->series);
	store->ops->close(store);
	return 0;
}
