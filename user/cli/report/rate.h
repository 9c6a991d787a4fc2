/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Rates from a node's successive samples. The rules are those of the rate views (views.c), and a
 * test holds the two together. Unlike a view, this goes on from one daily file into the next.
 */
#ifndef KMETRIC_CLI_REPORT_RATE_H
#define KMETRIC_CLI_REPORT_RATE_H

#include "cli/report/scan.h"

/* A copy of a series' last sample. Starts zeroed. */
struct rate_base {
	const struct archive_file *file;
	s64 incarnation;
	s64 mono_ns;
	struct scan_layout *layout; /* NULL if there is no sample */
	long double *values;
	u32 capacity;
};

void rate_base_set(struct rate_base *base, const struct scan *scan,
		   const struct scan_sample *sample);
void rate_base_free(struct rate_base *base);

/* The time from the base to the sample, or 0 if the sample does not follow it. */
double rate_seconds(const struct rate_base *base, const struct scan *scan,
		    const struct scan_sample *sample);
/* The base's values for that row of the sample, or NULL if the instance is new. */
const long double *rate_find_row(const struct rate_base *base, const struct scan *scan,
				 const struct scan_sample *sample, u32 row);
/* How much a counter has risen, or NAN. @top is its largest value if it is narrow, and else 0. */
double rate_rise(long double now, long double before, s64 top, bool after_gap);

#endif
