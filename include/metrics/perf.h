/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "perf" set: events of the CPUs' own counters, and of the kernel. A row is a CPU, as "cpu0". */
#ifndef KMETRIC_METRICS_PERF_H
#define KMETRIC_METRICS_PERF_H

#include <metrics/table.h>

#define PERF_LABEL_SIZE 8

/* clang-format off */
/* The name and the unit, then the ends of the kernel's PERF_TYPE_ and PERF_COUNT_ names. */
#define PERF_EVENTS(X) \
	X("cycles", "", HARDWARE, HW_CPU_CYCLES) \
	X("instructions", "", HARDWARE, HW_INSTRUCTIONS) \
	X("cache_references", "", HARDWARE, HW_CACHE_REFERENCES) \
	X("cache_misses", "", HARDWARE, HW_CACHE_MISSES) \
	X("branches", "", HARDWARE, HW_BRANCH_INSTRUCTIONS) \
	X("branch_misses", "", HARDWARE, HW_BRANCH_MISSES) \
	X("ref_cycles", "", HARDWARE, HW_REF_CPU_CYCLES) \
	X("stalled_cycles_frontend", "", HARDWARE, HW_STALLED_CYCLES_FRONTEND) \
	X("stalled_cycles_backend", "", HARDWARE, HW_STALLED_CYCLES_BACKEND) \
	X("cpu_clock", "ns", SOFTWARE, SW_CPU_CLOCK) \
	X("context_switches", "", SOFTWARE, SW_CONTEXT_SWITCHES) \
	X("cpu_migrations", "", SOFTWARE, SW_CPU_MIGRATIONS) \
	X("page_faults", "", SOFTWARE, SW_PAGE_FAULTS) \
	X("minor_faults", "", SOFTWARE, SW_PAGE_FAULTS_MIN) \
	X("major_faults", "", SOFTWARE, SW_PAGE_FAULTS_MAJ)
/* clang-format on */

#define PERF_METRIC(name, unit, type, config) METRIC_COUNTER(name, unit),

static const struct kmetric_metric_desc perf_metrics[] = { PERF_EVENTS(PERF_METRIC) };

#endif
