// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/select.h"

#include <fnmatch.h>
#include <stdio.h>
#include <uthash.h>

#include "lib/hostlist.h"
#include "lib/options.h"
#include "lib/xalloc.h"

struct projection_key {
	char set[KMETRIC_SET_SIZE];
	u64 schema_id;
};

/* The selected metrics of one set's schema. */
struct projection {
	struct projection_key key;
	struct schema *schema; /* NULL if there are none */
	u32 *from;
	UT_hash_handle hh;
};

/* Applications choose their sets' names, so projections could pile up for ever. */
#define MAX_PROJECTIONS 4096

struct selection {
	struct store store;
	struct store *inner;
	struct string_list nodes_text;
	struct hostlist *nodes;
	struct string_list sets;
	struct string_list metrics;

	struct projection *projections;
	struct kmetric_sample **copies; /* of this batch */
	u32 nr_copies;
	u32 copies_capacity;
	/* Gaps wait for their sample, which shows whether the set has any selected metric. */
	struct held_gap {
		struct series *series;
		struct store_gap gap;
	} *gaps;
	u32 nr_gaps;
	u32 gaps_capacity;
};

static const struct option_spec options[] = {
	{ "nodes", OPTION_REPEATED(struct selection, nodes_text), .check = hostlist_check },
	{ "sets", OPTION_LIST(struct selection, sets) },
	{ "metrics", OPTION_LIST(struct selection, metrics) },
	{ 0 },
};

static bool is_ours(const char *key)
{
	for (const struct option_spec *option = options; option->name; option++)
		if (!strcmp(option->name, key))
			return true;
	return false;
}

static int read_nodes(struct selection *selection, struct error *error)
{
	char *all = xstrdup("");
	int err;

	for (u32 i = 0; i < selection->nodes_text.count; i++) {
		char *longer = xasprintf("%s %s", all, selection->nodes_text.items[i]);

		free(all);
		all = longer;
	}
	err = all[0] ? hostlist_new(all, &selection->nodes, error) : 0;
	free(all);
	return err;
}

int selection_new(const struct store_config *config, struct store_option *rest, size_t *nr_rest,
		  struct selection **out, struct error *error)
{
	struct store_option *ours = xzalloc((config->nr_options + 1) * sizeof(*ours));
	struct store_config own = { .spec = config->spec, .options = ours };
	struct selection *selection = NULL;
	int err = 0;

	for (size_t i = 0; i < config->nr_options; i++) {
		if (is_ours(config->options[i].key))
			ours[own.nr_options++] = config->options[i];
		else
			rest[(*nr_rest)++] = config->options[i];
	}
	if (own.nr_options) {
		selection = xzalloc(sizeof(*selection));
		err = store_settings(&own, options, selection, error) ?:
									read_nodes(selection, error);
	}
	free(ours);
	if (err)
		selection_free(selection);
	else
		*out = selection;
	return err;
}

static void free_projections(struct selection *selection)
{
	struct projection *projection = selection->projections, *next;

	HASH_CLEAR(hh, selection->projections);
	for (; projection; projection = next) {
		next = projection->hh.next;
		schema_put(projection->schema);
		free(projection->from);
		free(projection);
	}
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	free_projections(selection);
	if (selection->nodes)
		hostlist_free(selection->nodes);
	options_release(options, selection);
	free(selection->copies);
	free(selection->gaps);
	free(selection);
}

static bool matches(const struct string_list *patterns, const char *name)
{
	for (u32 i = 0; i < patterns->count; i++)
		if (!strcmp(patterns->items[i], name) || !fnmatch(patterns->items[i], name, 0))
			return true;
	return false;
}

bool store_wants(const struct store *store, const char *node, const char *set)
{
	const struct selection *selection = store->selection;

	return !selection || ((!selection->nodes || hostlist_contains(selection->nodes, node)) &&
			      (!selection->sets.count || matches(&selection->sets, set)));
}

/* A pattern with a dot is also tried on SET.METRIC. */
static bool wants_metric(const struct selection *selection, const char *set, const char *metric)
{
	char full[KMETRIC_SET_SIZE + KMETRIC_METRIC_SIZE];

	snprintf(full, sizeof(full), "%s.%s", set, metric);
	for (u32 i = 0; i < selection->metrics.count; i++) {
		struct string_list one = { &selection->metrics.items[i], .count = 1 };

		if (matches(&one, metric) || (strchr(one.items[0], '.') && matches(&one, full)))
			return true;
	}
	return false;
}

static const struct projection *find_projection(struct selection *selection, const char *set,
						const struct schema *schema)
{
	struct projection_key key = { .schema_id = schema->id };
	struct kmetric_metric_desc *metrics;
	struct projection *projection;
	u32 count = 0;

	name_copy(key.set, sizeof(key.set), set);
	HASH_FIND(hh, selection->projections, &key, sizeof(key), projection);
	if (projection)
		return projection;
	projection = xzalloc(sizeof(*projection));
	projection->key = key;
	projection->from = xzalloc(schema->shape.nr_metrics * sizeof(u32));
	metrics = xzalloc(schema->shape.nr_metrics * sizeof(*metrics));
	for (u32 m = 0; m < schema->shape.nr_metrics; m++) {
		if (wants_metric(selection, set, schema->metrics[m].name)) {
			projection->from[count] = m;
			metrics[count++] = schema->metrics[m];
		}
	}
	/* Part of a valid schema is valid, so only memory can have run out. */
	if (count && schema_new(metrics, count, schema->shape.label_size, &projection->schema))
		abort();
	free(metrics);
	HASH_ADD(hh, selection->projections, key, sizeof(key), projection);
	return projection;
}

