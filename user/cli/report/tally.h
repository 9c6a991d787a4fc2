/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Means, peaks, medians and rankings. A tally starts zeroed. */
#ifndef KMETRIC_CLI_REPORT_TALLY_H
#define KMETRIC_CLI_REPORT_TALLY_H

#include <math.h>

#include "lib/util.h"

struct tally {
	double sum;
	double weight;
	double peak;
	double peak_time;
};

/* A rate weighs the seconds that it covers, and a gauge 1. Returns whether it is the new peak. */
static inline bool tally_add(struct tally *tally, double value, double weight, double time)
{
	bool is_peak = !tally->weight || value > tally->peak;

	if (isnan(value))
		return false;
	if (is_peak) {
		tally->peak = value;
		tally->peak_time = time;
	}
	tally->sum += value * weight;
	tally->weight += weight;
	return is_peak;
}

/* These are NAN if there was no value. */

static inline double tally_mean(const struct tally *tally)
{
	return tally->weight ? tally->sum / tally->weight : NAN;
}

static inline double tally_peak(const struct tally *tally)
{
	return tally->weight ? tally->peak : NAN;
}

/* Sorts the values too. */
double tally_median(double *values, u32 count);

typedef double tally_key_fn(u32 index, const void *context);

/* Sorts indexes by their keys, the highest first, and those with equal keys by index. */
void tally_rank(u32 *indexes, u32 count, tally_key_fn *key, const void *context);

#endif
