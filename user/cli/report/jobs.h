/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finding a job by what a user typed, and what the database knows of it. */
#ifndef KMETRIC_CLI_REPORT_JOBS_H
#define KMETRIC_CLI_REPORT_JOBS_H

#include "cli/report/report.h"

/*
 * Sets report->job_id and report->subjob from the subject: an id, a label in Slurm's accounting, or
 * an id as PBS writes it. Moves the times in to those at which the report may need samples.
 */
int jobs_find_subject(struct report *report, double *since, double *until, struct error *error);

/* Fails if the database has no job at all. */
int jobs_require_any(struct report *report, struct error *error);
/* @column is SQL on the jobs table. Returns NULL for NULL. */
const char *jobs_text(struct report *report, s64 job_id, const char *column);

#endif
