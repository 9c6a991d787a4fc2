/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Jobs that a prolog and an epilog report with `kmetric ctl job`. The list belongs to the process,
 * so that it outlasts a restart of the sampler, and a file carries it to the next process. The loop
 * changes it, and any thread may take from it.
 */
#ifndef KMETRIC_COLLECTOR_JOBS_ANNOUNCE_H
#define KMETRIC_COLLECTOR_JOBS_ANNOUNCE_H

#include "collector/jobs/place.h"
#include "lib/job_reports.h"

struct announcement {
	struct job_name name;
	u32 uid;
	u64 start_ns; /* 0 if only its end was reported */
	u64 end_ns;   /* 0 while it runs */
};

typedef void announce_fn(void *context, const struct announcement *announcement);

/* Takes up what was left beside the socket @control, which must be listening. */
void announce_restore(const char *control);
int announce(const struct job_report *report, struct error *error);
bool announce_has_running(void);

/* A descriptor that is readable while there is news. It is not the caller's to close. */
int announce_fd(void);
/* Passes on each running job, and once each that has ended. */
void announce_take(announce_fn *take, void *context);

#endif
