/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A set's next sample, gathered in private memory by its sampler. */
#ifndef KMETRIC_COLLECTOR_MSET_H
#define KMETRIC_COLLECTOR_MSET_H

#include "collector/sampler.h"

struct mset_name;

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
	u32 expected; /* the number that mset_find() tries first */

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

/* Writes the rows into a slot of mset_shape() that has room for them. */
void mset_copy_rows(const struct mset *set, struct kmetric_sample *sample);

#endif
