/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * kmetric report. A kind of report is one file and one row in main.c. It reads samples with a
 * sweep (sweep.h), fills report->result, and draws into report->plot if there is one.
 */
#ifndef KMETRIC_CLI_REPORT_REPORT_H
#define KMETRIC_CLI_REPORT_REPORT_H

#include "cli/report/archive.h"
#include "cli/report/plot.h"
#include "cli/report/result.h"
#include "cli/report/roster.h"

#define REPORT_MARGIN_UNSET (~0ULL)

struct report_options {
	char *db;
	char *since;
	char *until;
	char *nodes;
	char *instance;
	char *coordinates;
	char *at;
	char *table;
	char *plot;
	char *html;
	u64 margin_ns;
	u64 top;
	bool memory;
	bool csv;
	bool json;
};

struct report {
	struct report_options options;
	const char *subject; /* the argument after the kind, or NULL */
	s64 job_id;	     /* if that is a job */
	const char *subjob;  /* and if it is a member of a PBS array, its instance in the job set */
	/* A failure sticks to either of these, and main() reports it. */
	struct archive archive;
	struct db *db;	      /* for the tables nodes, metrics, jobs and job_nodes: see merge.h */
	double since, until;  /* Unix seconds, both included; infinite unless given */
	double at;	      /* NAN unless given */
	struct roster roster; /* the nodes that --nodes chose, or all */
	struct result result;
	struct plot *plot;
};

/* How many rows to show of a ranking of @count. */
static inline u32 report_top(const struct report *report, u32 count)
{
	return report->options.top ? MIN(report->options.top, count) : count;
}

int report_heatmap(struct report *report, struct error *error);
int report_job(struct report *report, struct error *error);
int report_links(struct report *report, struct error *error);
int report_mpi(struct report *report, struct error *error);
int report_outliers(struct report *report, struct error *error);
int report_workload(struct report *report, struct error *error);

#endif
