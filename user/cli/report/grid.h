/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Rows of values against time, in a fixed number of bins however many samples there are. */
#ifndef KMETRIC_CLI_REPORT_GRID_H
#define KMETRIC_CLI_REPORT_GRID_H

#include "cli/report/plot.h"

/* What a bin keeps of its values. */
enum grid_fold {
	GRID_MEAN,
	GRID_MAX,
	GRID_MIN
};

struct grid_bins {
	double since; /* where the first starts */
	double step;
	u32 count;
};

struct grid {
	struct grid_bins bins;
	u32 nr_rows;
	double *values; /* row by row; NAN where there was none */
	u32 *counts;
};

/* At most @most bins, each a whole number of intervals. */
struct grid_bins grid_bins(double since, double until, double interval, u32 most);

static inline double grid_time(const struct grid_bins *bins, u32 bin)
{
	return bins->since + bin * bins->step;
}

static inline double *grid_row(const struct grid *grid, u32 row)
{
	return grid->values + (size_t)row * grid->bins.count;
}

void grid_init(struct grid *grid, struct grid_bins bins, u32 nr_rows);
void grid_free(struct grid *grid);
void grid_add(struct grid *grid, u32 row, enum grid_fold fold, double time, double value);

/*
 * For plots: fills the holes that are only a row's usual distance between samples, as when one
 * node samples less often than the rest. Outages stay holes.
 */
void grid_bridge(struct grid *grid);
/* A row as plot_data() of x and y. @east is from plot_time_axis(). */
const char *grid_line(const struct grid *grid, u32 row, struct plot *plot, double east,
		      double divisor);

#endif
