// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libkmetric: reading one value. */
#include "lib/reader/api.h"

#include <search.h>

struct metric_name {
	char name[KMETRIC_METRIC_SIZE];
	u64 label[KMETRIC_MAX_LABEL_SIZE / sizeof(u64)]; /* padded, as in a row */
};

/* Where the value was last found. All of it is under km->sequence. */
struct place {
	struct trust trust;
	const struct kmetric_mark *mark;
	const char *slots;
	u64 stamp;
	u32 nr_slots, slot_size;
	u32 row, label_words;
	/* From the start of a slot. */
	u32 label_offset, missing_offset, number_offset;
	u8 missing_bit;
	u8 type;
};

struct kmetric_metric {
	struct metric_name id;
	struct kmetric_set *set;
	struct kmetric *km;
	struct place place;
};

static void remember(struct kmetric_metric *metric, const struct reading *reading, u32 row,
		     u32 column, struct trust trust)
{
	const struct ring_view *view = &reading->view;
	u32 row_offset = sample_size(&view->shape, row);
	struct place *place = &metric->place;

	if (column >= view->shape.nr_numbers)
		trust.epoch = 0;
	if (!trust.epoch && !place->trust.epoch)
		return;
	api_begin_change(metric->km);
	env_store(place->trust.epoch, trust.epoch);
	if (trust.epoch) {
		env_store(place->trust.header, trust.header);
		env_store(place->trust.max_age, trust.max_age);
		env_store(place->trust.owner_vouches, trust.owner_vouches);
		env_store(place->mark, view->mark);
		env_store(place->slots, view->slots);
		env_store(place->stamp, view->desc.stamp);
		env_store(place->nr_slots, view->desc.nr_slots);
		env_store(place->slot_size, view->desc.slot_size);
		env_store(place->row, row);
		env_store(place->label_words, view->shape.label_size / 8);
		env_store(place->label_offset, row_offset);
		env_store(place->missing_offset,
			  row_offset + view->shape.label_size + column / 64 * 8);
		env_store(place->number_offset,
			  row_offset + view->shape.numbers_offset + column * 8);
		env_store(place->missing_bit, column % 64);
		env_store(place->type, reading->schema->metrics[column].type);
	}
	api_end_change(metric->km);
}

/* @text is where a text value is copied to. */
static int read_slowly(struct kmetric_metric *metric, struct value *value, char *text)
{
	struct kmetric *km = metric->km;
	struct reading *reading = &km->scratch;
	int result, row = -1, column = -1;

	pthread_mutex_lock(&km->lock);
	result = api_read(metric->set, 0, reading);
	if (result >= 0) {
		row = reading_find_row(reading, (const char *)metric->id.label,
				       sizeof(metric->id.label), metric->place.row);
		column = reading_find_metric(reading, metric->id.name, 0);
		if (row < 0 || column < 0)
			result = -ENODATA;
	}
	remember(metric, reading, row, column, api_trust(km, reading, result));
	if (result >= 0 && api_value(reading, row, column, value))
		result = -ENODATA;
	if (result >= 0 && text && value->text)
		value->text = memcpy(text, value->text, KMETRIC_TEXT_SIZE);
	pthread_mutex_unlock(&km->lock);
	return result;
}

static inline u64 word_at(const struct kmetric_sample *slot, u32 offset)
{
	return env_load(*(const u64 *)((const char *)slot + offset));
}

/* Returns 0, -ENODATA, or -EAGAIN for the slow path to decide. */
static inline __attribute__((always_inline)) int read_quickly(const struct kmetric_metric *metric,
							      struct value *value)
{
	const struct place *place = &metric->place;
	const struct kmetric *km = metric->km;
	u64 sequence = api_sequence(km), head, wall_ns, missing, mismatch;
	u32 label_words = env_load(place->label_words),
	    label_offset = env_load(place->label_offset);
	u32 missing_offset = env_load(place->missing_offset);
	u32 number_offset = env_load(place->number_offset);
	const struct kmetric_sample *slot;
	struct ring_view view; /* only what the helpers below use */

