// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The histogram of one run or two, above each run's disturbances over time. */
#include "cli/report/plot.h"

#include <math.h>

#include "cli/noise/record.h"

#define WIDTH	     1100
#define PANEL_HEIGHT 330

static const char *const colours[] = { PLOT_BLUE, PLOT_RED };

static const char *points_of(struct plot *plot, struct buffer *values, u32 nr_columns)
{
	const char *source = plot_data(plot, (double *)values->data,
				       values->size / sizeof(double) / nr_columns, nr_columns);

	buffer_free(values);
	return source;
}

static void add_point(struct buffer *values, double x, double y)
{
	buffer_add(values, (double[]){ x, y }, 2 * sizeof(double));
}

static const char *title_of(struct plot *plot, const struct record *record)
{
	const json_t *all = json_object_get(record->json, "all");

	return plot_text(plot, "%s: slowdown %.3f %%, disturbed %.3f %% of the time",
			 record->label[0] ?
				 record->label :
				 json_string_value(json_object_get(record->json, "node")),
			 100 * number_at(all, "slowdown"), 100 * number_at(all, "disturbed"));
}

static void begin_panel(struct plot *plot, u32 panel)
{
	plot_frame(plot, 90, panel * PANEL_HEIGHT + 40, WIDTH - 130, PANEL_HEIGHT - 100);
}

/* Boxes and crosses, which stay apart where they overlap. The first bin is drawn a quarter wide. */
static void plot_histograms(struct plot *plot, const struct record *records, u32 count,
			    double longest_us)
{
	static const char *const styles[] = {
		"using (sqrt($1*$2)):3:1:2:(0.5):3 with boxxyerror fillstyle solid 0.45",
		"using (sqrt($1*$2)):3 with points pointtype 2 linewidth 2",
	};

	begin_panel(plot, 0);
	plot_command(plot, "set logscale xy; set key top right; set xrange [0.7:%f]", longest_us);
	plot_command(plot, "set yrange [0.5:*]; set ylabel 'Quanta'; set xlabel %s",
		     plot_text(plot, "Time beyond the median quantum (µs)"));
	plot_command(plot, "set title %s; plot \\",
		     plot_text(plot, "Fixed work quanta of %g µs",
			       number_at(records[0].json, "quantum_ns") / 1e3));
	for (u32 run = 0; run < count; run++) {
		struct buffer values = { 0 };
		const json_t *bin;
		size_t i;

		json_array_foreach(json_object_get(records[run].json, "histogram"), i, bin) {
			double to = number_at(bin, "to_ns") / 1e3;
			double row[] = { to / exp2(0.25), to, number_at(bin, "count") };

			buffer_add(&values, row, sizeof(row));
		}
		plot_command(plot, "%s %s linecolor rgb %s title %s%s", points_of(plot, &values, 3),
			     styles[run % 2], colours[run % 2], title_of(plot, &records[run]),
			     run + 1 < count ? ", \\" : "");
	}
}

static const char *disturbances_of(struct plot *plot, const json_t *run, bool periodic)
{
	struct buffer values = { 0 };
	const json_t *cpu, *one;
	size_t i, j;

	json_array_foreach(json_object_get(run, "cpus"), i, cpu)
		json_array_foreach(json_object_get(cpu, "longest"), j, one)
			if (periodic == !!json_integer_value(json_array_get(one, 2)))
				add_point(&values, json_number_value(json_array_get(one, 0)) / 1e9,
					  json_number_value(json_array_get(one, 1)) / 1e3);
	/* Out of range, and there so that a run with no disturbance still has its frame. */
	add_point(&values, -1, 1);
	return points_of(plot, &values, 2);
}

static void plot_timeline(struct plot *plot, const struct record *record, u32 run,
			  double longest_us)
{
	begin_panel(plot, 1 + run);
	plot_command(plot, "unset logscale x; set xrange [0:%f]; set yrange [%f:%f]",
		     number_at(record->json, "duration_ns") / 1e9,
		     fmin(number_at(record->json, "threshold_ns") / 1e3, 1), 4 * longest_us);
	plot_command(plot,
		     "set xlabel 'Time (s)'; set ylabel %s; set key horizontal samplen 1 width -2",
		     plot_text(plot, "Length (µs)"));
	plot_command(plot, "set title %s",
		     plot_text(plot, "The longest disturbances%s%s", record->label[0] ? " in " : "",
			       record->label));
	plot_command(plot,
		     "plot %s using 1:2 with points pointtype 7 pointsize 0.3 "
		     "linecolor rgb '#999999' title 'irregular', \\",
		     disturbances_of(plot, record->json, false));
	plot_command(plot,
		     "%s using 1:2 with points pointtype 7 pointsize 0.5 linecolor rgb %s "
		     "title 'periodic'",
		     disturbances_of(plot, record->json, true), colours[run % 2]);
}

int records_check_plot(const char *path, struct error *error)
{
	enum plot_format format;

	return plot_format_of(path, &format, error);
}

int records_plot(const struct record *records, u32 count, const char *path, struct buffer *image,
		 struct error *error)
{
	struct plot *plot = plot_new();
	enum plot_format format;
	double longest_us = 10;
	int err;

	for (u32 run = 0; run < count; run++)
		longest_us = fmax(longest_us,
				  number_at(json_object_get(records[run].json, "all"), "max_ns") /
					  1e3 * 1.5);
	plot_begin(plot, WIDTH, (1 + count) * PANEL_HEIGHT);
	plot_command(plot, "set multiplot");
	plot_histograms(plot, records, count, longest_us);
	for (u32 run = 0; run < count; run++)
		plot_timeline(plot, &records[run], run, longest_us);
	plot_command(plot, "unset multiplot");
	err = plot_format_of(path, &format, error) ?: plot_render(plot, format, image, error);
	plot_free(plot);
	return err;
}
