/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A small region with every kind of set, for seeds and for an exporter to serve. */
#ifndef KMETRIC_TESTS_FUZZ_SPECIMEN_H
#define KMETRIC_TESTS_FUZZ_SPECIMEN_H

#include <region/layout.h>

#include "lib/region.h"

#define SPECIMEN_SIZE 8192
#define SPECIMEN_SETS 2

struct specimen {
	struct layout layout;
	struct region region;
	struct ring rings[SPECIMEN_SETS];
};

/* The set "plain" has one row, and "rows" has several. Each has three samples. */
void specimen_init(struct specimen *specimen);
void specimen_destroy(struct specimen *specimen);
void specimen_publish(struct specimen *specimen, u32 set);
/* Moves the set to a ring with this many rows, if there is room. */
void specimen_grow(struct specimen *specimen, u32 max_rows);

/*
 * Makes the checksums and the sizes agree with the rest, as a careless or hostile writer's would.
 * @metrics may be NULL.
 */
void repair_desc(struct kmetric_ring_desc *desc, const struct kmetric_metric_desc *metrics);
void repair_sample(struct kmetric_sample *sample, size_t room,
		   const struct kmetric_ring_desc *desc);

#endif
