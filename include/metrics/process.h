/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The "process" set, in which a row is a chosen process, labelled with its pid; and the "self" set,
 * in which it is one of kmetric's daemons. Both count all of a process's threads.
 */
#ifndef KMETRIC_METRICS_PROCESS_H
#define KMETRIC_METRICS_PROCESS_H

#include <metrics/table.h>

#define PROCESS_LABEL_SIZE 8
#define SELF_LABEL_SIZE	   16

/* clang-format off */
#define PROCESS_METRICS(X) \
	X(PROCESS_CPU_TIME, "cpu_time", "us", COUNTER) \
	X(PROCESS_CPU_USER, "cpu_user", "us", COUNTER) \
	X(PROCESS_CPU_SYSTEM, "cpu_system", "us", COUNTER) \
	X(PROCESS_RSS, "rss", "B", GAUGE) \
	X(PROCESS_VOLUNTARY, "voluntary_ctxt_switches", "", COUNTER) \
	X(PROCESS_NONVOLUNTARY, "nonvoluntary_ctxt_switches", "", COUNTER) \
	X(PROCESS_MINOR_FAULTS, "minor_faults", "", COUNTER) \
	X(PROCESS_MAJOR_FAULTS, "major_faults", "", COUNTER) \
	X(PROCESS_THREADS, "threads", "", GAUGE) \
	X(PROCESS_LAST_CPU, "last_cpu", "", GAUGE)

enum { PROCESS_METRICS(METRIC_ID) PROCESS_UID, PROCESS_JOB, PROCESS_NAME };

static const struct kmetric_metric_desc process_metrics[] = {
	PROCESS_METRICS(METRIC_ROW)
	METRIC_GAUGE("uid", ""),
	METRIC_GAUGE("job", ""),
	METRIC("name", "", KMETRIC_TEXT, KMETRIC_GAUGE),
};
/* clang-format on */

static const struct kmetric_metric_desc self_metrics[] = { PROCESS_METRICS(METRIC_ROW) };

#endif
