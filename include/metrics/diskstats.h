/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "diskstats" set: /proc/diskstats's columns, in its order. A row is a block device. */
#ifndef KMETRIC_METRICS_DISKSTATS_H
#define KMETRIC_METRICS_DISKSTATS_H

#include <metrics/table.h>

#define DISKSTATS_LABEL_SIZE 32

/* A sector is 512 bytes on every device. */
static const struct kmetric_metric_desc diskstats_metrics[] = {
	METRIC_COUNTER("reads", ""),
	METRIC_COUNTER("reads_merged", ""),
	METRIC_COUNTER("sectors_read", "sectors"),
	METRIC_COUNTER32("read_time", "ms"),
	METRIC_COUNTER("writes", ""),
	METRIC_COUNTER("writes_merged", ""),
	METRIC_COUNTER("sectors_written", "sectors"),
	METRIC_COUNTER32("write_time", "ms"),
	METRIC_GAUGE("in_flight", ""),
	METRIC_COUNTER32("io_time", "ms"),
	METRIC_COUNTER32("weighted_io_time", "ms"),
	METRIC_COUNTER("discards", ""),
	METRIC_COUNTER("discards_merged", ""),
	METRIC_COUNTER("sectors_discarded", "sectors"),
	METRIC_COUNTER32("discard_time", "ms"),
	METRIC_COUNTER("flushes", ""),
	METRIC_COUNTER32("flush_time", "ms"),
};

#endif
