/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The reports of prologs and epilogs that the next collector must know of, in a file beside the
 * control socket. A collector keeps its running jobs there, and `kmetric ctl` adds what it could
 * not deliver. A line is
 *
 *	VERSION BOOT_ID UNIX_NS start|end ID [USER]
 */
#ifndef KMETRIC_LIB_JOB_REPORTS_H
#define KMETRIC_LIB_JOB_REPORTS_H

#include "lib/error.h"

#define JOB_REPORTS_SUFFIX ".jobs"

/* In the words that were typed. */
struct job_report {
	const char *id;
	const char *user; /* may be NULL */
	u64 wall_ns;
	bool ends;
};

typedef int job_report_fn(const struct job_report *report, struct error *error);

int job_reports_append(const char *control, const struct job_report *report, struct error *error);
int job_reports_replace(const char *control, const struct job_report *reports, u32 count,
			struct error *error);
/* Passes on those of this boot, and logs any that fail. False if there is no file to go by. */
bool job_reports_read(const char *control, job_report_fn *take);

#endif
