// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A job's plot: a panel for each quantity, with a line for each node and grey margins. */
#include "cli/report/profile.h"

#define WIDTH	     1200
#define TOP	     70
#define PANEL_HEIGHT 225
#define BOTTOM	     25
#define MAX_MARKS    50

static void mark_job(const struct profile *profile, struct plot *plot, double east)
{
	static const char shade[] = "behind fillcolor rgb " PLOT_GREY " fillstyle solid noborder";

	if (profile->since < profile->start)
		plot_command(plot, "set object rectangle from graph 0, 0 to first %.6f, graph 1 %s",
			     profile->start + east, shade);
	if (profile->until > profile->end)
		plot_command(plot, "set object rectangle from graph 1, 0 to first %.6f, graph 1 %s",
			     profile->end + east, shade);
	for (u32 i = 0; i < MIN(profile->nr_kills, MAX_MARKS); i++) {
		double time = profile->kills[i].time;

		if (time >= profile->since && time <= profile->until)
			plot_command(
				plot,
				"set arrow from first %.6f, graph 0 to first %.6f, graph 1 nohead "
				"front linewidth 2 dashtype 2 linecolor rgb '#cc0000'",
				time + east, time + east);
	}
}

static void draw_lines(const struct profile *profile, struct track *track, struct plot *plot,
		       double east, double divisor)
{
	static const char *const statistics[] = { "lowest node", "mean", "highest node" };
	static const u32 statistic_types[] = { 6, 1, 2 };
	bool by_node = profile_has_node_lines(profile);
	u32 nr_rows = by_node ? profile->roster.count : PROFILE_NR_STATISTICS;

	grid_bridge(&track->grid);
	for (u32 row = 0; row < nr_rows; row++)
		plot_command(plot, "%s%s using 1:2 with lines linetype %u linewidth %g title %s%s",
			     row ? "" : "plot ", grid_line(&track->grid, row, plot, east, divisor),
			     by_node ? row % PLOT_NR_COLOURS + 1 : statistic_types[row],
			     nr_rows <= PLOT_NR_COLOURS ? 1.5 : 1,
			     plot_name(plot,
				       by_node ? profile->roster.names[row] : statistics[row]),
			     row + 1 < nr_rows ? ", \\" : "");
}

static const char *subtitle(const struct profile *profile, struct plot *plot)
{
	const struct oom_kill *first = profile->kills;

	return plot_text(plot, "%u node%s%s. Grey: before and after the job.%s%s%s",
			 profile->roster.count, profile->roster.count == 1 ? "" : "s",
			 profile->roster.count > 1 && profile_has_node_lines(profile) ?
				 ", a line for each" :
				 "",
			 profile->nr_kills ? " Dashed: OOM kill on " : "",
			 profile->nr_kills ? profile->roster.names[first->node] : "",
			 profile->nr_kills > 1 ? " and later ones" : "");
}

void profile_draw(struct profile *profile, struct plot *plot)
{
	struct track *shown[PROFILE_MAX_TRACKS];
	u32 count = 0, nr_columns, height, top, nr_key_rows = 0;
	double east;

	/* A quantity that was zero throughout needs no panel. */
	for (u32 i = 0; i < profile->nr_tracks; i++)
		if (profile->tracks[i].highest > 0)
			shown[count++] = &profile->tracks[i];
	if (!count)
		return;
	nr_columns = count > 1 ? 2 : 1;
	/* Lines get a key while each has a colour of its own. */
	if (shown[0]->grid.nr_rows <= PLOT_NR_COLOURS)
		nr_key_rows = (shown[0]->grid.nr_rows + 3) / 4;
	top = TOP + 20 * nr_key_rows;
	height = top + (count + nr_columns - 1) / nr_columns * PANEL_HEIGHT + BOTTOM;
	plot_begin(plot, WIDTH, height);
	plot_command(plot, "set multiplot");
	plot_command(plot, "set label %s at screen 0.5, screen %f center font ',14'",
		     plot_text(plot, "%s", profile->report->result.title), 1 - 20.0 / height);
	plot_command(plot, "set label %s at screen 0.5, screen %f center", subtitle(profile, plot),
		     1 - 46.0 / height);
	if (nr_key_rows)
		plot_command(plot,
			     "set key at screen 0.5, screen %f center top vertical reverse "
			     "Left samplen 1.5 maxrows %u",
			     1 - 58.0 / height, nr_key_rows);
	for (u32 i = 0; i < count; i++) {
		double divisor = plot_unit(plot, "y", "", shown[i]->unit, shown[i]->highest);
		double top_value = strcmp(shown[i]->unit, "%") ? shown[i]->highest / divisor : 100;

		east = plot_time_axis(plot, profile->since,
				      MAX(profile->until, profile->since + 0.01), 6);
		if (!i)
			mark_job(profile, plot, east);
		if (i + nr_columns < count)
			plot_command(plot, "unset xlabel");
		plot_frame(plot, 80 + i % nr_columns * (WIDTH / 2 - 5),
			   top + 28 + i / nr_columns * PANEL_HEIGHT, WIDTH / nr_columns - 110,
			   PANEL_HEIGHT - 65);
		plot_command(plot, "set title %s font ',12' offset 0, -0.5; set yrange [0:%.17g]",
			     plot_text(plot, "%s", shown[i]->title), 1.05 * top_value);
		plot_command(plot, "set ytics %g", plot_round_step(top_value / 5));
		draw_lines(profile, shown[i], plot, east, divisor);
		plot_command(plot, "unset label; unset key");
	}
	plot_command(plot, "unset multiplot");
}
