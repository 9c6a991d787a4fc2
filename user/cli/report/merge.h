/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Makes the small tables of several files look like one file's. They become temporary tables of
 * report->db, which hide its own, and get only what a report asks for. With one file, all of these
 * do nothing.
 */
#ifndef KMETRIC_CLI_REPORT_MERGE_H
#define KMETRIC_CLI_REPORT_MERGE_H

#include "cli/report/report.h"

void merge_begin(struct report *report);
/* Fills nodes, metrics and _sets from the newest file and those that have samples of that time. */
void merge_names(struct report *report, double since, double until);
/*
 * Adds to jobs and job_nodes. @choice is the SQL that follows "FROM jobs". It goes from the newest
 * file back to the start of the jobs that it has found.
 */
void merge_jobs(struct report *report, const char *choice);
/* The same for the jobs that ran in that time. */
void merge_jobs_between(struct report *report, double since, double until);

#endif
