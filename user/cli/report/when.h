/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Times as people type and read them. Without a zone they are local. */
#ifndef KMETRIC_CLI_REPORT_WHEN_H
#define KMETRIC_CLI_REPORT_WHEN_H

#include "lib/error.h"

/*
 * 2027-01-31, 2027-01-31T08:30[:15.5][Z|+01:00], 08:30, Unix seconds, now, today, yesterday, and
 * a time ago: -2h, now-2h, 2h ago, 2h.
 */
int when_parse(const char *text, double now, double *seconds, struct error *error);
/* For option_spec.check. */
int when_check(const char *text, struct error *error);

#define WHEN_TEXT_SIZE 48

char *when_format(char out[WHEN_TEXT_SIZE], double seconds);
/* Text that lasts until the end of the block. */
#define when_text(seconds) when_format((char[WHEN_TEXT_SIZE]){ 0 }, seconds)

/* Writes the zone at that time, as "UTC" or "UTC+01:00", and returns its seconds east of UTC. */
long when_zone(char out[WHEN_TEXT_SIZE], double seconds);

#endif
