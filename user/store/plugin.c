// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/plugin.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/options.h"
#include "lib/plugin.h"
#include "lib/paths.h"
#include "store/kmetric_store.h"
#include "store/ledger.h"

/* A batch is written in pieces of this many values, each with its own cursors... */
#define PIECE_VALUES 100000
/* ...and after this long the rest waits for the next attempt, so that a shutdown gets through. */
#define PATIENCE_NS (3 * NSEC_PER_SEC)
#define MAX_KEYS    32

_Static_assert(sizeof(struct kmetric_store_metric) == sizeof(struct kmetric_metric_desc), "ABI");
_Static_assert(sizeof(((struct error *)0)->text) == KMETRIC_STORE_ERROR_SIZE, "ABI");

struct item {
	struct series *series;
	const struct schema *schema;
	const struct kmetric_sample *sample;
	struct kmetric_store_gap gap; /* if it has a reason */
};

struct settings {
	struct option_spec table[MAX_KEYS + 2];
	char *state;
	char *values[MAX_KEYS];
};

struct plugin {
	struct store store;
	const struct kmetric_store_plugin *ops;
	void *state;
	struct ledger *ledger;

	struct item *items; /* the batch, and then a gap that waits for its sample */
	u32 nr_items;
	u32 capacity;
};

static int load(const char *spec, const struct kmetric_store_plugin **out, struct error *error)
{
	char kind[64] = "";
	size_t length = 0;
	int err = -ENOENT;

	for (; length < sizeof(kind) - 1 && spec[length] != ':' && spec[length] != '/' &&
	       spec[length];
	     length++)
		kind[length] = tolower((u8)spec[length]);
	if (spec[length] == ':')
		err = plugin_load(kind, "kmetric_store_plugin", (const void **)out, error);
	if (err == -ENOENT)
		return error_set(
			error, -EINVAL,
			"store \"%s\" is of no known kind: not sqlite, csv or flat, and there is no plugin %s.so in %s",
			spec, kind, KMETRIC_PLUGIN_DIR);
	if (!err && (*out)->abi != KMETRIC_STORE_ABI)
		return error_set(error, -ELIBBAD, "%s.so is built for plugin interface %u, not %d",
				 kind, (*out)->abi, KMETRIC_STORE_ABI);
	return err;
}

/* On success, end with options_release(). */
static int read_settings(const struct kmetric_store_plugin *ops, const struct store_config *config,
			 struct settings *settings, struct error *error)
{
	*settings = (struct settings){ .table = { { "state",
						    OPTION_STRING(struct settings, state) } } };
	for (size_t i = 0; ops->keys && ops->keys[i]; i++) {
		if (i == MAX_KEYS)
			return error_set(error, -E2BIG, "the plugin for %s has more than %d keys",
					 config->spec, MAX_KEYS);
		settings->table[i + 1] = (struct option_spec){
			.name = ops->keys[i],
			.type = OPTION_TYPE_STRING,
			.offset = offsetof(struct settings, values) + i * sizeof(char *),
		};
	}
	return store_settings(config, settings->table, settings, error);
}

static int plugin_check(const char *target, const struct store_config *config, struct error *error)
{
	const struct kmetric_store_plugin *ops;
	struct settings settings;
	int err = load(config->spec, &ops, error);

	(void)target;
	if (!err)
		err = read_settings(ops, config, &settings, error);
	if (!err)
		options_release(settings.table, &settings);
	return err;
}

static int open_ledger(struct plugin *plugin, const char *spec, const char *state,
		       struct error *error)
{
	const char *kept = secure_getenv("STATE_DIRECTORY");
	char parent[PATH_MAX], *folder;
	int err = 0;

	if (state)
		return ledger_open(state, &plugin->ledger, error);
	if (kept && kept[0])
		snprintf(parent, sizeof(parent), "%.*s", (int)strcspn(kept, ":"), kept);
	else
		err = paths_runtime_dir(parent, error);
	if (err)
		return err;
	folder = xasprintf("%s/store-%016llx", parent, (u64)XXH64(spec, strlen(spec), 0));
	err = ledger_open(folder, &plugin->ledger, error);
	free(folder);
	if (err)
		error_format(error, "%s; \"state\" can name another folder for the cursors of %s",
			     error->text, spec);
	return err;
}

static struct plugin *plugin_of(struct store *store)
{
	return container_of(store, struct plugin, store);
}

static int plugin_open(const char *target, const struct store_config *config, struct store **out,
		       struct error *error)
{
	struct plugin plugin = { .store.ops = &plugin_store };
	struct settings settings;
	int err = load(config->spec, &plugin.ops, error);

	if (!err)
		err = read_settings(plugin.ops, config, &settings, error);
	if (err)
		return err;
	error_format(error, "the plugin gave no cause");
	if (plugin.ops->open(target, (const char *const *)settings.values, &plugin.state,
			     error->text))
		err = error_set(error, -EINVAL, "store %s: %s", config->spec, error->text);
	else if ((err = open_ledger(&plugin, config->spec, settings.state, error)))
		plugin.ops->close(plugin.state);
	options_release(settings.table, &settings);
	if (!err)
		*out = memcpy(xzalloc(sizeof(plugin)), &plugin, sizeof(plugin));
	return err;
}

