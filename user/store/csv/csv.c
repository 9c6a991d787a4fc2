// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The stores that write text: CSV to a folder or a pipe, and flat files. */
#include "store/csv/csv.h"

#include <sys/stat.h>

#include "lib/clock.h"
#include "lib/options.h"
#include "store/csv/fifo.h"
#include "store/csv/folder.h"
#include "store/csv/line.h"

struct route_key {
	u64 schema_id;
	char set[KMETRIC_SET_SIZE];
};

/* Where the samples of one set and schema go. */
struct route {
	struct route_key key;
	bool is_all_u64;
	UT_hash_handle hh;
	struct sheet *sheets[]; /* one, or one for each metric if the store is flat */
};

struct csv {
	struct store store;
	struct folder folder;
	struct fifo *fifo; /* in place of the folder */
	struct ledger *ledger;
	struct sheets sheets;
	struct route *routes;
};

static const struct option_spec options[] = {
	{ "rollover", OPTION_DURATION(struct folder, rollover_ns), .min = NSEC_PER_SEC },
	{ "rollover-size", OPTION_SIZE(struct folder, rollover_size), .min = 1 },
	{ "separate-header", OPTION_FLAG(struct folder, separate_header) },
	{ "sync", OPTION_FLAG(struct folder, sync) },
	{ 0 },
};

static struct csv *csv_of(struct store *store)
{
	return container_of(store, struct csv, store);
}

static bool is_flat(const struct csv *csv)
{
	return csv->store.ops == &flat_store;
}

static struct sheet *fixed_sheet(struct csv *csv, const char *stem, const char *extension,
				 const char *header)
{
	return sheets_find(&csv->sheets, stem, extension,
			   &(struct buffer){ (char *)header, .size = strlen(header) });
}

static void fill_route(struct csv *csv, struct route *route, const struct schema *schema)
{
	char stem[SHEET_STEM_SIZE(KMETRIC_SET_SIZE + KMETRIC_METRIC_SIZE)];
	char *end = sheet_escape(stem, route->key.set);
	struct buffer header = { 0 };

	if (is_flat(csv)) {
		*end++ = '/';
		for (u32 m = 0; m < schema->shape.nr_metrics; m++) {
			sheet_escape(end, schema->metrics[m].name);
			route->sheets[m] = fixed_sheet(csv, stem, ".csv", LINE_FLAT_HEADER);
		}
		return;
	}
	/* Two names are for our own files. */
	if (!strcmp(stem, "app") || !strcmp(stem, "gaps"))
		stpcpy(stem, stem[0] == 'a' ? "%61pp" : "%67aps");
	line_add_header(&header, schema);
	route->sheets[0] = sheets_find(&csv->sheets, stem, ".csv", &header);
	buffer_free(&header);
	route->is_all_u64 = true;
	for (u32 m = 0; m < schema->shape.nr_metrics; m++)
		route->is_all_u64 &= schema->metrics[m].type == KMETRIC_U64;
}

static const struct route *find_route(struct csv *csv, const char *set, const struct schema *schema)
{
	struct route_key key = { .schema_id = schema->id };
	struct route *route;
	unsigned int hash;

	name_copy(key.set, sizeof(key.set), set);
	hash = XXH3_64bits(&key, sizeof(key));
	HASH_FIND_BYHASHVALUE(hh, csv->routes, &key, sizeof(key), hash, route);
	if (route)
		return route;
	route = xzalloc(sizeof(*route) +
			(is_flat(csv) ? schema->shape.nr_metrics : 1) * sizeof(route->sheets[0]));
	route->key = key;
	fill_route(csv, route, schema);
	HASH_ADD_BYHASHVALUE(hh, csv->routes, key, sizeof(key), hash, route);
	return route;
}

static int csv_put(struct store *store, struct series *series, const struct schema *schema,
		   const struct kmetric_sample *sample, struct error *error)
{
	struct csv *csv = csv_of(store);
	struct sheets *sheets = &csv->sheets;
	const struct route *route;
	struct line_start start;

	(void)error;
	if (!ledger_note(csv->ledger, series, sample) || !sample->nr_rows)
		return 0;
	line_start(&start, series, sample);
	if (series->source == KMETRIC_SOURCE_APP) {
		line_add_app(sheet_lines(sheets, fixed_sheet(csv, "app", ".csv", LINE_APP_HEADER)),
			     &start, series, schema, sample);
		return 0;
	}
	route = find_route(csv, series->set, schema);
	if (is_flat(csv))
		for (u32 m = 0; m < schema->shape.nr_metrics; m++)
			line_add_metric(sheet_lines(sheets, route->sheets[m]), &start, schema,
					sample, m);
	else
		line_add_rows(sheet_lines(sheets, route->sheets[0]), &start, schema, sample,
			      route->is_all_u64);
	return 0;
}

