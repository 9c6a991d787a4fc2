/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What one process has used, from its files in /proc. */
#ifndef KMETRIC_COLLECTOR_JOBS_PROCESS_METER_H
#define KMETRIC_COLLECTOR_JOBS_PROCESS_METER_H

#include <metrics/process.h>
#include <sys/types.h>

#include "collector/sampler.h"

struct thread;

/* It starts zeroed, but for the first two. */
struct process_meter {
	struct sampler *sampler;
	pid_t pid;
	struct sampler_file *stat;
	struct thread *threads; /* by id */
	u64 switches[2];	/* voluntary or not, of all the threads that it has seen */
	char name[KMETRIC_TEXT_SIZE];
};

/* Adds a row with PROCESS_METRICS. False, with no row, if the process has ended. */
bool process_meter_put(struct process_meter *meter, struct mset *set, const char *label);
/* Leaves it as it started. */
void process_meter_reset(struct process_meter *meter);

#endif
