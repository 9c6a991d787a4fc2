/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "pressure" set: stalls for a resource, which is a row: "cpu", "memory", "io", "irq". */
#ifndef KMETRIC_METRICS_PRESSURE_H
#define KMETRIC_METRICS_PRESSURE_H

#include <metrics/table.h>

#define PRESSURE_LABEL_SIZE 8

/* clang-format off */
#define PRESSURE_METRICS(X) \
	X(PRESSURE_SOME_AVG10, "some_avg10", "%", REAL) \
	X(PRESSURE_SOME_AVG60, "some_avg60", "%", REAL) \
	X(PRESSURE_SOME_AVG300, "some_avg300", "%", REAL) \
	X(PRESSURE_SOME_TOTAL, "some_total", "us", COUNTER) \
	X(PRESSURE_FULL_AVG10, "full_avg10", "%", REAL) \
	X(PRESSURE_FULL_AVG60, "full_avg60", "%", REAL) \
	X(PRESSURE_FULL_AVG300, "full_avg300", "%", REAL) \
	X(PRESSURE_FULL_TOTAL, "full_total", "us", COUNTER)
/* clang-format on */

enum {
	PRESSURE_METRICS(METRIC_ID) NR_PRESSURE_METRICS
};

static const struct kmetric_metric_desc pressure_metrics[] = { PRESSURE_METRICS(METRIC_ROW) };

#endif
