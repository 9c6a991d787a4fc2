/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A copy of the schedulers' part of the cgroup hierarchies, which inotify keeps up to date. */
#ifndef KMETRIC_COLLECTOR_JOBS_TREE_H
#define KMETRIC_COLLECTOR_JOBS_TREE_H

#include <sys/types.h>
#include <uthash.h>

#include "collector/jobs/place.h"

struct job_cgroup;
struct tree;

struct watch {
	int wd; /* 0 for none */
	struct folder *folder;
	UT_hash_handle hh;
};

struct folder {
	struct folder *parent;
	struct folder *children; /* by name */
	UT_hash_handle hh;
	ino_t inode;
	enum cgroup_version version;
	struct watch entries;
	struct watch events; /* on cgroup.events */

	/* Of a job's own cgroup, and of those of its steps and tasks. */
	struct job_cgroup *cgroup;
	u32 depth; /* below the job's own */
	u64 oom_kills;

	char path[]; /* whole */
};

struct tree_ops {
	/* @folder lasts until removed(). */
	struct job_cgroup *(*added)(struct tree *tree, struct folder *folder,
				    const struct place *place);
	/* Processes may have entered or left it. */
	void (*changed)(struct tree *tree, struct job_cgroup *cgroup);
	void (*removed)(struct tree *tree, struct job_cgroup *cgroup);
	/* A job's cgroup was made, and was gone again before it could be looked at. */
	void (*missed)(struct tree *tree, const struct place *place);
};

struct tree {
	const struct tree_ops *ops;
	size_t root_length;
	int fd;
	struct folder *top;
	struct watch *watches;
	bool has_scheduler; /* now or earlier */
	int watch_error;    /* an errno if changes go unreported, so that it needs tree_rescan() */
};

void tree_open(struct tree *tree, const char *root, const struct tree_ops *ops);
/* Calls removed() for all that is left. */
void tree_close(struct tree *tree);
/* For when tree->fd is readable. */
void tree_follow(struct tree *tree);
void tree_rescan(struct tree *tree);

#endif
