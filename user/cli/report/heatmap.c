// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric report heatmap: nodes against time. Each cell keeps its highest value, never a mean. */
#include "cli/report/grid.h"
#include "cli/report/human.h"
#include "cli/report/sweep.h"
#include "cli/report/tally.h"
#include "cli/report/torus.h"
#include "cli/report/when.h"

#define WIDTH	      1200
#define HEIGHT	      730
#define FRAME_LEFT    190
#define FRAME_TOP     65
#define FRAME_WIDTH   900
#define FRAME_HEIGHT  600
#define TORUS_HEIGHT  680
#define CELL_PIXELS   3 /* at least, each way */
#define MAX_NODE_TICS 24

struct heatmap {
	struct report *report;
	struct metric_source source;
	struct sweep sweep;
	struct tally *tallies; /* by node */
	u32 *nodes;	       /* those with values, the highest first */
	u32 nr_nodes;
	u32 hottest;
	double lowest;
	u32 nodes_per_row;
	struct grid grid;
};

static void take_sample(const struct sweep_row *row, void *context)
{
	struct heatmap *map = context;

	tally_add(&map->tallies[row->node], row->values[0], row->seconds ?: 1, row->time);
	grid_add(&map->grid, row->node / map->nodes_per_row, GRID_MAX, row->time, row->values[0]);
	if (row->values[0] < map->lowest)
		map->lowest = row->values[0];
}

static double peak_of(u32 node, const void *tallies)
{
	return ((const struct tally *)tallies)[node].peak;
}

static void add_hottest(struct heatmap *map)
{
	struct report *report = map->report;
	struct result *result = &report->result;
	struct result_table *table = result_table(result, "nodes", "The highest nodes",
						  "node peak peak_time mean");
	const char *unit = map->source.unit;

	for (u32 i = 0; i < report_top(report, map->nr_nodes); i++) {
		const struct tally *tally = &map->tallies[map->nodes[i]];

		result_add(result, table, CELL_TEXT(report->roster.names[map->nodes[i]]),
			   CELL_NUMBER(tally->peak, unit), CELL_TIME(tally->peak_time),
			   CELL_NUMBER(tally_mean(tally), unit));
	}
}

static void add_cells(struct heatmap *map)
{
	const struct roster *roster = &map->report->roster;
	struct result *result = &map->report->result;
	struct result_table *table = result_detail(result, "cells",
						   "The highest value in each cell",
						   "time first_node last_node value");

	for (u32 bin = 0; table && bin < map->grid.bins.count; bin++) {
		for (u32 row = 0; row < map->grid.nr_rows; row++) {
			u32 first = row * map->nodes_per_row;
			u32 last = MIN(first + map->nodes_per_row, roster->count) - 1;

			result_add(result, table, CELL_TIME(grid_time(&map->grid.bins, bin)),
				   CELL_TEXT(roster->names[first]), CELL_TEXT(roster->names[last]),
				   CELL_NUMBER(grid_row(&map->grid, row)[bin], map->source.unit));
		}
	}
}

static void draw_axes(struct heatmap *map, struct plot *plot)
{
	const struct roster *roster = &map->report->roster;
	u32 nr_rows = map->grid.nr_rows, every = (nr_rows + MAX_NODE_TICS - 1) / MAX_NODE_TICS;

	plot_frame(plot, FRAME_LEFT, FRAME_TOP, FRAME_WIDTH, FRAME_HEIGHT);
	plot_command(plot, "unset grid; set yrange [-0.5:%u - 0.5]; set ytics ()", nr_rows);
	for (u32 row = 0; row < nr_rows; row += every)
		plot_command(plot, "set ytics add (%s %u)",
			     plot_tic(plot, roster->names[row * map->nodes_per_row]), row);
	plot_command(plot, "set label 1 'Node' at screen 0.012, graph 0.5 center rotate");
	plot_command(plot, "set colorbox user origin graph 1.015, 0 size graph 0.02, 1");
	plot_command(plot, "set cblabel offset 1, 0");
	plot_command(plot, "set object 1 rectangle from graph 0, 0 to graph 1, 1 behind "
			   "fillcolor rgb '#c8c8c8' fillstyle solid noborder");
}

/* gnuplot needs two pixels each way to find an image's scale, so each cell is two by two. */
static const char *doubled_image(struct heatmap *map, struct plot *plot, double divisor)
{
	u32 width = 2 * map->grid.bins.count, height = 2 * map->grid.nr_rows;
	double *pixels = xzalloc((size_t)width * height * sizeof(*pixels));
	const char *source;

	for (u32 y = 0; y < height; y++)
		for (u32 x = 0; x < width; x++)
			pixels[y * width + x] = grid_row(&map->grid, y / 2)[x / 2] / divisor;
	source = plot_image(plot, pixels, height, width);
	free(pixels);
	return source;
}

