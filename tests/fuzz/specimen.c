// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "specimen.h"

#include "../support/writer.h"
#include "fuzz.h"

static const struct kmetric_metric_desc table[] = {
	{ "count", "B", KMETRIC_U64, KMETRIC_COUNTER, 32, 0 },
	METRIC("signed", "", KMETRIC_S64, KMETRIC_GAUGE),
	METRIC("real", "s", KMETRIC_F64, KMETRIC_COUNTER),
	METRIC("text", "", KMETRIC_TEXT, KMETRIC_GAUGE),
};

static int open_set(struct specimen *specimen, u32 set, u32 max_rows)
{
	struct kmetric_ring_desc desc = writer_desc("n1", set ? "rows" : "plain",
						    ARRAY_SIZE(table) - set, max_rows);

	desc.incarnation = 1 + set;
	return layout_open_set(&specimen->layout, &desc, table, 0, &specimen->rings[set]);
}

void specimen_grow(struct specimen *specimen, u32 max_rows)
{
	open_set(specimen, 1, MAX(max_rows, 1));
}

void specimen_publish(struct specimen *specimen, u32 set)
{
	struct ring *ring = &specimen->rings[set];
	struct kmetric_sample *sample = ring_begin(ring);

	for (u32 row = 0; row < ring->max_rows; row++)
		writer_fill(ring, sample, row, row ? "a" : "rows", ring->generation * 10);
	writer_commit(ring, sample, ring->max_rows, clock_wall());
}

void specimen_init(struct specimen *specimen)
{
	void *base = xzalloc(SPECIMEN_SIZE);

	require(!layout_init(&specimen->layout, base, SPECIMEN_SIZE, 4));
	require(!region_init(&specimen->region, base, SPECIMEN_SIZE));
	for (u32 set = 0; set < SPECIMEN_SETS; set++) {
		require(!open_set(specimen, set, 2 * set));
		for (u32 i = 0; i < 3; i++)
			specimen_publish(specimen, set);
	}
}

void specimen_destroy(struct specimen *specimen)
{
	void *base = specimen->layout.base;

	layout_destroy(&specimen->layout);
	free(base);
}

void repair_desc(struct kmetric_ring_desc *desc, const struct kmetric_metric_desc *metrics)
{
	if (metrics)
		desc->schema_id = metrics_id(metrics, desc->nr_metrics, desc->label_size);
	desc->checksum = desc_checksum(desc);
}

void repair_sample(struct kmetric_sample *sample, size_t room, const struct kmetric_ring_desc *desc)
{
	struct row_shape shape = desc_shape(desc);
	u64 size = sample_size(&shape, sample->nr_rows);

	if (size > room)
		return;
	sample->size = size;
	sample->meta_generation = desc->meta_generation;
	sample->checksum = sample_checksum(sample, size, desc->incarnation, sample->generation);
}
