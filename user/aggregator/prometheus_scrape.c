// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The format wants one metric of every node together, and a region has every metric of one node
 * together. So a scrape takes one set name at a time, copies its latest sample from each node, and
 * walks the copies once for each metric. The text itself is never held whole.
 */
#include "aggregator/prometheus_scrape.h"

#include <fnmatch.h>
#include <stdio.h>
#include <uthash.h>

#include "aggregator/prometheus_family.h"
#include "lib/clock.h"
#include "store/names.h"
#include "store/number.h"

#define NOT_SERVED (KMETRIC_RING_RETIRED | KMETRIC_RING_STALE | KMETRIC_RING_PRIVATE)
#define NO_METRIC  (~0U)

#define JOB_HEADER                                                                        \
	"# HELP kmetric_job The id of the node's job; 0 with no job, or more than one.\n" \
	"# TYPE kmetric_job gauge\n"

struct column {
	struct prom_family family;
	bool is_wanted;
	UT_hash_handle hh;
};

/* One of the schemas that a set name has. */
struct variant {
	struct variant_key {
		char set[KMETRIC_SET_SIZE];
		u64 schema_id;
	} key;
	struct schema *schema;
	struct column **columns; /* of each metric */
	u32 metric;		 /* that of the column being written, or NO_METRIC */
	u32 hint;		 /* where the next column's is likely to be */
	UT_hash_handle hh;
};

/* One set of one node. */
struct entry {
	char node[KMETRIC_NODE_SIZE];
	struct variant *variant;
	u32 ring;
	u64 incarnation;
	u64 tick_ns;
	u64 job_id;
};

/* A row of a copied sample. Its text is the labels, then the end of the line. */
struct line {
	struct variant *variant;
	size_t row;
	size_t text;
	u32 labels_size;
	u32 end_size;
};

struct scrape {
	const struct region *region;
	struct variant *variants;
	struct column *columns; /* those of a set name are together */
	struct entry *entries;	/* sorted by set name, then by node, the newest first */
	u32 nr_entries;

	/* The set name that is being written. */
	const char *set;
	struct buffer samples;
	struct buffer texts;
	struct line *lines;
	u32 nr_lines;
	u32 lines_capacity;

	struct column *column; /* NULL once only the jobs are left */
	u32 next;	       /* line, or entry for the jobs */
	bool is_described;
	bool wants_jobs;
};

static bool patterns_take(const struct string_list *patterns, const char *name)
{
	for (u32 i = 0; i < patterns->count; i++)
		if (!fnmatch(patterns->items[i], name, 0))
			return true;
	return !patterns->count;
}

static struct column *column_get(struct scrape *scrape, const char *set,
				 const struct kmetric_metric_desc *metric, u32 nth)
{
	struct column *column;
	struct prom_key key;

	memset(&key, 0, sizeof(key));
	name_copy(key.set, sizeof(key.set), set);
	name_copy(key.metric, sizeof(key.metric), metric->name);
	name_copy(key.unit, sizeof(key.unit), metric->unit);
	key.nth = nth;
	key.is_text = metric->type == KMETRIC_TEXT;
	key.is_counter = metric->kind == KMETRIC_COUNTER && !key.is_text;
	HASH_FIND(hh, scrape->columns, &key, sizeof(key), column);
	if (column)
		return column;
	column = xzalloc(sizeof(*column));
	memcpy(&column->family.key, &key, sizeof(key));
	prom_family_name(&column->family, false);
	HASH_ADD(hh, scrape->columns, family.key, sizeof(key), column);
	return column;
}

/* NULL if the ring has just gone. */
static struct variant *variant_get(struct scrape *scrape, const struct ring_view *view)
{
	struct variant_key key = { .schema_id = view->desc.schema_id };
	struct variant *variant;
	struct schema *schema;
	u32 *nths;

