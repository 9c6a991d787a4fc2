/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A private copy of one sample with all that explains it. */
#ifndef KMETRIC_READER_READING_H
#define KMETRIC_READER_READING_H

#include "lib/region.h"

/* Starts zeroed, and can be filled again and again. */
struct reading {
	struct ring_view view;
	const struct region *region;
	struct schema *schema;
	struct kmetric_sample *sample;
	u32 capacity;
	bool is_stale;
};

void reading_free(struct reading *reading);

static inline const char *reading_row(const struct reading *reading, u32 row)
{
	return sample_row(&reading->view.shape, reading->sample, row);
}

/* Both return -ENOENT for none. The search starts at @hint. */
int reading_find_row(const struct reading *reading, const char *label, size_t size, u32 hint);
int reading_find_metric(const struct reading *reading, const char *name, u32 hint);

/* False if the value is missing or is text. */
bool reading_number(const struct reading *reading, u32 row, u32 metric, double *value);
/* Any number, as a double. */
double number_as_double(u8 type, u64 bits);

/*
 * How much a value has changed since the one of the same label and name in @earlier. A counter
 * is followed through a wrap, and a small dip counts as 0. Returns -ENODATA if either value is
 * missing, -EDOM for text, and -ERANGE for a counter that has started again.
 */
int reading_change(const struct reading *reading, const struct reading *earlier, u32 row,
		   u32 metric, double *change);
/* The same per second of the node's monotonic clock. -EAGAIN if no time has passed. */
int reading_rate(const struct reading *reading, const struct reading *earlier, u32 row, u32 metric,
		 double *rate);

#endif
