/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * For BPF programs that become a metric set.
 *
 * An object declares one array with one of the four macros below. The members of its row type are
 * the metrics: __u64 or __s64, or arrays of them, whose elements are named NAME_0, NAME_1 and so
 * on. The collector reads their names from the object's BTF.
 *
 *	struct row {
 *		__u64 calls;
 *		__u64 bytes PROBE_COUNTER("B");
 *	} PROBE_ALIGNED;
 *
 *	PROBE_SUM(struct row);
 *
 * Every program is attached as its section says. One whose section starts with "?" may fail to
 * attach. Those in PROBE_TICK run just before each sample.
 */
#ifndef _UAPI_KMETRIC_PROBE_H
#define _UAPI_KMETRIC_PROBE_H

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "kmetric_ioctl.h"

/* @kind is COUNTER or GAUGE. An empty @name means the member's. */
#define PROBE_METRIC(kind, unit, name) \
	__attribute__((btf_decl_tag("kmetric:" #kind ":" unit ":" name)))
/* A member with neither is a counter with no unit. */
#define PROBE_COUNTER(unit) PROBE_METRIC(COUNTER, unit, "")
#define PROBE_GAUGE(unit)   PROBE_METRIC(GAUGE, unit, "")

/* For a row type of which each CPU has one, so that no two CPUs write to a cache line. */
#define PROBE_ALIGNED __attribute__((aligned(64)))

#define PROBE_ARRAY(map, row_type, nr_rows)                     \
	struct {                                                \
		__uint(type, BPF_MAP_TYPE_ARRAY);               \
		__uint(map_flags, BPF_F_MMAPABLE);              \
		__uint(max_entries, nr_rows);                   \
		__type(key, __u32);                             \
		__type(value, row_type);                        \
	} map SEC(".maps");                                     \
	static __always_inline row_type *probe_row(__u32 index) \
	{                                                       \
		return bpf_map_lookup_elem(&map, &index);       \
	}                                                       \
	struct probe_end

/* See enum kmetric_fold. The collector gives the first two a row for each CPU. */
#define PROBE_PER_CPU(row_type)	       PROBE_ARRAY(kmetric_per_cpu, row_type, 1)
#define PROBE_SUM(row_type)	       PROBE_ARRAY(kmetric_sum, row_type, 1)
#define PROBE_SINGLE(row_type)	       PROBE_ARRAY(kmetric_single, row_type, 1)
#define PROBE_KEYED(row_type, nr_rows) PROBE_ARRAY(kmetric_keyed, row_type, nr_rows)

/* Like probe_row(), it may be NULL as far as the verifier knows. */
#define probe_cpu_row() probe_row(bpf_get_smp_processor_id())

/*
 * Such a program is tried once when it is loaded. If it returns anything but 0 then, it cannot
 * read what it needs, and the set is off.
 */
#define PROBE_TICK SEC("raw_tp/kmetric_tick")

struct probe_tick {
	__u64 tick_ns;
	__u64 nr_cpus; /* one more than the highest possible CPU */
	__u64 page_size;
};

#endif
