/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "cpu" set: /proc/stat's times. Rows are "cpu", the total, then "cpu0" and so on. */
#ifndef KMETRIC_METRICS_CPU_H
#define KMETRIC_METRICS_CPU_H

#include <metrics/table.h>

#define CPU_LABEL_SIZE 8

/* clang-format off */
#define CPU_METRICS(X) \
	X(CPU_TIME_USER, "user", "cs", COUNTER) \
	X(CPU_TIME_NICE, "nice", "cs", COUNTER) \
	X(CPU_TIME_SYSTEM, "system", "cs", COUNTER) \
	X(CPU_TIME_IDLE, "idle", "cs", COUNTER) \
	X(CPU_TIME_IOWAIT, "iowait", "cs", COUNTER) \
	X(CPU_TIME_IRQ, "irq", "cs", COUNTER) \
	X(CPU_TIME_SOFTIRQ, "softirq", "cs", COUNTER) \
	X(CPU_TIME_STEAL, "steal", "cs", COUNTER) \
	X(CPU_TIME_GUEST, "guest", "cs", COUNTER) \
	X(CPU_TIME_GUEST_NICE, "guest_nice", "cs", COUNTER)
/* clang-format on */

enum {
	CPU_METRICS(METRIC_ID) NR_CPU_METRICS
};

static const struct kmetric_metric_desc cpu_metrics[] = { CPU_METRICS(METRIC_ROW) };

#endif
