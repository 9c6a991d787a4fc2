// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/grid.h"

#include <math.h>

/* More than the error of a Unix time in a double, and less than a tick's resolution. */
#define TIME_SLACK 5e-7

struct grid_bins grid_bins(double since, double until, double interval, u32 most)
{
	double span = until - since + TIME_SLACK;
	double step = interval * ceil((floor(span / interval) + 1) / most);

	return (struct grid_bins){ since, step, MIN(floor(span / step) + 1, most) };
}

void grid_init(struct grid *grid, struct grid_bins bins, u32 nr_rows)
{
	size_t count = (size_t)nr_rows * bins.count;

	*grid = (struct grid){ bins, nr_rows, xzalloc(count * sizeof(double)),
			       xzalloc(count * sizeof(u32)) };
	for (size_t i = 0; i < count; i++)
		grid->values[i] = NAN;
}

void grid_free(struct grid *grid)
{
	free(grid->values);
	free(grid->counts);
}

void grid_add(struct grid *grid, u32 row, enum grid_fold fold, double time, double value)
{
	double bin = (time - grid->bins.since + TIME_SLACK) / grid->bins.step;
	size_t at = (size_t)row * grid->bins.count + (u32)MIN(MAX(bin, 0), grid->bins.count - 1);
	double *kept = &grid->values[at];

	if (isnan(value))
		return;
	if (!grid->counts[at]++)
		*kept = value;
	else if (fold == GRID_MEAN)
		*kept += (value - *kept) / grid->counts[at];
	else
		*kept = fold == GRID_MAX ? MAX(*kept, value) : MIN(*kept, value);
}

/* The median distance between bins with values, or 0 if there are too few to tell. */
static u32 usual_distance(const double *values, u32 count)
{
	u32 *tallies = xzalloc(count * sizeof(*tallies));
	u32 last = count, nr_distances = 0, distance = 0;

	for (u32 bin = 0; bin < count; bin++) {
		if (isnan(values[bin]))
			continue;
		if (last < bin) {
			tallies[bin - last]++;
			nr_distances++;
		}
		last = bin;
	}
	for (u32 seen = 0; nr_distances > 1 && 2 * seen < nr_distances;)
		seen += tallies[++distance];
	free(tallies);
	return distance;
}

void grid_bridge(struct grid *grid)
{
	u32 count = grid->bins.count;

	for (u32 row = 0; row < grid->nr_rows; row++) {
		double *values = grid_row(grid, row);
		u32 longest = usual_distance(values, count) * 3 / 2, last = count;

		for (u32 bin = 0; bin < count; bin++) {
			if (isnan(values[bin]))
				continue;
			for (u32 hole = last + 1; hole < bin && bin - last <= longest; hole++)
				values[hole] = values[last];
			last = bin;
		}
	}
}

const char *grid_line(const struct grid *grid, u32 row, struct plot *plot, double east,
		      double divisor)
{
	u32 count = grid->bins.count, nr_points = 0;
	double *points = xzalloc(4 * count * sizeof(*points));
	const double *values = grid_row(grid, row);
	const char *source;

	for (u32 bin = 0; bin < count; bin++) {
		bool is_alone = (!bin || isnan(values[bin - 1])) &&
				(bin + 1 == count || isnan(values[bin + 1]));

		/* A value with no neighbour becomes a short dash, since a line needs two ends. */
		for (int side = -is_alone; side <= is_alone; side += 2, nr_points++) {
			points[2 * nr_points] = grid_time(&grid->bins, bin) + east +
						side * grid->bins.step / 2;
			points[2 * nr_points + 1] = values[bin] / divisor;
		}
	}
	source = plot_data(plot, points, nr_points, 2);
	free(points);
	return source;
}
