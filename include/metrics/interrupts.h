/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "interrupts" set: sums of the columns of /proc/interrupts. Rows are "cpu0" and so on. */
#ifndef KMETRIC_METRICS_INTERRUPTS_H
#define KMETRIC_METRICS_INTERRUPTS_H

#include <metrics/table.h>

#define INTERRUPTS_LABEL_SIZE 8

/* clang-format off */
#define INTERRUPTS_METRICS(X) \
	X(INTERRUPTS_TOTAL, "total", "", COUNTER) \
	X(INTERRUPTS_DEVICE, "device", "", COUNTER) \
	X(INTERRUPTS_TIMER, "timer", "", COUNTER) \
	X(INTERRUPTS_RESCHEDULE, "reschedule", "", COUNTER) \
	X(INTERRUPTS_CALL, "call", "", COUNTER) \
	X(INTERRUPTS_TLB, "tlb", "", COUNTER)
/* clang-format on */

enum {
	INTERRUPTS_METRICS(METRIC_ID) NR_INTERRUPTS_METRICS
};

static const struct kmetric_metric_desc interrupts_metrics[] = { INTERRUPTS_METRICS(METRIC_ROW) };

#endif
