/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "noise" set: what took each CPU from applications. No time is counted twice. */
#ifndef KMETRIC_METRICS_NOISE_H
#define KMETRIC_METRICS_NOISE_H

#include <metrics/table.h>

/* clang-format off */
#define NOISE_METRICS(X) \
	X(NOISE_HARDIRQ_TIME, "hardirq_time", "ns", COUNTER) \
	X(NOISE_HARDIRQ_COUNT, "hardirq_count", "", COUNTER) \
	X(NOISE_SOFTIRQ_TIME, "softirq_time", "ns", COUNTER) \
	X(NOISE_SOFTIRQ_COUNT, "softirq_count", "", COUNTER) \
	X(NOISE_KTHREAD_TIME, "kthread_time", "ns", COUNTER) \
	X(NOISE_KTHREAD_COUNT, "kthread_count", "", COUNTER)
/* clang-format on */

enum {
	NOISE_METRICS(METRIC_ID) NR_NOISE_METRICS
};

static const struct kmetric_metric_desc noise_metrics[] = { NOISE_METRICS(METRIC_ROW) };

#endif
