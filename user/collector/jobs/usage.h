/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a job's cgroup has used, from its files. */
#ifndef KMETRIC_COLLECTOR_JOBS_USAGE_H
#define KMETRIC_COLLECTOR_JOBS_USAGE_H

#include "collector/jobs/tree.h"
#include "collector/sampler.h"

#define USAGE_MAX_FILES 8

/* By the ids of the job set's metrics. */
struct usage {
	u64 values[NR_JOB_METRICS];
	u32 known; /* a bit for each */
};

/* It starts zeroed, but for the first two. */
struct meter {
	struct sampler *sampler;
	struct folder *folder;
	struct usage usage; /* a figure that can no longer be read stays as it was */
	struct sampler_file *files[USAGE_MAX_FILES];
	u32 absent; /* a bit for each file */
};

static inline bool usage_has(const struct usage *usage, u32 metric)
{
	return usage->known & 1U << metric;
}

/* Adds @part, which is another cgroup of the same job. */
void usage_add(struct usage *total, const struct usage *part);
/* Drops the figures that hold only while a job runs. */
void usage_end(struct usage *usage);

/*
 * Returns whether CPU time or memory has moved. Unless @thorough, it passes over files that were
 * absent, and over those that cannot have changed while these two stood still.
 */
bool meter_read(struct meter *meter, bool thorough);
/* 1 or 0; or -1 if the cgroup does not say. */
int meter_is_populated(struct meter *meter);
/* Closes its files, until the next read. */
void meter_rest(struct meter *meter);

#endif
