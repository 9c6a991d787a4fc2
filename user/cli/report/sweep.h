/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * One pass over a view, in the order of time. It reads in short transactions, because a long one
 * would keep the aggregator from emptying its log, and it keeps one sample for each node.
 */
#ifndef KMETRIC_CLI_REPORT_SWEEP_H
#define KMETRIC_CLI_REPORT_SWEEP_H

#include "cli/report/lookup.h"

#define SWEEP_MAX_VALUES 8

/* How the rows of one sample become one value. */
enum sweep_fold {
	SWEEP_EACH_ROW,
	SWEEP_SUM,
	SWEEP_MAX
};

struct sweep_row {
	double time;
	u32 node;
	s64 job_id;			 /* if asked for; 0 for none, several or unknown */
	const char *instance;		 /* if asked for, with SWEEP_EACH_ROW */
	double seconds;			 /* if asked for: what a rate is the mean of */
	double values[SWEEP_MAX_VALUES]; /* NAN if missing */
};

struct sweep {
	const char *view;
	const char *values[SWEEP_MAX_VALUES]; /* SQL; the rest are NULL */
	const char *where;		      /* SQL, or NULL */
	enum sweep_fold fold;
	bool wants_job, wants_instance, wants_seconds;
	const struct roster *roster;
	double since, until; /* both included */
	double interval;     /* between a node's samples, from sweep_narrow() */
};

typedef void sweep_fn(const struct sweep_row *row, void *context);

/* For the report's nodes and times. A node's counters add up, and its highest gauge counts. */
struct sweep sweep_of_metric(const struct report *report, const struct metric_source *source);
/* Moves the times in to the first and last samples. Returns false if there is none. */
bool sweep_narrow(struct report *report, struct sweep *sweep);
/* The error for that case, which says when there are samples of @what. */
int sweep_refuse_empty(struct report *report, const struct sweep *sweep, const char *what,
		       struct error *error);
void sweep_run(struct report *report, const struct sweep *sweep, sweep_fn *take, void *context);

/* The same in a thread and a connection of its own. A failure sticks to the report's database. */
struct sweep_thread *sweep_start(struct report *report, const struct sweep *sweep, sweep_fn *take,
				 void *context);
void sweep_wait(struct report *report, struct sweep_thread *thread);

/* Adds the facts that say what was read. @source may be NULL. */
void sweep_describe(struct report *report, const struct sweep *sweep,
		    const struct metric_source *source);

#endif
