/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One pass over some metrics of a set, through all files, in the order of time. */
#ifndef KMETRIC_CLI_REPORT_SWEEP_H
#define KMETRIC_CLI_REPORT_SWEEP_H

#include "cli/report/lookup.h"

/* How the rows of one sample become one value. */
enum sweep_fold {
	SWEEP_EACH_ROW,
	SWEEP_SUM,
	SWEEP_MAX
};

struct sweep_row {
	double time;
	u32 node;
	s64 job_id;			 /* 0 for none, several or unknown */
	const char *instance;		 /* with SWEEP_EACH_ROW */
	double seconds;			 /* what the rates are the mean of; 0 if there are none */
	double values[SCAN_MAX_METRICS]; /* NAN if missing */
};

/* If any metric is a rate, there is no row for the first sample of a series or an instance. */
struct sweep {
	struct scan_query query;
	formula_fn *formula; /* if not NULL, it gives the one value of a row */
	enum sweep_fold fold;

	/* From sweep_narrow(). */
	double first, last; /* the times of its rows */
	double interval;    /* between a node's samples */
};

typedef void sweep_fn(const struct sweep_row *row, void *context);

/* For the report's nodes and times. A node's counters add up, and its highest gauge counts. */
struct sweep sweep_of_metric(const struct report *report, const struct metric_source *source);
/* Finds the first and last rows, and ends the sweep there. Returns false if there is none. */
bool sweep_narrow(struct report *report, struct sweep *sweep);
/* The error for that case, which says when there are samples of @what. */
int sweep_refuse_empty(struct report *report, const struct sweep *sweep, const char *what,
		       struct error *error);
/* Several may run at once, in threads. A failure sticks to the report's archive. */
void sweep_run(struct report *report, const struct sweep *sweep, sweep_fn *take, void *context);

/* Adds the facts that say what was read. @source may be NULL. */
void sweep_describe(struct report *report, double since, double until,
		    const struct metric_source *source);

#endif