static const struct kmetric_sample *project(struct selection *selection,
					    const struct projection *projection,
					    const struct row_shape *old,
					    const struct kmetric_sample *sample)
{
	const struct row_shape *shape = &projection->schema->shape;
	struct kmetric_sample *copy = xzalloc(sample_size(shape, sample->nr_rows));

	selection->copies = xgrow(selection->copies, &selection->copies_capacity,
				  selection->nr_copies + 1, sizeof(*selection->copies));
	selection->copies[selection->nr_copies++] = copy;
	*copy = *sample;
	copy->size = sample_size(shape, sample->nr_rows);
	for (u32 i = 0; i < sample->nr_rows; i++) {
		const char *source = sample_row(old, sample, i);
		char *row = sample_row(shape, copy, i);

		memcpy(row, source, shape->label_size);
		for (u32 m = 0; m < shape->nr_metrics; m++) {
			u32 from = projection->from[m];

			if (row_is_missing(old, source, from))
				row_mark_missing(shape, row, m);
			else if (m < shape->nr_numbers)
				row_numbers(shape, row)[m] = row_numbers(old, source)[from];
			else
				memcpy(row_text(shape, row, m), row_text(old, source, from),
				       KMETRIC_TEXT_SIZE);
		}
	}
	return copy;
}

static struct selection *selection_of(struct store *store)
{
	return container_of(store, struct selection, store);
}

static int select_gap(struct store *store, struct series *series, const struct store_gap *gap,
		      struct error *error)
{
	struct selection *selection = selection_of(store);

	(void)error;
	selection->gaps = xgrow(selection->gaps, &selection->gaps_capacity, selection->nr_gaps + 1,
				sizeof(*selection->gaps));
	selection->gaps[selection->nr_gaps++] = (struct held_gap){ series, *gap };
	return 0;
}

static int release_gaps(struct selection *selection, struct series *series, bool is_wanted,
			struct error *error)
{
	struct store *inner = selection->inner;
	u32 nr_kept = 0;
	int err = 0;

	for (u32 i = 0; i < selection->nr_gaps; i++) {
		if (selection->gaps[i].series != series)
			selection->gaps[nr_kept++] = selection->gaps[i];
		else if (is_wanted && !err)
			err = inner->ops->gap(inner, series, &selection->gaps[i].gap, error);
	}
	selection->nr_gaps = nr_kept;
	return err;
}

static int select_put(struct store *store, struct series *series, const struct schema *schema,
		      const struct kmetric_sample *sample, struct error *error)
{
	struct selection *selection = selection_of(store);
	bool is_wanted = store_wants(store, series->node, series->set);
	int err;

	if (is_wanted && selection->metrics.count) {
		const struct projection *projection = find_projection(selection, series->set,
								      schema);

		is_wanted = projection->schema;
		if (is_wanted && projection->schema->shape.nr_metrics < schema->shape.nr_metrics) {
			sample = project(selection, projection, &schema->shape, sample);
			schema = projection->schema;
		}
	}
	err = release_gaps(selection, series, is_wanted, error);
	if (err || !is_wanted)
		return err;
	return selection->inner->ops->put(selection->inner, series, schema, sample, error);
}

static void end_batch(struct selection *selection)
{
	while (selection->nr_copies)
		free(selection->copies[--selection->nr_copies]);
	selection->nr_gaps = 0;
	if (HASH_COUNT(selection->projections) > MAX_PROJECTIONS)
		free_projections(selection);
}

static int select_commit(struct store *store, struct error *error)
{
	struct selection *selection = selection_of(store);
	int err = selection->inner->ops->commit(selection->inner, error);

	if (!err)
		end_batch(selection);
	return err;
}

static void select_abort(struct store *store)
{
	struct selection *selection = selection_of(store);

	selection->inner->ops->abort(selection->inner);
	end_batch(selection);
}

static int select_cursors(struct store *store, store_cursor_fn *report, void *context,
			  struct error *error)
{
	struct store *inner = selection_of(store)->inner;

	return inner->ops->cursors(inner, report, context, error);
}

static int select_begin(struct store *store, struct error *error)
{
	struct store *inner = selection_of(store)->inner;

	return inner->ops->begin(inner, error);
}

static void select_forget(struct store *store, struct series *series)
{
	struct store *inner = selection_of(store)->inner;

	inner->ops->forget(inner, series);
}

static void select_close(struct store *store)
{
	struct selection *selection = selection_of(store);

	selection->inner->ops->close(selection->inner);
	selection_free(selection);
}

static const struct store_ops select_ops = {
	.kind = "selection",
	.cursors = select_cursors,
	.begin = select_begin,
	.put = select_put,
	.gap = select_gap,
	.commit = select_commit,
	.abort = select_abort,
	.forget = select_forget,
	.close = select_close,
};

struct store *selection_apply(struct selection *selection, struct store *inner)
{
	if (!selection)
		return inner;
	selection->inner = inner;
	selection->store = (struct store){ .ops = &select_ops, .selection = selection };
	return &selection->store;
}
