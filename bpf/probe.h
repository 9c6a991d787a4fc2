/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the built-in probes share. */
#ifndef KMETRIC_BPF_PROBE_H
#define KMETRIC_BPF_PROBE_H

#include <uapi/kmetric_probe.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

#include <metrics/table.h>

#include "kernel.h"

/* Makes a row's members from a set's table: struct row { KSTAT_METRICS(METRIC_MEMBER) }. */
#define METRIC_MEMBER(id, name, unit, kind) __u64 id PROBE_METRIC(kind, unit, name);

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Counts a duration in the METRIC_HISTOGRAM() that starts at @buckets. */
static __always_inline void histogram_add(__u64 *buckets, __u64 ns)
{
	__u64 rest = ns / 2000, bucket = 0;

#pragma unroll
	for (int bits = 16; bits; bits /= 2) {
		if (rest >> bits) {
			rest >>= bits;
			bucket += bits;
		}
	}
	buckets[bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1]++;
}

#endif
