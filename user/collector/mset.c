// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/mset.h"

#include <stdio.h>
#include <uthash.h>

#include "lib/xalloc.h"

#define LABEL_HASH_LENGTH 7

struct mset_name {
	UT_hash_handle hh;
	u32 index;
	char name[];
};

static size_t mset_texts_size(const struct mset *set)
{
	return (size_t)set->nr_texts * KMETRIC_TEXT_SIZE;
}

static char *mset_row_at(const struct mset *set, u32 row)
{
	return set->rows + (size_t)row * set->row_size;
}

/* The texts and the label. */
static char *row_tail(const char *row, u32 width)
{
	return (char *)row + width * (sizeof(u64) + 1);
}

/* With no row yet this is the first one's room, so that a stray value harms nothing. */
static void mset_aim(struct mset *set)
{
	set->values = (u64 *)mset_row_at(set, set->nr_rows ? set->nr_rows - 1 : 0);
	set->present = (u8 *)(set->values + set->width);
}

static void mset_widen(struct mset *set, u32 width)
{
	size_t tail_size = mset_texts_size(set) + set->label_size;
	u32 row_size = width * (sizeof(u64) + 1) + tail_size;
	char *rows = xzalloc((size_t)MAX(set->nr_rows, 1) * row_size);

	for (u32 i = 0; i < set->nr_rows; i++) {
		const char *from = mset_row_at(set, i);
		char *to = rows + (size_t)i * row_size;

		memcpy(to, from, set->width * sizeof(u64));
		memcpy(to + width * sizeof(u64), from + set->width * sizeof(u64), set->width);
		memcpy(row_tail(to, width), row_tail(from, set->width), tail_size);
	}
	free(set->rows);
	set->rows = rows;
	set->rows_size = (size_t)MAX(set->nr_rows, 1) * row_size;
	set->width = width;
	set->row_size = row_size;
	set->metrics = xrealloc(set->metrics, width + set->nr_texts, sizeof(*set->metrics));
	mset_aim(set);
}

int mset_init(struct mset *set, const char *name, const struct mset_spec *spec)
{
	int nr_texts = 0;

	*set = (struct mset){ .flags = spec->flags, .label_size = spec->label_size };
	if (spec->nr_metrics)
		nr_texts = metrics_check(spec->metrics, spec->nr_metrics, spec->label_size);
	if (nr_texts < 0 || !name[0] || name_copy(set->name, sizeof(set->name), name) ||
	    spec->label_size % 8 || spec->label_size > KMETRIC_MAX_LABEL_SIZE)
		return -EINVAL;
	set->nr_texts = nr_texts;
	set->nr_numbers = spec->nr_metrics - nr_texts;
	set->first_text = set->nr_numbers;
	mset_widen(set, set->nr_numbers / 8 * 8 + 8);
	if (spec->nr_metrics)
		memcpy(set->metrics, spec->metrics, spec->nr_metrics * sizeof(*set->metrics));
	return 0;
}

void mset_destroy(struct mset *set)
{
	struct mset_name *entry = set->names;

	HASH_CLEAR(hh, set->names);
	while (entry) {
		struct mset_name *next = entry->hh.next;

		free(entry);
		entry = next;
	}
	free(set->trail);
	free(set->metrics);
	free(set->rows);
}

static void mset_start_row(struct mset *set)
{
	size_t size = (size_t)(set->nr_rows + 1) * set->row_size;

	if (size > 2 * (size_t)KMETRIC_MAX_SAMPLE_SIZE) {
		set->overflowed = true;
		return;
	}
	if (size > set->rows_size) {
		set->rows_size = size + size / 2;
		set->rows = xrealloc(set->rows, set->rows_size, 1);
	}
	set->nr_rows++;
	set->trail_at = 0;
	mset_aim(set);
	memset(set->values, 0, set->row_size);
}

void mset_begin(struct mset *set)
{
	set->begun = true;
	set->overflowed = false;
	set->nr_rows = 0;
	mset_aim(set);
	if (!set->label_size)
		mset_start_row(set);
}

void mset_row(struct mset *set, const char *label, size_t length)
{
	char *field;

	if (!set->label_size)
		return;
	mset_start_row(set);
	field = row_tail((char *)set->values, set->width) + mset_texts_size(set);
	memcpy(field, label, MIN(length, set->label_size));
	if (length > set->label_size) {
		char hash[LABEL_HASH_LENGTH + 1];

		snprintf(hash, sizeof(hash), "~%06x", XXH32(label, length, 0) & 0xffffff);
		memcpy(field + set->label_size - LABEL_HASH_LENGTH, hash, LABEL_HASH_LENGTH);
	}
}

void mset_put(struct mset *set, u32 metric, u64 value)
{
	mset_store(set, metric, value);
}

