/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "blockio" set: how long block requests took, from their making to their end. */
#ifndef KMETRIC_METRICS_BLOCKIO_H
#define KMETRIC_METRICS_BLOCKIO_H

#include <metrics/table.h>

/* clang-format off */
#define BLOCKIO_METRICS(X) \
	X(BLOCKIO_READ_TIME, "read_time", "ns", COUNTER) \
	X(BLOCKIO_WRITE_TIME, "write_time", "ns", COUNTER) \
	METRIC_HISTOGRAM(X, BLOCKIO_READ, "read_") \
	METRIC_HISTOGRAM(X, BLOCKIO_WRITE, "write_")
/* clang-format on */

enum {
	BLOCKIO_METRICS(METRIC_ID) NR_BLOCKIO_METRICS
};

static const struct kmetric_metric_desc blockio_metrics[] = { BLOCKIO_METRICS(METRIC_ROW) };

#endif
