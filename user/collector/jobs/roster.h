/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The jobs of this node: which of them run, whose they are and what they have used. */
#ifndef KMETRIC_COLLECTOR_JOBS_ROSTER_H
#define KMETRIC_COLLECTOR_JOBS_ROSTER_H

#include <sys/queue.h>

#include "collector/jobs/announce.h"
#include "collector/jobs/tree.h"
#include "collector/sampler.h"

struct job;

TAILQ_HEAD(job_queue, job);

struct roster {
	struct sampler *sampler;
	struct tree tree;
	int exits_fd;		  /* readable when a job's process has ended */
	struct job *jobs;	  /* by label */
	struct job_queue listed;  /* those that have a row in the next sample */
	struct job_queue pending; /* those that want another look before then */
	struct job_queue retired; /* those of which only the totals are left, oldest first */
	u32 nr_retired;
	bool is_open; /* false while it takes in what was there before it */
	bool has_announcements;
};

void roster_open(struct roster *roster, struct sampler *sampler);
void roster_close(struct roster *roster);

/* For when roster->exits_fd is readable. */
void roster_follow_exits(struct roster *roster);
/* An announce_fn. */
void roster_announce(void *roster, const struct announcement *announcement);
/*
 * Looks at the jobs that have changed. Returns the monotonic time at which to call it again, or 0
 * if there is no need.
 */
u64 roster_settle(struct roster *roster);
/* Reads the running jobs, and gives a row to each, and to each that has ended since the last call. */
void roster_sample(struct roster *roster, struct mset *set);
/* The id for samples to carry. */
u64 roster_sole_job(const struct roster *roster);

#endif