	name_copy(key.set, sizeof(key.set), view->desc.name);
	HASH_FIND(hh, scrape->variants, &key, sizeof(key), variant);
	if (variant || region_schema(scrape->region, view, &schema))
		return variant;
	variant = xzalloc(sizeof(*variant));
	variant->key = key;
	variant->schema = schema;
	variant->columns = xrealloc(NULL, schema->shape.nr_metrics, sizeof(struct column *));
	nths = names_count_repeats(schema->metrics[0].name, sizeof(schema->metrics[0]),
				   KMETRIC_METRIC_SIZE, schema->shape.nr_metrics);
	for (u32 m = 0; m < schema->shape.nr_metrics; m++)
		variant->columns[m] = column_get(scrape, key.set, &schema->metrics[m], nths[m]);
	free(nths);
	HASH_ADD(hh, scrape->variants, key, sizeof(key), variant);
	return variant;
}

static bool view_is_served(const struct scrape *scrape, u32 ring, struct ring_view *view)
{
	return !region_view(scrape->region, ring, view) && !(view->desc.flags & NOT_SERVED);
}

/* Copies the latest sample to the end of scrape->samples, which does not grow by it. */
static const struct kmetric_sample *sample_peek(struct scrape *scrape, const struct ring_view *view)
{
	struct kmetric_sample *sample = (void *)buffer_room(&scrape->samples, view->desc.slot_size);

	return ring_view_copy_latest(view, sample) ? NULL : sample;
}

/* Sets that are not chosen get their columns too, so that no name depends on the choice. */
static void scrape_list(struct scrape *scrape, const struct scrape_choice *choice)
{
	u32 nr_rings = region_nr_rings(scrape->region), capacity = 0;

	for (u32 ring = 0; ring < nr_rings; ring++) {
		const struct kmetric_sample *sample;
		struct variant *variant;
		struct ring_view view;
		struct entry *entry;

		if (!view_is_served(scrape, ring, &view))
			continue;
		variant = variant_get(scrape, &view);
		if (!variant || !patterns_take(&choice->sets, view.desc.name) ||
		    (choice->nodes && !hostlist_contains(choice->nodes, view.desc.node)))
			continue;
		sample = sample_peek(scrape, &view);
		if (!sample)
			continue;
		scrape->entries = xgrow(scrape->entries, &capacity, scrape->nr_entries + 1,
					sizeof(*entry));
		entry = &scrape->entries[scrape->nr_entries++];
		*entry = (struct entry){ .variant = variant,
					 .ring = ring,
					 .incarnation = view.desc.incarnation,
					 .tick_ns = sample->tick_ns,
					 .job_id = sample->job_id };
		name_copy(entry->node, sizeof(entry->node), view.desc.node);
	}
}

static int entry_by_node(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return strcmp(a->node, b->node) ?: (a->tick_ns < b->tick_ns) - (a->tick_ns > b->tick_ns);
}

static int entry_by_set(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return strcmp(a->variant->key.set, b->variant->key.set) ?: entry_by_node(a, b);
}

static void entries_sort(struct scrape *scrape, int (*compare)(const void *, const void *))
{
	if (scrape->nr_entries)
		qsort(scrape->entries, scrape->nr_entries, sizeof(*scrape->entries), compare);
}

static int column_by_name(const struct column *a, const struct column *b)
{
	return strcmp(a->family.name, b->family.name);
}

static int column_by_set(const struct column *a, const struct column *b)
{
	return strcmp(a->family.key.set, b->family.key.set);
}

/* None of the metrics that want one name gets it, so that it never means now this and now that. */
static void columns_arrange(struct scrape *scrape, const struct scrape_choice *choice)
{
	bool matches_last = false;

	HASH_SORT(scrape->columns, column_by_name);
	for (struct column *column = scrape->columns; column; column = column->hh.next) {
		bool matches_next = column->hh.next && !column_by_name(column, column->hh.next);

		if (matches_last || matches_next)
			prom_family_name(&column->family, true);
		matches_last = matches_next;
		column->is_wanted = patterns_take(&choice->metrics, column->family.key.metric);
	}
	HASH_SORT(scrape->columns, column_by_set);
}

