/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "numa" set: memory per NUMA node. Rows are "node0" and so on. Further lines are added. */
#ifndef KMETRIC_METRICS_NUMA_H
#define KMETRIC_METRICS_NUMA_H

#include <metrics/table.h>

#define NUMA_LABEL_SIZE 8

static const struct kmetric_metric_desc numa_metrics[] = {
	METRIC_GAUGE("MemTotal", "kB"),	      METRIC_GAUGE("MemFree", "kB"),
	METRIC_GAUGE("MemUsed", "kB"),	      METRIC_GAUGE("FilePages", "kB"),
	METRIC_GAUGE("AnonPages", "kB"),      METRIC_COUNTER("numa_hit", ""),
	METRIC_COUNTER("numa_miss", ""),      METRIC_COUNTER("numa_foreign", ""),
	METRIC_COUNTER("interleave_hit", ""), METRIC_COUNTER("local_node", ""),
	METRIC_COUNTER("other_node", ""),
};

#endif