static int csv_gap(struct store *store, struct series *series, const struct store_gap *gap,
		   struct error *error)
{
	struct csv *csv = csv_of(store);

	(void)error;
	/* Not ".csv": scripts take each such file for a set. */
	if (!csv->fifo)
		line_add_gap(sheet_lines(&csv->sheets,
					 fixed_sheet(csv, "gaps", ".log", LINE_GAP_HEADER)),
			     series, gap);
	return 0;
}

static int csv_begin(struct store *store, struct error *error)
{
	struct csv *csv = csv_of(store);

	if (csv->fifo)
		return fifo_begin(csv->fifo, error);
	return folder_undo(&csv->folder, csv->ledger, error) ?: ledger_begin(csv->ledger, error);
}

static int csv_commit(struct store *store, struct error *error)
{
	struct csv *csv = csv_of(store);
	int err = 0;

	if (csv->fifo)
		fifo_write(csv->fifo, &csv->sheets);
	else
		err = folder_write(&csv->folder, &csv->sheets, csv->ledger, error);
	sheets_clear(&csv->sheets);
	return err ?: ledger_commit(csv->ledger, error);
}

static void csv_abort(struct store *store)
{
	struct csv *csv = csv_of(store);
	struct error ignored;

	sheets_clear(&csv->sheets);
	ledger_abort(csv->ledger);
	/* If this fails, so does the next begin. */
	folder_undo(&csv->folder, csv->ledger, &ignored);
}

static int csv_cursors(struct store *store, store_cursor_fn *report, void *context,
		       struct error *error)
{
	(void)error;
	ledger_report(csv_of(store)->ledger, report, context);
	return 0;
}

static void csv_forget(struct store *store, struct series *series)
{
	(void)store;
	ledger_forget(series);
}

static void csv_close(struct store *store)
{
	struct csv *csv = csv_of(store);
	struct route *route = csv->routes, *next;

	HASH_CLEAR(hh, csv->routes);
	for (; route; route = next) {
		next = route->hh.next;
		free(route);
	}
	if (csv->fifo)
		fifo_free(csv->fifo);
	if (csv->ledger)
		ledger_close(csv->ledger);
	sheets_free(&csv->sheets);
	free(csv->folder.path);
	free(csv);
}

static int csv_check(const char *target, const struct store_config *config, struct error *error)
{
	struct folder folder = { 0 };

	(void)target;
	return store_settings(config, options, &folder, error);
}

static int attach(struct csv *csv, const struct store_config *config, struct error *error)
{
	const char *target = csv->folder.path;
	struct stat st;

	if (is_flat(csv) || stat(target, &st) || !S_ISFIFO(st.st_mode))
		return ledger_open(target, &csv->ledger, error) ?:
			       folder_undo(&csv->folder, csv->ledger, error);
	if (config->nr_options)
		return error_set(error, -EINVAL, "%s: \"%s\" is not for a pipe, and %s is one",
				 config->options[0].origin, config->options[0].key, target);
	csv->fifo = fifo_new(target);
	return ledger_open(NULL, &csv->ledger, error);
}

static int open_as(const struct store_ops *ops, const char *target,
		   const struct store_config *config, struct store **out, struct error *error)
{
	struct csv *csv = xzalloc(sizeof(*csv));
	int err;

	csv->store.ops = ops;
	csv->folder.path = xstrdup(target);
	/* Waiting for the disk once for each of thousands of files would take too long. */
	csv->folder.sync = !is_flat(csv);
	sheets_init(&csv->sheets);
	err = store_settings(config, options, &csv->folder, error) ?: attach(csv, config, error);
	if (err)
		csv_close(&csv->store);
	else
		*out = &csv->store;
	return err;
}

static int csv_open(const char *target, const struct store_config *config, struct store **out,
		    struct error *error)
{
	return open_as(&csv_store, target, config, out, error);
}

static int flat_open(const char *target, const struct store_config *config, struct store **out,
		     struct error *error)
{
	return open_as(&flat_store, target, config, out, error);
}

#define SHARED_OPS                                                                      \
	.check = csv_check, .cursors = csv_cursors, .begin = csv_begin, .put = csv_put, \
	.gap = csv_gap, .commit = csv_commit, .abort = csv_abort, .forget = csv_forget, \
	.close = csv_close

const struct store_ops csv_store = { .kind = "csv", .open = csv_open, SHARED_OPS };
const struct store_ops flat_store = { .kind = "flat", .open = flat_open, SHARED_OPS };