static int plugin_cursors(struct store *store, store_cursor_fn *report, void *context,
			  struct error *error)
{
	(void)error;
	ledger_report(plugin_of(store)->ledger, report, context);
	return 0;
}

static struct item *next_item(struct plugin *plugin)
{
	plugin->items = xgrow(plugin->items, &plugin->capacity, plugin->nr_items + 1,
			      sizeof(*plugin->items));
	return &plugin->items[plugin->nr_items];
}

static int plugin_begin(struct store *store, struct error *error)
{
	struct plugin *plugin = plugin_of(store);

	plugin->nr_items = 0;
	*next_item(plugin) = (struct item){ 0 };
	return ledger_begin(plugin->ledger, error);
}

static int plugin_gap(struct store *store, struct series *series, const struct store_gap *gap,
		      struct error *error)
{
	(void)series;
	(void)error;
	next_item(plugin_of(store))->gap = (struct kmetric_store_gap){
		gap_reason_name(gap->reason), gap->start_ns, gap->first_generation, gap->nr_lost
	};
	return 0;
}

static int plugin_put(struct store *store, struct series *series, const struct schema *schema,
		      const struct kmetric_sample *sample, struct error *error)
{
	struct plugin *plugin = plugin_of(store);
	struct item *item = next_item(plugin);

	(void)error;
	*item = (struct item){ series, schema, sample, item->gap };
	plugin->nr_items++;
	*next_item(plugin) = (struct item){ 0 };
	return 0;
}

/* For free(): the rows follow the sample. */
static struct kmetric_store_sample *describe(const struct item *item)
{
	const struct row_shape *shape = &item->schema->shape;
	const struct kmetric_sample *sample = item->sample;
	const struct series *series = item->series;
	struct kmetric_store_sample *out =
		xzalloc(sizeof(*out) + sample->nr_rows * sizeof(*out->rows));
	struct kmetric_store_row *rows = (void *)(out + 1);

	*out = (struct kmetric_store_sample){
		.node = series->node,
		.set = series->set,
		.incarnation = series->incarnation,
		.generation = sample->generation,
		.tick_ns = sample->tick_ns,
		.wall_ns = sample->wall_ns,
		.mono_ns = sample->mono_ns,
		.job_id = sample->job_id,
		.component_id = series->component_id,
		.is_app = series->source == KMETRIC_SOURCE_APP,
		.uid = series->uid,
		.schema_id = item->schema->id,
		.metrics = (const void *)item->schema->metrics,
		.nr_metrics = shape->nr_metrics,
		.nr_numbers = shape->nr_numbers,
		.instance_size = shape->label_size,
		.nr_rows = sample->nr_rows,
		.rows = rows,
		.gap = item->gap.reason ? &item->gap : NULL,
	};
	for (u32 i = 0; i < sample->nr_rows; i++) {
		const char *row = sample_row(shape, sample, i);

		rows[i] = (struct kmetric_store_row){
			row, (const void *)row_missing_bits(shape, row),
			(const void *)row_numbers(shape, row),
			(const void *)row_text(shape, row, shape->nr_numbers)
		};
	}
	return out;
}

/* Starts at item *@next, and passes over what an earlier attempt has written. */
static int write_piece(struct plugin *plugin, u32 *next, struct error *error)
{
	struct kmetric_store_sample **samples = NULL;
	u32 count = 0, capacity = 0;
	int err = 0;

	for (u64 nr_values = 0; *next < plugin->nr_items && nr_values < PIECE_VALUES; ++*next) {
		const struct item *item = &plugin->items[*next];

		if (!ledger_note(plugin->ledger, item->series, item->sample))
			continue;
		samples = xgrow(samples, &capacity, count + 1, sizeof(*samples));
		samples[count++] = describe(item);
		nr_values += item->sample->size / sizeof(u64);
	}
	error_format(error, "the plugin gave no cause");
	if (count && plugin->ops->write(plugin->state, (const void *)samples, count, error->text))
		err = -EIO;
	while (count)
		free(samples[--count]);
	free(samples);
	return err;
}

static int plugin_commit(struct store *store, struct error *error)
{
	struct plugin *plugin = plugin_of(store);
	u64 deadline = clock_mono() + PATIENCE_NS;
	int err = 0;

	for (u32 next = 0; !err && next < plugin->nr_items;) {
		if (next && clock_mono() > deadline)
			return error_set(error, -EAGAIN, "the server is not keeping up");
		err = write_piece(plugin, &next, error);
		if (!err)
			ledger_commit_anyway(plugin->ledger);
	}
	return err;
}

static void plugin_abort(struct store *store)
{
	ledger_abort(plugin_of(store)->ledger);
}

static void plugin_forget(struct store *store, struct series *series)
{
	(void)store;
	ledger_forget(series);
}

static void plugin_close(struct store *store)
{
	struct plugin *plugin = plugin_of(store);

	plugin->ops->close(plugin->state);
	ledger_close(plugin->ledger);
	free(plugin->items);
	free(plugin);
}

const struct store_ops plugin_store = {
	.kind = "plugin",
	.check = plugin_check,
	.open = plugin_open,
	.cursors = plugin_cursors,
	.begin = plugin_begin,
	.put = plugin_put,
	.gap = plugin_gap,
	.commit = plugin_commit,
	.abort = plugin_abort,
	.forget = plugin_forget,
	.close = plugin_close,
};
