/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "oom" set: the OOM killer's victims. A row is a cgroup, labelled with its id. */
#ifndef KMETRIC_METRICS_OOM_H
#define KMETRIC_METRICS_OOM_H

#include <metrics/table.h>

#define OOM_MAX_ROWS 32

/* clang-format off */
#define OOM_METRICS(X) \
	X(OOM_KILLS, "kills", "", COUNTER) \
	X(OOM_VICTIM_JOB, "victim_job", "", GAUGE) \
	X(OOM_VICTIM_PID, "victim_pid", "", GAUGE)
/* clang-format on */

enum {
	OOM_METRICS(METRIC_ID) NR_OOM_METRICS
};

static const struct kmetric_metric_desc oom_metrics[] = { OOM_METRICS(METRIC_ROW) };

#endif