static void add_line_end(struct buffer *out, u64 tick_ns)
{
	char *p = buffer_room(out, NUMBER_ROOM + 2);

	*p++ = ' ';
	p = number_u64(p, tick_ns / NSEC_PER_MSEC);
	*p++ = '\n';
	buffer_end(out, p);
}

static void lines_add(struct scrape *scrape, const struct entry *entry,
		      const struct kmetric_sample *sample)
{
	const struct row_shape *shape = &entry->variant->schema->shape;
	u32 *nths = names_count_repeats(sample_row(shape, sample, 0), shape->size,
					shape->label_size, sample->nr_rows);
	struct buffer *texts = &scrape->texts;

	scrape->lines = xgrow(scrape->lines, &scrape->lines_capacity,
			      scrape->nr_lines + sample->nr_rows + 1, sizeof(*scrape->lines));
	for (u32 i = 0; i < sample->nr_rows; i++) {
		struct line *line = &scrape->lines[scrape->nr_lines++];
		const char *row = sample_row(shape, sample, i);
		char nth[NUMBER_ROOM];

		line->variant = entry->variant;
		line->row = row - scrape->samples.data;
		line->text = texts->size;
		prom_add_label(texts, "{node", entry->node, sizeof(entry->node));
		if (shape->label_size)
			prom_add_label(texts, ",row", row, shape->label_size);
		if (nths[i])
			prom_add_label(texts, ",nth", nth, number_u64(nth, nths[i] + 1) - nth);
		line->labels_size = texts->size - line->text;
		add_line_end(texts, sample->tick_ns);
		line->end_size = texts->size - line->text - line->labels_size;
	}
	free(nths);
}

static void set_load(struct scrape *scrape, const char *set)
{
	const char *last_node = "";

	scrape->set = set;
	scrape->samples.size = scrape->texts.size = scrape->nr_lines = 0;
	for (u32 i = 0; i < scrape->nr_entries; i++) {
		const struct entry *entry = &scrape->entries[i];
		const struct kmetric_sample *sample;
		struct ring_view view;

		if (strcmp(entry->variant->key.set, set) || !strcmp(entry->node, last_node) ||
		    !view_is_served(scrape, entry->ring, &view) ||
		    view.desc.incarnation != entry->incarnation ||
		    strcmp(view.desc.node, entry->node) || strcmp(view.desc.name, set) ||
		    !schema_matches(entry->variant->schema, &view.desc))
			continue;
		sample = sample_peek(scrape, &view);
		if (!sample)
			continue;
		scrape->samples.size += sample->size;
		lines_add(scrape, entry, sample);
		last_node = entry->node;
	}
}

static void variant_aim(struct variant *variant, const struct column *column)
{
	u32 nr_metrics = variant->schema->shape.nr_metrics;

	variant->metric = NO_METRIC;
	for (u32 i = 0; i < nr_metrics && variant->metric == NO_METRIC; i++)
		if (variant->columns[(variant->hint + i) % nr_metrics] == column)
			variant->metric = variant->hint = (variant->hint + i) % nr_metrics;
}

/* Goes on with the first column from @column on that is wanted, or else with the jobs. */
static void column_start(struct scrape *scrape, struct column *column)
{
	while (column && !column->is_wanted)
		column = column->hh.next;
	scrape->column = column;
	scrape->next = 0;
	scrape->is_described = false;
	if (!column) {
		entries_sort(scrape, entry_by_node);
		return;
	}
	if (strcmp(scrape->set, column->family.key.set))
		set_load(scrape, column->family.key.set);
	for (struct variant *variant = scrape->variants; variant; variant = variant->hh.next)
		if (!strcmp(variant->key.set, scrape->set))
			variant_aim(variant, column);
}

