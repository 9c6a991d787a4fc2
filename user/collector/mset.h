/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A set's next sample, gathered in private memory by its sampler. */
#ifndef KMETRIC_COLLECTOR_MSET_H
#define KMETRIC_COLLECTOR_MSET_H

#include "collector/sampler.h"

struct mset_name;

struct mset_step {
	u16 index;
	u8 length;
	char name[];
} __attribute__((packed));

struct mset {
	char name[KMETRIC_SET_SIZE];
	u32 flags;
	u32 label_size;

	struct kmetric_metric_desc *metrics; /* the numbers, then the texts */
	u32 nr_numbers;
	u32 nr_texts;
	u32 first_text; /* as the sampler counts, which added numbers do not change */
	u32 version;	/* of the list of metrics */
	struct mset_name *names;
	/* The mset_steps of the last row: names are mostly asked for in the same order again. */
	char *trail;
	u32 trail_size;
	u32 trail_capacity;
	u32 trail_at;

	/* A row is: values[width], present[width] (a byte each), the texts, the label. */
	char *rows;
	size_t rows_size;
	u32 width;
	u32 row_size;
	u32 nr_rows;
	u64 *values; /* of the newest row */
	u8 *present;
	bool begun;
	bool overflowed; /* it had more rows than a sample can hold */
};

/* Returns -EINVAL for a bad name or spec. */
int mset_init(struct mset *set, const char *name, const struct mset_spec *spec);
void mset_destroy(struct mset *set);

static inline struct row_shape mset_shape(const struct mset *set)
{
	return row_shape_of(set->nr_numbers + set->nr_texts, set->nr_texts, set->label_size);
}

/* mset_put(), with no call. */
static inline void mset_store(struct mset *set, u32 metric, u64 value)
{
	if (metric < set->nr_numbers) {
		set->values[metric] = value;
		set->present[metric] = 1;
	}
}

/* The name that mset_find() is likely to be asked for next, or NULL. */
static inline const struct mset_step *mset_expected(const struct mset *set)
{
	return set->trail_at < set->trail_size ? (const void *)(set->trail + set->trail_at) : NULL;
}

/* mset_find(), for a name that has proved to be the expected one. */
static inline int mset_follow(struct mset *set, const struct mset_step *step)
{
	set->trail_at += sizeof(*step) + step->length;
	return step->index;
}

/* Writes the rows into a slot of mset_shape() that has room for them. */
void mset_copy_rows(const struct mset *set, struct kmetric_sample *sample);

#endif
