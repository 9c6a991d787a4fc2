/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A set's metrics are stated once, as a list of X(id, name, unit, kind), for every source that
 * can fill the set. The kind is GAUGE, COUNTER, COUNTER32 for one that wraps at 32 bits, or REAL
 * for a gauge that is a double.
 */
#ifndef KMETRIC_METRICS_TABLE_H
#define KMETRIC_METRICS_TABLE_H

#ifdef __bpf__
/* BPF programs need only the ids. */
#include <uapi/kmetric_region.h>
#define METRIC_ROW(id, name, unit, kind) {},
#else
#include <region/format.h>
#define METRIC_REAL(name, unit) METRIC(name, unit, KMETRIC_F64, KMETRIC_GAUGE)
#define METRIC_COUNTER32(name_, unit_) \
	{ .name = name_,               \
	  .unit = unit_,               \
	  .type = KMETRIC_U64,         \
	  .kind = KMETRIC_COUNTER,     \
	  .wrap_bits = 32 }
#define METRIC_ROW(id, name, unit, kind) METRIC_##kind(name, unit),
#endif

#define METRIC_ID(id, name, unit, kind) id,

/* A count of durations: each falls in the first bucket that it is below, and in no other. */
#define HISTOGRAM_BUCKETS 20
/* clang-format off */
#define METRIC_HISTOGRAM(X, id, prefix) \
	X(id##_BUCKET_0, prefix "lt_4us", "", COUNTER) \
	X(id##_BUCKET_1, prefix "lt_8us", "", COUNTER) \
	X(id##_BUCKET_2, prefix "lt_16us", "", COUNTER) \
	X(id##_BUCKET_3, prefix "lt_32us", "", COUNTER) \
	X(id##_BUCKET_4, prefix "lt_64us", "", COUNTER) \
	X(id##_BUCKET_5, prefix "lt_128us", "", COUNTER) \
	X(id##_BUCKET_6, prefix "lt_256us", "", COUNTER) \
	X(id##_BUCKET_7, prefix "lt_512us", "", COUNTER) \
	X(id##_BUCKET_8, prefix "lt_1024us", "", COUNTER) \
	X(id##_BUCKET_9, prefix "lt_2048us", "", COUNTER) \
	X(id##_BUCKET_10, prefix "lt_4096us", "", COUNTER) \
	X(id##_BUCKET_11, prefix "lt_8192us", "", COUNTER) \
	X(id##_BUCKET_12, prefix "lt_16384us", "", COUNTER) \
	X(id##_BUCKET_13, prefix "lt_32768us", "", COUNTER) \
	X(id##_BUCKET_14, prefix "lt_65536us", "", COUNTER) \
	X(id##_BUCKET_15, prefix "lt_131072us", "", COUNTER) \
	X(id##_BUCKET_16, prefix "lt_262144us", "", COUNTER) \
	X(id##_BUCKET_17, prefix "lt_524288us", "", COUNTER) \
	X(id##_BUCKET_18, prefix "lt_1048576us", "", COUNTER) \
	X(id##_BUCKET_19, prefix "ge_1048576us", "", COUNTER)
/* clang-format on */

#endif
