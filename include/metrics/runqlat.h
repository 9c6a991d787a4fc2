/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "runqlat" set: how long runnable tasks waited for a CPU. */
#ifndef KMETRIC_METRICS_RUNQLAT_H
#define KMETRIC_METRICS_RUNQLAT_H

#include <metrics/table.h>

/* clang-format off */
#define RUNQLAT_METRICS(X) \
	X(RUNQLAT_TIME, "wait_time", "ns", COUNTER) \
	METRIC_HISTOGRAM(X, RUNQLAT, "")
/* clang-format on */

enum {
	RUNQLAT_METRICS(METRIC_ID) NR_RUNQLAT_METRICS
};

static const struct kmetric_metric_desc runqlat_metrics[] = { RUNQLAT_METRICS(METRIC_ROW) };

#endif
