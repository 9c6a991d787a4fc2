/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which jobs ran on which nodes, and when: from accounting, or else from what collectors saw. */
#ifndef KMETRIC_CLI_REPORT_SCHEDULE_H
#define KMETRIC_CLI_REPORT_SCHEDULE_H

#include "cli/report/sweep.h"

/* SQL on the jobs table, as j. One that accounting still has as running ends with the data. */
#define SCHEDULE_START "ifnull(j.start_time, j.first_seen)"
#define SCHEDULE_END                                                 \
	"coalesce(j.end_time, j.last_seen, (SELECT max(time) FROM (" \
	"  SELECT max(last_seen) AS time FROM nodes UNION ALL "      \
	"  SELECT max(ifnull(end_time, start_time)) FROM jobs)))"

struct scheduled_job {
	s64 id;
	double start, end;
	u32 nr_nodes;
};

struct schedule {
	struct scheduled_job *jobs; /* in the order of their ids */
	u32 nr_jobs;
	struct node_spans *nodes;
	u32 nr_nodes;
	u32 *running;
	u32 running_capacity;
};

/* The jobs that ran in that time and, with --nodes, on any of those nodes. */
int schedule_load(struct schedule *schedule, struct report *report, double since, double until,
		  struct error *error);
void schedule_free(struct schedule *schedule);

/* Returns the job's index, or -1. */
int schedule_find(const struct schedule *schedule, s64 id);
/*
 * Puts the indexes of the jobs that a sample belongs to in schedule->running, and returns how many
 * they are. A node's samples must come in the order of time.
 */
u32 schedule_attribute(struct schedule *schedule, const struct sweep_row *row);

#endif