void mset_put_f64(struct mset *set, u32 metric, double value)
{
	u64 bits;

	memcpy(&bits, &value, sizeof(bits));
	mset_put(set, metric, bits);
}

/* A text is missing while it is empty. */
void mset_put_text(struct mset *set, u32 metric, const char *text, size_t length)
{
	size_t index = metric - set->first_text;
	char *field;

	if (index >= set->nr_texts)
		return;
	field = row_tail((char *)set->values, set->width) + index * KMETRIC_TEXT_SIZE;
	memset(field, 0, KMETRIC_TEXT_SIZE);
	memcpy(field, text, MIN(length, KMETRIC_TEXT_SIZE));
}

/* Sets whose samplers never look a name up pay for no table. */
static struct mset_name *mset_look_up(struct mset *set, const char *name, size_t length)
{
	struct mset_name *entry;

	for (u32 i = HASH_COUNT(set->names); i < set->nr_numbers; i++) {
		size_t size = strlen(set->metrics[i].name);

		entry = xzalloc(sizeof(*entry) + size);
		entry->index = i;
		memcpy(entry->name, set->metrics[i].name, size);
		HASH_ADD_KEYPTR(hh, set->names, entry->name, size, entry);
	}
	HASH_FIND(hh, set->names, name, length, entry);
	return entry;
}

/* It ends the trail. A source that repeats its names without end gets no longer one. */
static void mset_extend_trail(struct mset *set, u32 index, const char *name, size_t length)
{
	struct mset_step *step;

	if (set->trail_at > set->nr_numbers * (sizeof(*step) + KMETRIC_METRIC_SIZE))
		return;
	set->trail_size = set->trail_at + sizeof(*step) + length;
	set->trail = xgrow(set->trail, &set->trail_capacity, set->trail_size, 1);
	step = (void *)(set->trail + set->trail_at);
	step->index = index;
	step->length = length;
	memcpy(step->name, name, length);
	set->trail_at = set->trail_size;
}

int mset_find(struct mset *set, const char *name, size_t length)
{
	const struct mset_step *step = mset_expected(set);
	const struct mset_name *entry;

	if (step && step->length == length && !memcmp(step->name, name, length))
		return mset_follow(set, step);
	entry = length < KMETRIC_METRIC_SIZE ? mset_look_up(set, name, length) : NULL;
	if (!entry)
		return -ENOENT;
	mset_extend_trail(set, entry->index, name, length);
	return entry->index;
}

int mset_add(struct mset *set, const struct kmetric_metric_desc *metric)
{
	struct kmetric_metric_desc *place;
	int index;

	if (metrics_check(metric, 1, 0))
		return -EINVAL;
	index = mset_find(set, metric->name, strlen(metric->name));
	if (index >= 0)
		return index;
	if (set->nr_numbers + set->nr_texts == KMETRIC_MAX_METRICS)
		return -E2BIG;
	if (set->nr_numbers == set->width) {
		if ((size_t)set->nr_rows * set->row_size > KMETRIC_MAX_SAMPLE_SIZE)
			return -E2BIG;
		mset_widen(set, set->width + set->width / 32 * 8 + 8);
	}
	place = &set->metrics[set->nr_numbers];
	memmove(place + 1, place, set->nr_texts * sizeof(*place));
	*place = *metric;
	set->version++;
	mset_extend_trail(set, set->nr_numbers, metric->name, strlen(metric->name));
	return set->nr_numbers++;
}

/* Turns eight bytes of 0 or 1 into eight bits. */
static u8 pack_flags(const u8 *flags)
{
	u64 word;

	memcpy(&word, flags, sizeof(word));
	return word * 0x0102040810204080ULL >> 56;
}

void mset_copy_rows(const struct mset *set, struct kmetric_sample *sample)
{
	struct row_shape shape = mset_shape(set);
	size_t texts_size = mset_texts_size(set);

	for (u32 i = 0; i < set->nr_rows; i++) {
		const char *from = mset_row_at(set, i);
		const u8 *present = (const u8 *)from + set->width * sizeof(u64);
		const char *texts = row_tail(from, set->width);
		char *to = sample_row(&shape, sample, i);
		u8 *missing = (u8 *)row_missing_bits(&shape, to);

		memcpy(to, texts + texts_size, set->label_size);
		memcpy(row_numbers(&shape, to), from, set->nr_numbers * sizeof(u64));
		memcpy(row_text(&shape, to, set->nr_numbers), texts, texts_size);
		row_mark_all(&shape, to, true);
		for (u32 m = 0; m < set->nr_numbers; m += 8)
			missing[m / 8] = ~pack_flags(present + m);
		for (u32 t = 0; t < set->nr_texts; t++)
			if (texts[(size_t)t * KMETRIC_TEXT_SIZE])
				row_mark_present(&shape, to, set->nr_numbers + t);
	}
}
