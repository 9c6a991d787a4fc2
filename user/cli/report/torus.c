// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/torus.h"

#include "cli/report/coordinates.h"
#include "cli/report/tally.h"
#include "cli/report/when.h"

/* Values in this lowest part of the colour scale are faint dots, which hide nothing. */
#define FAINT_SHARE 0.1

struct nearest {
	double value;
	double distance; /* of its time from the snapshot's */
};

struct torus {
	struct report *report;
	struct place *places;	  /* by node */
	struct nearest *readings; /* by node */
	double time;
	u32 *nodes; /* those with a place and a value, the highest first */
	u32 nr_nodes;
};

int torus_open(struct report *report, struct torus **out, struct error *error)
{
	struct torus *torus = xzalloc(sizeof(*torus));
	u32 count = report->roster.count;

	torus->report = report;
	torus->places = xzalloc(count * sizeof(*torus->places));
	torus->readings = xzalloc(count * sizeof(*torus->readings));
	torus->nodes = xzalloc(count * sizeof(*torus->nodes));
	*out = torus;
	return coordinates_read(report->options.coordinates, &report->roster, torus->places, error);
}

void torus_free(struct torus *torus)
{
	if (!torus)
		return;
	free(torus->places);
	free(torus->readings);
	free(torus->nodes);
	free(torus);
}

static void take_sample(const struct sweep_row *row, void *context)
{
	struct torus *torus = context;
	struct nearest reading = { row->values[0], fabs(row->time - torus->time) };

	if (!isnan(reading.value) && reading.distance < torus->readings[row->node].distance)
		torus->readings[row->node] = reading;
}

static double value_of(u32 node, const void *readings)
{
	return ((const struct nearest *)readings)[node].value;
}

static void add_table(struct torus *torus, const char *unit)
{
	struct report *report = torus->report;
	struct result *result = &report->result;
	struct result_table *table = result_table(result, "snapshot",
						  "The highest nodes of the snapshot",
						  "node x y z value");

	result_fact(result, "snapshot_time", CELL_TIME(torus->time));
	for (u32 i = 0; i < report_top(report, torus->nr_nodes); i++) {
		u32 node = torus->nodes[i];
		const double *at = torus->places[node].at;

		result_add(result, table, CELL_TEXT(report->roster.names[node]),
			   CELL_NUMBER(at[0], ""), CELL_NUMBER(at[1], ""), CELL_NUMBER(at[2], ""),
			   CELL_NUMBER(torus->readings[node].value, unit));
	}
}

int torus_snapshot(struct torus *torus, const struct sweep *whole, const char *unit, double time,
		   struct error *error)
{
	struct report *report = torus->report;
	const struct roster *roster = &report->roster;
	u32 nr_unplaced = 0, unplaced = 0;
	struct sweep sweep = *whole;

	torus->time = isnan(report->at) ? time : report->at;
	/*
	 * Nodes that tick freely have no moment in common, so each gives its nearest sample.
	 * A rate may need one before that, from the file of the day before.
	 */
	sweep.query.since = torus->time - 1.75 * sweep.interval;
	sweep.query.until = torus->time + 0.75 * sweep.interval;
	for (u32 node = 0; node < roster->count; node++)
		torus->readings[node] = (struct nearest){ NAN, 0.75 * sweep.interval };
	sweep_run(report, &sweep, take_sample, torus);

	for (u32 node = 0; node < roster->count; node++) {
		if (isnan(torus->readings[node].value))
			continue;
		if (torus->places[node].line)
			torus->nodes[torus->nr_nodes++] = node;
		else if (!nr_unplaced++)
			unplaced = node;
	}
	if (!torus->nr_nodes)
		return error_set(error, -ENODATA, "no node in %s has a value at %s",
				 report->options.coordinates, when_text(torus->time));
	if (nr_unplaced)
		result_note(&report->result,
			    "The snapshot lacks %u node%s with no coordinates, such as %s.",
			    nr_unplaced, nr_unplaced == 1 ? "" : "s", roster->names[unplaced]);
	tally_rank(torus->nodes, torus->nr_nodes, value_of, torus->readings);
	add_table(torus, unit);
	return 0;
}

static void draw_axes(const struct torus *torus, struct plot *plot)
{
	plot_command(plot, "unset label; unset object; set view 66, 28; set xyplane 0");
	plot_command(plot, "set border 4095; set format x '%%g' numeric");
	for (int axis = 0; axis < 3; axis++) {
		double low = INFINITY, high = -INFINITY;

		for (u32 node = 0; node < torus->report->roster.count; node++) {
			if (!torus->places[node].line)
				continue;
			low = fmin(low, torus->places[node].at[axis]);
			high = fmax(high, torus->places[node].at[axis]);
		}
		plot_command(plot, "set %crange [%.17g:%.17g]", 'x' + axis, low - 0.5, high + 0.5);
		plot_command(plot, "set %ctics %.0f; set %clabel '%c'", 'x' + axis,
			     ceil((high - low + 1) / 6), 'x' + axis, 'X' + axis);
	}
	plot_command(plot, "set xtics offset 0, -0.4; set ytics offset 1, -0.2");
	plot_command(plot, "unset colorbox");
}

void torus_draw(const struct torus *torus, struct plot *plot, double lowest, double highest,
		double divisor)
{
	double(*points)[5] = xzalloc(torus->nr_nodes * sizeof(*points));
	double range = highest > lowest ? highest - lowest : 1;
	u32 count = torus->nr_nodes, nr_faint = 0;

	/* The highest are drawn last, on top of the others. */
	for (u32 i = 0; i < count; i++) {
		u32 node = torus->nodes[count - 1 - i];
		double value = torus->readings[node].value, share = (value - lowest) / range;

		memcpy(points[i], torus->places[node].at, sizeof(torus->places[node].at));
		points[i][3] = 0.6 + 1.4 * MIN(share, 1);
		points[i][4] = value / divisor;
		nr_faint += share < FAINT_SHARE;
	}
	draw_axes(torus, plot);
	plot_command(
		plot, "unset title; set label %s at screen 0.53, screen 0.45 center font ',14'",
		plot_text(plot, "The network at %s, in the same colours", when_text(torus->time)));
	plot_command(plot,
		     "splot %s using 1:2:3 with points pointtype 7 pointsize %g "
		     "linecolor rgb '#d4d4d4', \\",
		     plot_data(plot, points[0], nr_faint, 5), count > 2000 ? 0.1 : 0.5);
	plot_command(plot,
		     "%s using 1:2:3:4:5 with points pointtype 7 pointsize variable "
		     "linecolor palette",
		     plot_data(plot, (double *)(points + nr_faint), count - nr_faint, 5));
	free(points);
}
