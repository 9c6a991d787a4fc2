/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What status and ctl share: which daemons to ask. */
#ifndef KMETRIC_CLI_DAEMON_H
#define KMETRIC_CLI_DAEMON_H

#include "lib/clock.h"
#include "lib/options.h"

struct daemon_choice {
	char *control;
	u64 timeout_ns;
};

/* Rows for the table of a struct that has a member "daemon". */
/* clang-format off */
#define DAEMON_OPTIONS(owner) \
	{ "control", OPTION_STRING(owner, daemon.control), .arg = "PATH", \
	  .help = "the daemon's control socket, or an instance: collector, aggregator-2 " \
		  "(default: what this user is running)" }, \
	{ "timeout", OPTION_DURATION(owner, daemon.timeout_ns), .preset = "10s", \
	  .min = NSEC_PER_MSEC, .help = "how long the daemon may be silent" }
/* clang-format on */

/* Gives the path of at least one control socket. */
int daemon_find(const struct daemon_choice *choice, struct string_list *paths, struct error *error);

#endif