struct scrape *scrape_new(const struct region *region, const struct scrape_choice *choice)
{
	struct scrape *scrape = xzalloc(sizeof(*scrape));

	scrape->region = region;
	scrape->set = "";
	scrape->wants_jobs = patterns_take(&choice->metrics, "job");
	scrape_list(scrape, choice);
	entries_sort(scrape, entry_by_set);
	columns_arrange(scrape, choice);
	column_start(scrape, scrape->columns);
	return scrape;
}

static void write_column(struct scrape *scrape, struct buffer *out, size_t enough)
{
	const struct prom_family *family = &scrape->column->family;
	size_t name_size = strlen(family->name);

	for (; scrape->next < scrape->nr_lines && out->size < enough; scrape->next++) {
		const struct line *line = &scrape->lines[scrape->next];
		const struct schema *schema = line->variant->schema;
		const char *row = scrape->samples.data + line->row;
		const char *text = scrape->texts.data + line->text;
		u32 m = line->variant->metric;
		char *p;

		if (m == NO_METRIC || row_is_missing(&schema->shape, row, m))
			continue;
		if (!scrape->is_described)
			prom_family_describe(family, out);
		scrape->is_described = true;
		p = buffer_room(out, name_size + line->labels_size + 2 + NUMBER_ROOM);
		p = mempcpy(mempcpy(p, family->name, name_size), text, line->labels_size);
		if (family->key.is_text) {
			buffer_end(out, p);
			prom_add_label(out, ",value", row_text(&schema->shape, row, m),
				       KMETRIC_TEXT_SIZE);
			buffer_add_text(out, "} 1");
		} else {
			buffer_end(out, prom_family_value(family, mempcpy(p, "} ", 2),
							  schema->metrics[m].type,
							  row_numbers(&schema->shape, row)[m]));
		}
		buffer_add(out, text + line->labels_size, line->end_size);
	}
}

static void write_jobs(struct scrape *scrape, struct buffer *out, size_t enough)
{
	for (; scrape->next < scrape->nr_entries && out->size < enough; scrape->next++) {
		const struct entry *entry = &scrape->entries[scrape->next];

		if ((scrape->next && !strcmp(entry->node, entry[-1].node)) ||
		    entry->job_id == KMETRIC_JOB_UNKNOWN)
			continue;
		if (!scrape->is_described)
			buffer_add_text(out, JOB_HEADER);
		scrape->is_described = true;
		prom_add_label(out, "kmetric_job{node", entry->node, sizeof(entry->node));
		buffer_add_text(out, "} ");
		buffer_end(out, number_u64(buffer_room(out, NUMBER_ROOM), entry->job_id));
		add_line_end(out, entry->tick_ns);
	}
}

bool scrape_next(struct scrape *scrape, struct buffer *out, size_t enough)
{
	while (scrape->column && out->size < enough) {
		write_column(scrape, out, enough);
		if (scrape->next == scrape->nr_lines)
			column_start(scrape, scrape->column->hh.next);
	}
	if (!scrape->column && scrape->wants_jobs)
		write_jobs(scrape, out, enough);
	return out->size >= enough;
}

void scrape_free(struct scrape *scrape)
{
	struct variant *variant = scrape->variants;
	struct column *column = scrape->columns;

	HASH_CLEAR(hh, scrape->variants);
	for (struct variant *next; variant; variant = next) {
		next = variant->hh.next;
		schema_put(variant->schema);
		free((void *)variant->columns);
		free(variant);
	}
	HASH_CLEAR(hh, scrape->columns);
	for (struct column *next; column; column = next) {
		next = column->hh.next;
		free(column);
	}
	buffer_free(&scrape->samples);
	buffer_free(&scrape->texts);
	free(scrape->lines);
	free(scrape->entries);
	free(scrape);
}
