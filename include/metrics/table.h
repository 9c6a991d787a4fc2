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

#endif
