/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The arithmetic of the region's format, for writers and readers alike: rows and checksums. */
#ifndef KMETRIC_REGION_FORMAT_H
#define KMETRIC_REGION_FORMAT_H

#include <region/env.h>
#include <uapi/kmetric_region.h>

/* For tables of metrics: METRIC_GAUGE("MemFree", "kB"). */
#define METRIC(name_, unit_, type_, kind_) \
	{ .name = name_, .unit = unit_, .type = (type_), .kind = (kind_) }
#define METRIC_GAUGE(name, unit)   METRIC(name, unit, KMETRIC_U64, KMETRIC_GAUGE)
#define METRIC_COUNTER(name, unit) METRIC(name, unit, KMETRIC_U64, KMETRIC_COUNTER)

/* Where things are in a row. */
struct row_shape {
	u32 nr_metrics;
	u32 nr_numbers; /* metrics from this one on are text */
	u32 label_size;
	u32 numbers_offset;
	u32 size;
};

static inline struct row_shape row_shape_of(u32 nr_metrics, u32 nr_texts, u32 label_size)
{
	struct row_shape shape = {
		.nr_metrics = nr_metrics,
		.nr_numbers = nr_metrics - nr_texts,
		.label_size = label_size,
		.numbers_offset = label_size + (nr_metrics + 63) / 64 * 8,
	};

	shape.size = shape.numbers_offset + shape.nr_numbers * 8 + nr_texts * KMETRIC_TEXT_SIZE;
	return shape;
}

static inline struct row_shape desc_shape(const struct kmetric_ring_desc *desc)
{
	return row_shape_of(desc->nr_metrics, desc->nr_texts, desc->label_size);
}

static inline u64 sample_size(const struct row_shape *shape, u32 nr_rows)
{
	return sizeof(struct kmetric_sample) + (u64)nr_rows * shape->size;
}

/* Like strchr(), these serve readers and writers, so they take const and return it without. */

/* A row starts with its label. */
static inline char *sample_row(const struct row_shape *shape, const struct kmetric_sample *sample,
			       u32 row)
{
	return (char *)(sample + 1) + (size_t)row * shape->size;
}

static inline u64 *row_missing_bits(const struct row_shape *shape, const char *row)
{
	return (u64 *)(row + shape->label_size);
}

static inline u64 *row_numbers(const struct row_shape *shape, const char *row)
{
	return (u64 *)(row + shape->numbers_offset);
}

static inline char *row_text(const struct row_shape *shape, const char *row, u32 metric)
{
	return (char *)(row_numbers(shape, row) + shape->nr_numbers) +
	       (size_t)(metric - shape->nr_numbers) * KMETRIC_TEXT_SIZE;
}

static inline bool row_is_missing(const struct row_shape *shape, const char *row, u32 metric)
{
	return row_missing_bits(shape, row)[metric / 64] >> (metric % 64) & 1;
}

/* A slot still holds an old sample, so a writer starts each row with this. */
static inline void row_mark_all(const struct row_shape *shape, char *row, bool missing)
{
	u64 *bits = row_missing_bits(shape, row);
	u64 *end = row_numbers(shape, row);

	while (bits < end)
		env_store(*bits++, missing ? ~0ULL : 0);
}

static inline void row_mark_missing(const struct row_shape *shape, char *row, u32 metric)
{
	row_missing_bits(shape, row)[metric / 64] |= 1ULL << (metric % 64);
}

static inline void row_mark_present(const struct row_shape *shape, char *row, u32 metric)
{
	row_missing_bits(shape, row)[metric / 64] &= ~(1ULL << (metric % 64));
}

/* Stores a number and marks it present. */
static inline void row_put(const struct row_shape *shape, char *row, u32 metric, u64 value)
{
	row_numbers(shape, row)[metric] = value;
	row_mark_present(shape, row, metric);
}

static inline u64 header_checksum(const struct kmetric_region_header *header)
{
	size_t start = offsetof(struct kmetric_region_header, size);

	return env_hash((const char *)header + start,
			offsetof(struct kmetric_region_header, checksum) - start, 0);
}

static inline u64 desc_checksum(const struct kmetric_ring_desc *desc)
{
	size_t start = sizeof(desc->checksum);

	return env_hash((const char *)desc + start, sizeof(*desc) - start, desc->incarnation);
}

static inline u64 metrics_id(const struct kmetric_metric_desc *metrics, u32 nr_metrics,
			     u32 label_size)
{
	return env_hash(metrics, nr_metrics * sizeof(*metrics), label_size);
}

/* The size and the generation come from the caller, who cannot trust those in a slot. */
static inline u64 sample_checksum(const struct kmetric_sample *sample, u32 size, u64 incarnation,
				  u64 generation)
{
	size_t start = offsetof(struct kmetric_sample, tick_ns);

	return env_hash((const char *)sample + start, size - start, incarnation + generation);
}

static inline bool name_is_valid(const char *name, size_t size)
{
	return name[0] && memchr(name, 0, size);
}

/* Returns how many of the metrics are text, or -EINVAL. */
int metrics_check(const struct kmetric_metric_desc *metrics, u32 nr_metrics, u32 label_size);

#endif
