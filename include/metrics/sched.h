/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "sched" set: context switches by cause. Rows are "cpu0" and so on. */
#ifndef KMETRIC_METRICS_SCHED_H
#define KMETRIC_METRICS_SCHED_H

#include <metrics/table.h>

/* clang-format off */
#define SCHED_METRICS(X) \
	X(SCHED_VOLUNTARY, "voluntary", "", COUNTER) \
	X(SCHED_INVOLUNTARY, "involuntary", "", COUNTER)
/* clang-format on */

enum {
	SCHED_METRICS(METRIC_ID) NR_SCHED_METRICS
};

static const struct kmetric_metric_desc sched_metrics[] = { SCHED_METRICS(METRIC_ROW) };

#endif