/* Returns the divisor of the colour scale. */
static double draw_map(struct heatmap *map, struct plot *plot)
{
	const struct tally *hottest = &map->tallies[map->hottest];
	const struct grid_bins *bins = &map->grid.bins;
	double start = bins->since - map->sweep.interval / 2;
	double east = plot_time_axis(plot, start, start + bins->count * bins->step, 10);
	double divisor = plot_unit(plot, "cb", "", map->source.unit,
				   MAX(fabs(hottest->peak), fabs(map->lowest)));
	double top = hottest->peak / divisor, bottom = map->lowest / divisor;
	char *peak = human_cell(CELL_NUMBER(hottest->peak, map->source.unit));
	char *step = human_cell(CELL_NUMBER(bins->step, "s"));

	draw_axes(map, plot);
	plot_command(plot, "set palette defined (0 '#fffff0', 1 '#ffe48a', 2 '#fd9a3c', "
			   "3 '#dc2a1e', 4 '#4a0020')");
	plot_command(plot, "set cbrange [%.17g:%.17g]", bottom,
		     top > bottom ? top : bottom + MAX(fabs(bottom), 1));
	plot_command(plot, "set title %s font ',14' offset 0, 0.8",
		     plot_text(plot, "%s", map->report->result.title));
	plot_command(plot, "set label 2 %s at graph 0.5, graph 1 center offset 0, 0.9",
		     plot_text(plot,
			       "Each cell is the highest value of %u node%s in %s. "
			       "Circled: %s on %s. Grey: no data.",
			       map->nodes_per_row, map->nodes_per_row == 1 ? "" : "s", step, peak,
			       map->report->roster.names[map->hottest]));
	plot_command(plot,
		     "set label 3 '' at first %.6f, %u front point pointtype 6 pointsize 3 "
		     "linewidth 2 linecolor rgb " PLOT_BLUE,
		     hottest->peak_time + east, map->hottest / map->nodes_per_row);
	grid_bridge(&map->grid);
	plot_command(plot, "plot %s origin=(%.6f, -0.25) dx=%.9f dy=0.5 with image",
		     doubled_image(map, plot, divisor), start + east + bins->step / 4,
		     bins->step / 2);
	free(peak);
	free(step);
	return divisor;
}

static void draw(struct heatmap *map, struct plot *plot, const struct torus *torus)
{
	double divisor;

	plot_begin(plot, WIDTH, HEIGHT + (torus ? TORUS_HEIGHT : 0));
	plot_command(plot, "set multiplot");
	divisor = draw_map(map, plot);
	if (torus) {
		plot_frame(plot, 360, HEIGHT + 190, 560, TORUS_HEIGHT - 330);
		torus_draw(torus, plot, map->lowest, map->tallies[map->hottest].peak, divisor);
	}
	plot_command(plot, "unset multiplot");
}

static int read_map(struct heatmap *map, struct error *error)
{
	struct report *report = map->report;
	u32 nr_nodes = report->roster.count, most_rows = FRAME_HEIGHT / CELL_PIXELS;
	struct sweep *sweep = &map->sweep;

	*sweep = sweep_of_metric(report, &map->source);
	if (!sweep_narrow(report, sweep))
		return sweep_refuse_empty(report, sweep, map->source.name, error);
	map->nodes_per_row = (nr_nodes + most_rows - 1) / most_rows;
	map->tallies = xzalloc(nr_nodes * sizeof(*map->tallies));
	map->nodes = xzalloc(nr_nodes * sizeof(*map->nodes));
	grid_init(&map->grid,
		  grid_bins(sweep->first, sweep->last, sweep->interval, FRAME_WIDTH / CELL_PIXELS),
		  (nr_nodes + map->nodes_per_row - 1) / map->nodes_per_row);
	sweep_run(report, sweep, take_sample, map);

	for (u32 node = 0; node < nr_nodes; node++)
		if (map->tallies[node].weight)
			map->nodes[map->nr_nodes++] = node;
	if (!map->nr_nodes)
		return sweep_refuse_empty(report, sweep, map->source.name, error);
	tally_rank(map->nodes, map->nr_nodes, peak_of, map->tallies);
	map->hottest = map->nodes[0];
	return 0;
}

int report_heatmap(struct report *report, struct error *error)
{
	struct heatmap map = { .report = report, .lowest = INFINITY };
	struct result *result = &report->result;
	struct torus *torus = NULL;
	int err = lookup_subject_metric(report, &map.source, error);

	if (!err && report->options.at && !report->options.coordinates)
		err = error_set(error, -EINVAL, "--at is the time of the --coordinates snapshot");
	if (!err && report->options.coordinates)
		err = torus_open(report, &torus, error);
	if (!err)
		err = read_map(&map, error);
	if (err)
		goto cleanup;
	result->title = result_keep(result, "%s%s by node and time", map.source.name,
				    map.source.is_counter ? " per second," : "");
	sweep_describe(report, map.sweep.first, map.sweep.last, &map.source);
	result_fact(result, "nodes", CELL_INTEGER(map.nr_nodes));
	add_hottest(&map);
	add_cells(&map);
	if (torus)
		err = torus_snapshot(torus, &map.sweep, map.source.unit,
				     map.tallies[map.hottest].peak_time, error);
	if (!err && report->plot)
		draw(&map, report->plot, torus);
cleanup:
	torus_free(torus);
	grid_free(&map.grid);
	free(map.nodes);
	free(map.tallies);
	return err;
}
