/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Which job a process belongs to. These keep no state, need no running sampler and may be called
 * from any thread. @root is sampler_root(). They return the job's id, or 0 for none.
 */
#ifndef KMETRIC_COLLECTOR_JOBS_LOOKUP_H
#define KMETRIC_COLLECTOR_JOBS_LOOKUP_H

#include <sys/types.h>

#include "lib/util.h"

u64 job_of_pid(const char *root, pid_t pid);
/* @text is what /proc/PID/cgroup holds, or one line of it. */
u64 job_of_cgroups(const char *root, const char *text);

#endif
