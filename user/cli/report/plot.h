/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Plots, through gnuplot. Its scripts can run commands, so no name may be part of one as it is:
 * text goes in through plot_text(), numbers through plot_data(), and file names not at all.
 *
 *	plot_begin(plot, 1200, 600);
 *	plot_command(plot, "set title %s", plot_text(plot, "Job %s", name));
 *	plot_command(plot, "plot %s using 1:2 with lines", plot_data(plot, points, count, 2));
 */
#ifndef KMETRIC_CLI_REPORT_PLOT_H
#define KMETRIC_CLI_REPORT_PLOT_H

#include "lib/error.h"
#include "store/buffer.h"

/* Line types 1 to PLOT_NR_COLOURS differ in colour. These two are the first. */
#define PLOT_NR_COLOURS 8
#define PLOT_BLUE	"'#0072b2'"
#define PLOT_RED	"'#d55e00'"
#define PLOT_GREY	"'#e4e4e4'"

/* A command that puts the key in one row, between the title and the frame. */
#define PLOT_KEY_ABOVE \
	"set key at graph 0.5, graph 1.01 center bottom horizontal reverse Left samplen 1.5 width 2 maxrows 1"

enum plot_format {
	PLOT_PNG,
	PLOT_SVG
};

struct plot;

/* By the end of the file's name. */
int plot_format_of(const char *path, enum plot_format *format, struct error *error);

struct plot *plot_new(void);
void plot_free(struct plot *plot);

/* Sizes are in pixels. */
void plot_begin(struct plot *plot, u32 width, u32 height);
bool plot_has_begun(const struct plot *plot);
/* One line of the script. A line that ends in ", \\" goes on in the next. */
PRINTF_LIKE(2) void plot_command(struct plot *plot, const char *format, ...);

/* These return words for a command, which last as long as the plot. */

/* A string constant that shows this text. */
PRINTF_LIKE(2) const char *plot_text(struct plot *plot, const char *format, ...);
/* The same for a name that has little room, and for one that labels a tic. */
const char *plot_name(struct plot *plot, const char *name);
const char *plot_tic(struct plot *plot, const char *text);
/* A source of points, row by row. NAN breaks a line. */
const char *plot_data(struct plot *plot, const double *values, u32 nr_rows, u32 nr_columns);
/* A source for "with image". Options such as origin= and dx= may follow. */
const char *plot_image(struct plot *plot, const double *values, u32 nr_rows, u32 nr_columns);

/* Labels @axis ("y", "cb") with @what and a unit that suits @largest. Returns the divisor. */
double plot_unit(struct plot *plot, const char *axis, const char *what, const char *unit,
		 double largest);
/* The first of 1, 2 or 5 times a power of ten that is at least @least. */
double plot_round_step(double least);
/* Makes x the local time, with at most @nr_tics. Returns what to add to a Unix time for its x. */
double plot_time_axis(struct plot *plot, double since, double until, u32 nr_tics);
/* Puts the next plot's frame at these pixels, counted from the top left corner. */
void plot_frame(struct plot *plot, u32 left, u32 top, u32 width, u32 height);

/* Runs gnuplot, and appends the image to @out. */
int plot_render(struct plot *plot, enum plot_format format, struct buffer *out,
		struct error *error);

#endif
