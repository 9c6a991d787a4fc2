/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The "job" set: what each job has used on this node. A row is a job, labelled with its id: "42",
 * or "42[7]" in a PBS array. A job has a row on each tick while it runs, and one more, the only one
 * with an end_time, on the tick after it ends.
 */
#ifndef KMETRIC_METRICS_JOB_H
#define KMETRIC_METRICS_JOB_H

#include <metrics/table.h>

#define JOB_LABEL_SIZE 24

/* clang-format off */
#define JOB_METRICS(X) \
	X(JOB_UID, "uid", "", GAUGE) \
	X(JOB_START_TIME, "start_time", "s", REAL) \
	X(JOB_END_TIME, "end_time", "s", REAL) \
	X(JOB_CPU_TIME, "cpu_time", "us", COUNTER) \
	X(JOB_CPU_USER, "cpu_user", "us", COUNTER) \
	X(JOB_CPU_SYSTEM, "cpu_system", "us", COUNTER) \
	X(JOB_MEMORY_CURRENT, "memory_current", "B", GAUGE) \
	X(JOB_MEMORY_ANON, "memory_anon", "B", GAUGE) \
	X(JOB_MEMORY_PEAK, "memory_peak", "B", GAUGE) \
	X(JOB_MEMORY_LIMIT, "memory_limit", "B", GAUGE) \
	X(JOB_READ_BYTES, "read_bytes", "B", COUNTER) \
	X(JOB_WRITE_BYTES, "write_bytes", "B", COUNTER) \
	X(JOB_OOM_KILLS, "oom_kills", "", COUNTER)
/* clang-format on */

enum {
	JOB_METRICS(METRIC_ID) NR_JOB_METRICS
};

static const struct kmetric_metric_desc job_metrics[] = { JOB_METRICS(METRIC_ROW) };

#endif
