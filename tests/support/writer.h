/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing sets by hand, for the tests and benchmarks of readers. */
#ifndef KMETRIC_TESTS_WRITER_H
#define KMETRIC_TESTS_WRITER_H

#include <stdio.h>

#include "lib/clock.h"
#include "lib/region_file.h"

/* So long that a sample stays fresh on any machine. */
#define WRITER_INTERVAL_NS (3600 * NSEC_PER_SEC)

/* A @max_rows of 0 means a set without instances. */
static inline struct kmetric_ring_desc writer_desc(const char *node, const char *name,
						   u32 nr_metrics, u32 max_rows)
{
	static u64 incarnation;
	struct kmetric_ring_desc desc = {
		.incarnation = ++incarnation,
		.interval_ns = WRITER_INTERVAL_NS,
		.first_generation = 1,
		.meta_generation = 1,
		.nr_slots = 4,
		.nr_metrics = nr_metrics,
		.max_rows = MAX(max_rows, 1),
		.label_size = max_rows ? 16 : 0,
		.source = KMETRIC_SOURCE_FILE,
	};

	snprintf(desc.node, sizeof(desc.node), "%s", node);
	snprintf(desc.name, sizeof(desc.name), "%s", name);
	return desc;
}

/* Counters named m000, m001... */
static inline void writer_name_metrics(struct kmetric_metric_desc *metrics, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		metrics[i] = (struct kmetric_metric_desc)METRIC_COUNTER("", "");
		snprintf(metrics[i].name, sizeof(metrics[i].name), "m%03u", i);
	}
}

/* Gives metric m the value @base + m, and returns the row. */
static inline char *writer_fill(const struct ring *ring, struct kmetric_sample *sample, u32 index,
				const char *label, u64 base)
{
	char *row = sample_row(&ring->shape, sample, index);

	strncpy(row, label, ring->shape.label_size);
	row_mark_all(&ring->shape, row, false);
	for (u32 metric = 0; metric < ring->shape.nr_numbers; metric++)
		row_numbers(&ring->shape, row)[metric] = base + metric;
	return row;
}

/* On the monotonic clock, generations are two seconds apart. */
static inline void writer_commit(struct ring *ring, struct kmetric_sample *sample, u32 nr_rows,
				 u64 wall_ns)
{
	struct sample_moment moment = {
		.tick_ns = wall_ns,
		.wall_ns = wall_ns,
		.mono_ns = ring->generation * 2 * NSEC_PER_SEC,
	};

	ring_commit(ring, sample, nr_rows, &moment);
}

static inline void writer_publish(struct ring *ring, u64 base)
{
	struct kmetric_sample *sample = ring_begin(ring);

	writer_fill(ring, sample, 0, "", base);
	writer_commit(ring, sample, 1, clock_wall());
}

#endif
