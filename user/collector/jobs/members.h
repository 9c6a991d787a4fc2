/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The processes in a job's cgroup, and what they tell of the job. A @folder is a whole path. */
#ifndef KMETRIC_COLLECTOR_JOBS_MEMBERS_H
#define KMETRIC_COLLECTOR_JOBS_MEMBERS_H

#include <sys/types.h>

#include "lib/util.h"

/* The start of a file, as text. False if it cannot be read. */
PRINTF_LIKE(3) bool members_read(char *text, size_t size, const char *format, ...);
/* A process's real uid and, unless NULL, whether it is a scheduler's own. False if it has ended. */
bool members_identify(const char *root, pid_t pid, u32 *uid, bool *is_scheduler);

/*
 * Whether there is a process in @folder or below. *@witness is where the last one was found, and
 * is tried first. It starts as NULL, and is the caller's to free.
 */
bool members_exist(const char *folder, char **witness);
/* Finds a process of the job's owner, rather than of the scheduler. Returns 0 if there is none. */
pid_t members_find_owner(const char *root, const char *folder, u32 *uid);
/* The job id in the title of a slurmstepd, or 0. */
u64 members_slurm_id(const char *root, const char *folder);

#endif
