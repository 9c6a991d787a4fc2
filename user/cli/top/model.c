// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/top/model.h"

#include <math.h>

#include "lib/xalloc.h"

#define FAVOURITE_SET "cpu"
/* More than a screen has. There may be millions, and the rest are sorted only if someone looks. */
#define FIRST_LINES 256U

static void drop_unseen(struct model *model)
{
	struct track *track = model->tracks, *next;

	HASH_CLEAR(hh, model->tracks);
	for (; track; track = next) {
		next = track->hh.next;
		if (track->round == model->round) {
			HASH_ADD(hh, model->tracks, key, sizeof(track->key), track);
		} else {
			reading_free(&track->now);
			reading_free(&track->before);
			free(track);
		}
	}
}

static void forget_set(struct model *model)
{
	model->round++;
	drop_unseen(model);
	model->nr_lines = model->nr_columns = model->nr_schemas = 0;
}

static void add_columns(struct model *model, const struct schema *schema)
{
	u32 known = model->nr_columns;

	for (u32 i = 0; i < model->nr_schemas; i++)
		if (model->schema_ids[i] == schema->id)
			return;
	model->schema_ids = xgrow(model->schema_ids, &model->schemas_capacity,
				  model->nr_schemas + 1, sizeof(*model->schema_ids));
	model->schema_ids[model->nr_schemas++] = schema->id;
	model->columns = xgrow(model->columns, &model->columns_capacity,
			       known + schema->shape.nr_numbers, sizeof(*model->columns));
	for (u32 metric = 0; metric < schema->shape.nr_numbers; metric++) {
		u32 i = 0;

		while (i < known && strcmp(model->columns[(metric + i) % known].name,
					   schema->metrics[metric].name))
			i++;
		if (i == known)
			model->columns[model->nr_columns++] = schema->metrics[metric];
	}
}

static void swap(struct reading *a, struct reading *b)
{
	struct reading held = *a;

	*a = *b;
	*b = held;
}

static struct track *follow(struct model *model, const struct catalog_set *set)
{
	struct source *source = &model->selection->source;
	struct reading *fresh = &model->spare;
	struct track_key key;
	struct track *track;

	if (source_read(source, set, 0, fresh))
		return NULL;
	memcpy(key.incarnation, &fresh->view.desc.incarnation, sizeof(key.incarnation));
	memcpy(key.node, fresh->view.desc.node, sizeof(key.node));
	HASH_FIND(hh, model->tracks, &key, sizeof(key), track);
	if (!track) {
		track = xzalloc(sizeof(*track));
		track->key = key;
		HASH_ADD(hh, model->tracks, key, sizeof(key), track);
		/* With a history, even the first screen has rates. */
		track->has_before = !source_read(source, set, 1, &track->before);
	} else if (track->round == model->round) {
		return NULL;
	} else if (track->now.sample->generation != fresh->sample->generation) {
		swap(&track->before, &track->now);
		track->has_before = true;
	}
	swap(&track->now, fresh);
	track->round = model->round;
	return track;
}

static void add_lines(struct model *model, const struct track *track)
{
	u32 nr_rows = track->now.sample->nr_rows;

	add_columns(model, track->now.schema);
	model->nr_stale += track->now.is_stale;
	model->lines = xgrow(model->lines, &model->lines_capacity, model->nr_lines + nr_rows,
			     sizeof(*model->lines));
	for (u32 row = 0; row < nr_rows; row++, model->nr_lines++)
		model->lines[model->nr_lines] = (struct line){ track, row, model->nr_lines, 0 };
}

static void list_set_names(struct model *model)
{
	const struct catalog *catalog = &model->selection->source.catalog;
	struct string_list *names = &model->set_names;

	string_list_free(names);
	for (u32 i = 0; i < catalog->nr_sets; i++) {
		const struct kmetric_ring_desc *desc = catalog_desc(&catalog->sets[i]);

		if (!string_list_has(names, desc->name) && selection_has(model->selection, desc))
			string_list_add(names, desc->name);
	}
	hostlist_sort((const char **)names->items, names->count);
	if (!*model->set && names->count)
		strncpy(model->set,
			string_list_has(names, FAVOURITE_SET) ? FAVOURITE_SET : names->items[0],
			sizeof(model->set) - 1);
}

