/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "kstat" set: the scheduler's totals in /proc/stat. */
#ifndef KMETRIC_METRICS_KSTAT_H
#define KMETRIC_METRICS_KSTAT_H

#include <metrics/table.h>

/* clang-format off */
#define KSTAT_METRICS(X) \
	X(KSTAT_CTXT, "ctxt", "", COUNTER) \
	X(KSTAT_PROCESSES, "processes", "", COUNTER) \
	X(KSTAT_PROCS_RUNNING, "procs_running", "", GAUGE) \
	X(KSTAT_PROCS_BLOCKED, "procs_blocked", "", GAUGE)
/* clang-format on */

enum {
	KSTAT_METRICS(METRIC_ID) NR_KSTAT_METRICS
};

static const struct kmetric_metric_desc kstat_metrics[] = { KSTAT_METRICS(METRIC_ROW) };

#endif
