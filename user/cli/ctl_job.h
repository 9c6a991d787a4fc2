/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_CLI_CTL_JOB_H
#define KMETRIC_CLI_CTL_JOB_H

#include "cli/daemon.h"

/* If @words report a job, turns its user into a uid: the collector must not wait for that. */
int ctl_job_resolve(struct string_list *words, struct error *error);
/*
 * For @words that reached no daemon, with @err. If they report a job, leaves them for the next
 * collector, and adds that to @error. Returns @err, or 0 if one has just come and taken them.
 */
int ctl_job_keep(const struct daemon_choice *choice, const struct string_list *words, int err,
		 struct error *error);

#endif