void model_update(struct model *model)
{
	struct source *source = &model->selection->source;

	if (!source_refresh(source, &model->problem))
		model->problem.text[0] = '\0';
	if (source_update(source))
		error_format(&model->problem, "out of memory");
	list_set_names(model);
	model->round++;
	model->nr_lines = model->nr_stale = 0;
	for (u32 i = 0; i < source->catalog.nr_sets; i++) {
		const struct catalog_set *set = &source->catalog.sets[i];
		const struct kmetric_ring_desc *desc = catalog_desc(set);
		const struct track *track;

		if (!strcmp(desc->name, model->set) && selection_has(model->selection, desc) &&
		    (track = follow(model, set)))
			add_lines(model, track);
	}
	drop_unseen(model);
	model_sort(model);
}

double line_rate(const struct line *line, u32 metric)
{
	const struct track *track = line->track;
	double rate;

	if (!track->has_before || track->now.is_stale ||
	    reading_rate(&track->now, &track->before, line->row, metric, &rate))
		return NAN;
	return rate;
}

double model_cell(const struct model *model, const struct line *line, u32 column)
{
	const struct reading *now = &line->track->now;
	int metric = reading_find_metric(now, model->columns[column].name, column);
	double value;

	if (metric < 0)
		return NAN;
	if (model->columns[column].kind == KMETRIC_COUNTER && !model->totals)
		return line_rate(line, metric);
	return reading_number(now, line->row, metric, &value) ? value : NAN;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	int order = !!isnan(a->key) - !!isnan(b->key);

	if (!order)
		order = (a->key > b->key) - (a->key < b->key);
	return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* Gathers the lines that may be among the first behind those that are so far. */
static void sort_first(struct line *lines, u32 count)
{
	u32 end = MIN(count, 2 * FIRST_LINES);

	for (u32 i = end; i < count; i++) {
		struct line line = lines[i];

		if (end == 2 * FIRST_LINES) {
			qsort(lines, end, sizeof(*lines), compare_lines);
			end = FIRST_LINES;
		}
		if (compare_lines(&line, &lines[FIRST_LINES - 1]) < 0) {
			lines[i] = lines[end];
			lines[end++] = line;
		}
	}
	if (end)
		qsort(lines, end, sizeof(*lines), compare_lines);
}

void model_reach(struct model *model, u32 count)
{
	if (MIN(count, model->nr_lines) <= model->nr_sorted)
		return;
	qsort(model->lines, model->nr_lines, sizeof(*model->lines), compare_lines);
	model->nr_sorted = model->nr_lines;
}

void model_sort(struct model *model)
{
	bool by_name = (u32)model->sort_column >= model->nr_columns;

	for (u32 i = 0; i < model->nr_lines; i++) {
		struct line *line = &model->lines[i];

		line->key = by_name ? line->position : -model_cell(model, line, model->sort_column);
		if (model->reverse)
			line->key = -line->key;
	}
	sort_first(model->lines, model->nr_lines);
	model->nr_sorted = FIRST_LINES;
}

void model_switch(struct model *model, int step)
{
	const struct string_list *names = &model->set_names;
	u32 at = 0;

	if (!names->count)
		return;
	while (at < names->count - 1 && strcmp(names->items[at], model->set))
		at++;
	name_copy(model->set, sizeof(model->set),
		  names->items[(at + names->count + step) % names->count]);
	model->sort_column = 0;
	forget_set(model);
	model_update(model);
}

int model_find_column(const struct model *model, const char *name)
{
	int partial = -1;

	for (u32 i = 0; i < model->nr_columns; i++) {
		if (!strcmp(model->columns[i].name, name))
			return i;
		if (partial < 0 && strcasestr(model->columns[i].name, name))
			partial = i;
	}
	return partial;
}

void model_free(struct model *model)
{
	forget_set(model);
	reading_free(&model->spare);
	string_list_free(&model->set_names);
	free(model->columns);
	free(model->schema_ids);
	free(model->lines);
}
