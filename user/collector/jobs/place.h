/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where schedulers put their jobs' cgroups, and how they name them. */
#ifndef KMETRIC_COLLECTOR_JOBS_PLACE_H
#define KMETRIC_COLLECTOR_JOBS_PLACE_H

#include <metrics/job.h>

#include "lib/user.h"

#define CGROUP_MOUNT "sys/fs/cgroup"

enum cgroup_version {
	CGROUP_V1,
	CGROUP_V2,
};

struct job_name {
	char label[JOB_LABEL_SIZE + 1];
	u64 id; /* 0 if the label is one of Slurm's opaque names; in an array, the array's */
};

enum place_kind {
	PLACE_ELSEWHERE,
	PLACE_ON_THE_WAY, /* a scheduler may come to have a folder in it */
	PLACE_SCHEDULER,
	PLACE_JOB, /* or inside one */
};

struct place {
	enum place_kind kind;
	/* For PLACE_JOB. */
	struct job_name name;
	u32 uid;
	size_t length; /* of the start of the path that is the job's own cgroup */
};

/* @path starts below the root of a hierarchy, with no slash. */
void place_classify(struct place *place, const char *path, enum cgroup_version version);

/* Reads "42", "42.server", and an array's "42[7].server", "42-7.server" or "42.7". */
bool job_name_parse(struct job_name *name, const char *text);
struct job_name job_name_of(u64 id);

#endif
