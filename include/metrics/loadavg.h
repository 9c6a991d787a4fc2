/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "loadavg" set: /proc/loadavg's averages, rounded to two decimals as they are there. */
#ifndef KMETRIC_METRICS_LOADAVG_H
#define KMETRIC_METRICS_LOADAVG_H

#include <metrics/table.h>

/* clang-format off */
#define LOADAVG_METRICS(X) \
	X(LOADAVG_1, "load1", "", REAL) \
	X(LOADAVG_5, "load5", "", REAL) \
	X(LOADAVG_15, "load15", "", REAL)
/* clang-format on */

enum {
	LOADAVG_METRICS(METRIC_ID) NR_LOADAVG_METRICS
};

static const struct kmetric_metric_desc loadavg_metrics[] = { LOADAVG_METRICS(METRIC_ROW) };

#endif
