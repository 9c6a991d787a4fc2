/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The side of a sampler that its operations see. It belongs to the thread that runs the sampler's
 * task, and between tasks to the loop.
 */
#ifndef KMETRIC_COLLECTOR_TASK_H
#define KMETRIC_COLLECTOR_TASK_H

#include <sys/queue.h>

#include "collector/mset.h"
#include "collector/publisher.h"
#include "lib/config.h"

#define REASON_SIZE 256

struct collector;
struct search;

enum task {
	TASK_NONE,
	TASK_START,
	TASK_SAMPLE, /* which first starts the sampler, or restarts it, if need be */
	TASK_EVENT,
	TASK_STOP,
};

struct sampler_set {
	struct mset set;
	struct output output; /* always the loop's */
	STAILQ_ENTRY(sampler_set) link;
};

struct sampler {
	struct collector *collector;
	const struct sampler_ops *ops;
	const char *name;
	const char *root;
	struct config_section options;

	/* What the loop gives a task. */
	u64 interval_ns;
	u64 rescan_ns;
	struct sample_moment moment; /* the tick; the task adds the times */

	/* What a task gives back. */
	int result;
	char reason[REASON_SIZE];
	bool started;
	bool passive;
	bool waits;
	bool idle;
	bool knows_job;
	u64 job_id;
	int watch_fd;
	STAILQ_HEAD(, sampler_set) sets; /* its own comes first */

	void *state;
	struct sampler_file *file; /* of ops->path */
	LIST_HEAD(, sampler_file) files;
	const struct sampler_file *reading; /* atomic; see sampler_describe_read() */
	struct search *searches;	    /* from sampler_find() */
	struct search *listing;		    /* from sampler_list() */
	u64 next_scan;
};

/* Copies @options, which may be NULL. Returns -EINVAL if @ops has a bad set. */
int sampler_init(struct sampler *sampler, const struct sampler_ops *ops, const char *name,
		 const char *root, const struct config_section *options);
/* For one that is not started. */
void sampler_destroy(struct sampler *sampler);
void sampler_run(struct sampler *sampler, enum task task);

static inline bool sampler_needs_ticks(const struct sampler *sampler)
{
	return (sampler->ops->sample || sampler->ops->path) && !sampler->passive && !sampler->idle;
}

static inline struct mset *sampler_own_set(struct sampler *sampler)
{
	return &STAILQ_FIRST(&sampler->sets)->set;
}

#endif