	view.mark = env_load(place->mark);
	view.slots = env_load(place->slots);
	view.desc.stamp = env_load(place->stamp);
	view.desc.nr_slots = env_load(place->nr_slots);
	view.desc.slot_size = env_load(place->slot_size);
	/* Only a place that was copied whole can be followed. */
	if (env_load(place->trust.epoch) != env_load(km->epoch) || !api_is_unchanged(km, sequence))
		return -EAGAIN;
	head = ring_view_head(&view);
	slot = ring_view_slot(&view, head);
	if (!slot)
		return -EAGAIN;
	mismatch = env_load(place->row) >= env_load(slot->nr_rows);
	for (u32 i = 0; i < label_words; i++)
		mismatch |= word_at(slot, label_offset + 8 * i) ^ metric->id.label[i];
	missing = word_at(slot, missing_offset) >> env_load(place->missing_bit) & 1;
	value->bits = word_at(slot, number_offset);
	value->type = env_load(place->type);
	wall_ns = env_load(slot->wall_ns);
	if (mismatch || !ring_view_holds(&view, slot, head) ||
	    !api_is_fresh(km, &place->trust, wall_ns) || !api_is_unchanged(km, sequence))
		return -EAGAIN;
	return missing ? -ENODATA : 0;
}

static inline __attribute__((always_inline)) int read_number(struct kmetric_metric *metric,
							     struct value *value)
{
	int result = read_quickly(metric, value);

	return result == -EAGAIN ? read_slowly(metric, value, NULL) : result;
}

int kmetric_get_u64(struct kmetric_metric *metric, uint64_t *out)
{
	struct value value = { 0 };

	return api_integer(read_number(metric, &value), &value, KMETRIC_U64, out);
}

int kmetric_get_s64(struct kmetric_metric *metric, int64_t *out)
{
	struct value value = { 0 };

	return api_integer(read_number(metric, &value), &value, KMETRIC_S64, out);
}

int kmetric_get_double(struct kmetric_metric *metric, double *out)
{
	struct value value = { 0 };

	return api_double(read_number(metric, &value), &value, out);
}

int kmetric_get_text(struct kmetric_metric *metric, char *text, size_t size)
{
	char copy[KMETRIC_TEXT_SIZE];
	struct value value = { 0 };

	return api_text(read_slowly(metric, &value, copy), &value, text, size);
}

/* A set that has no sample yet has its metrics, but not yet its rows. */
static int identify(struct kmetric_set *set, const char *instance, const char *name,
		    struct metric_name *id)
{
	struct reading *reading = &set->km->scratch;
	int result = api_read(set, 0, reading);
	const char *label = instance;

	if (result < 0 && result != -ENODATA)
		return error_set(&api_error, result, "cannot read set %s: %s", set->id.name,
				 result == -ENOENT ? "it has gone" : strerror(-result));
	if (reading_find_metric(reading, name, 0) < 0)
		return error_set(&api_error, -ENOENT, "set %s has no metric '%s'", set->id.name,
				 name);
	if (!label)
		label = reading->view.shape.label_size ? set->id.name : "";
	if (strlen(label) > reading->view.shape.label_size ||
	    (result >= 0 && reading_find_row(reading, label, strlen(label), 0) < 0))
		return error_set(&api_error, -ENOENT, "set %s has no instance '%s'%s", set->id.name,
				 label, instance ? "" : ": use kmetric_get_instance_metric()");
	*id = (struct metric_name){ 0 };
	name_copy(id->name, sizeof(id->name), name);
	memcpy(id->label, label, strlen(label));
	return 0;
}

static int compare_metrics(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct metric_name));
}

int kmetric_get_instance_metric(struct kmetric_set *set, const char *instance, const char *name,
				struct kmetric_metric **out)
{
	struct kmetric_metric wanted = { .set = set, .km = set->km };
	int err;

	pthread_mutex_lock(&set->km->lock);
	err = identify(set, instance, name, &wanted.id);
	*out = err ? NULL : api_intern(&set->metrics, &wanted, sizeof(wanted), compare_metrics);
	pthread_mutex_unlock(&set->km->lock);
	return err || *out ? err : -ENOMEM;
}

int kmetric_get_metric(struct kmetric_set *set, const char *name, struct kmetric_metric **out)
{
	return kmetric_get_instance_metric(set, NULL, name, out);
}
