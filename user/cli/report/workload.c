// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric report workload: the share of jobs and of node-hours by job size, and by memory. */
#include "cli/report/jobs.h"
#include "cli/report/schedule.h"
#include "cli/report/tally.h"

#define GIB (1024.0 * 1024 * 1024)
/* Class c holds what is above 2^(c-1), up to 2^c. */
#define NR_CLASSES 33

struct share {
	u32 nr_jobs;
	double hours;
};

struct size {
	u32 nr_nodes;
	struct share share;
};

struct workload {
	struct report *report;
	struct schedule schedule;
	double *peaks; /* by job: the most memory in use on any of its nodes, or NAN */
	u32 *order;    /* the jobs of known size, the smallest first */
	struct share total;
	struct size *sizes; /* the smallest first */
	u32 nr_sizes;
	struct share by_memory[NR_CLASSES]; /* in GiB */
	struct share measured;		    /* the jobs with a peak */
	double since, until;
};

static bool is_power_of_two(u32 count)
{
	return !(count & (count - 1));
}

static u32 class_of(double value)
{
	u32 class = 0;

	while (class + 1 < NR_CLASSES && ldexp(1, class) < value)
		class ++;
	return class;
}

static double percent(double part, double whole)
{
	return 100 * part / whole;
}

static void share_add(struct share *sum, struct share share)
{
	sum->nr_jobs += share.nr_jobs;
	sum->hours += share.hours;
}

static void take_memory(const struct sweep_row *row, void *context)
{
	struct workload *workload = context;

	for (u32 i = schedule_attribute(&workload->schedule, row); i--;) {
		double *peak = &workload->peaks[workload->schedule.running[i]];

		*peak = fmax(*peak, row->values[0]);
	}
}

static void take_job_memory(const struct sweep_row *row, void *context)
{
	struct workload *workload = context;
	int job = schedule_find(&workload->schedule, strtoll(row->instance, NULL, 10));

	if (job >= 0)
		workload->peaks[job] = fmax(workload->peaks[job], row->values[0]);
}

/* A node needs room for the system too, so a job's own figure is only the second choice. */
static void read_memory(struct workload *workload)
{
	struct report *report = workload->report;
	struct metric_source source;
	bool of_nodes = lookup_memory_in_use(report, &source);
	struct sweep sweep;

	if (!of_nodes &&
	    !(lookup_metric(report, "job", "memory_peak", &source) && source.has_instances))
		return;
	sweep = sweep_of_metric(report, &source);
	sweep.fold = SWEEP_EACH_ROW;
	sweep.query.since = workload->since;
	sweep.query.until = workload->until;
	sweep_run(report, &sweep, of_nodes ? take_memory : take_job_memory, workload);
}

static double smallness_of(u32 index, const void *jobs)
{
	return -(double)((const struct scheduled_job *)jobs)[index].nr_nodes;
}

static void order_jobs(struct workload *workload)
{
	const struct schedule *schedule = &workload->schedule;
	struct report *report = workload->report;

	workload->peaks = xzalloc(schedule->nr_jobs * sizeof(*workload->peaks));
	workload->order = xzalloc(schedule->nr_jobs * sizeof(*workload->order));
	workload->sizes = xzalloc(schedule->nr_jobs * sizeof(*workload->sizes));
	workload->since = INFINITY;
	workload->until = -INFINITY;
	for (u32 i = 0; i < schedule->nr_jobs; i++) {
		const struct scheduled_job *job = &schedule->jobs[i];

		workload->peaks[i] = NAN;
		/* One that only touches the edge of the time did not run in it. */
		if (!job->nr_nodes || (job->start < job->end &&
				       (job->end == report->since || job->start == report->until)))
			continue;
		workload->order[workload->total.nr_jobs++] = i;
		workload->since = MIN(workload->since, MAX(job->start, report->since));
		workload->until = MAX(workload->until, MIN(job->end, report->until));
	}
	tally_rank(workload->order, workload->total.nr_jobs, smallness_of, schedule->jobs);
}

static void count_jobs(struct workload *workload)
{
	for (u32 i = 0; i < workload->total.nr_jobs; i++) {
		const struct scheduled_job *job = &workload->schedule.jobs[workload->order[i]];
		double seconds = MIN(job->end, workload->until) - MAX(job->start, workload->since);
		struct share share = { 1, job->nr_nodes * MAX(seconds, 0) / 3600 };
		double peak = workload->peaks[workload->order[i]];

		if (!i || workload->sizes[workload->nr_sizes - 1].nr_nodes != job->nr_nodes)
			workload->sizes[workload->nr_sizes++].nr_nodes = job->nr_nodes;
		share_add(&workload->sizes[workload->nr_sizes - 1].share, share);
		workload->total.hours += share.hours;
		if (isnan(peak))
			continue;
		share_add(&workload->by_memory[class_of(peak / GIB)], share);
		share_add(&workload->measured, share);
	}
}

#define SHARE_COLUMNS "jobs job_share jobs_up_to node_hours hour_share hours_up_to"

/* Adds @share to @so_far, and the cells of SHARE_COLUMNS to the table. */
static void add_share(struct result *result, struct result_table *table, struct share share,
		      struct share *so_far, struct share whole)
{
	share_add(so_far, share);
	result_add(result, table, CELL_INTEGER(share.nr_jobs),
		   CELL_NUMBER(percent(share.nr_jobs, whole.nr_jobs), "%"),
		   CELL_NUMBER(percent(so_far->nr_jobs, whole.nr_jobs), "%"),
		   CELL_NUMBER(share.hours, ""),
		   CELL_NUMBER(percent(share.hours, whole.hours), "%"),
		   CELL_NUMBER(percent(so_far->hours, whole.hours), "%"));
}

/* The median and the highest peak of @count jobs, from the @first in the order of size. */
static void add_peaks(struct workload *workload, struct result_table *table, u32 first, u32 count)
{
	double *peaks = xzalloc(count * sizeof(*peaks)), median;
	u32 nr_peaks = 0;

	for (u32 i = first; i < first + count; i++)
		if (!isnan(workload->peaks[workload->order[i]]))
			peaks[nr_peaks++] = workload->peaks[workload->order[i]];
	median = tally_median(peaks, nr_peaks);
	result_add(&workload->report->result, table, CELL_NUMBER(median, "B"),
		   CELL_NUMBER(nr_peaks ? peaks[nr_peaks - 1] : NAN, "B"));
	free(peaks);
}

/* A row for each size, or for each class of sizes. */
static void add_sizes(struct workload *workload, struct result_table *table, bool by_class)
{
	struct result *result = &workload->report->result;
	struct share so_far = { 0 };

	for (u32 i = 0; table && i < workload->nr_sizes;) {
		u32 size = workload->sizes[i].nr_nodes;
		s64 most = by_class ? 1LL << class_of(size) : size;
		struct share share = { 0 };

		for (; i < workload->nr_sizes && workload->sizes[i].nr_nodes <= most; i++)
			share_add(&share, workload->sizes[i].share);
		if (by_class)
			result_add(result, table, CELL_INTEGER(most / 2 + 1));
		result_add(result, table, CELL_INTEGER(most));
		add_share(result, table, share, &so_far, workload->total);
		add_peaks(workload, table, so_far.nr_jobs - share.nr_jobs, share.nr_jobs);
	}
}

static void add_powers(struct workload *workload)
{
	struct result *result = &workload->report->result;
	struct result_table *table =
		result_table(result, "powers", "Sizes that are a power of two",
			     "kind sizes jobs job_share node_hours hour_share");

	for (int is_power = 1; is_power >= 0; is_power--) {
		struct share share = { 0 };
		u32 nr_sizes = 0;

		for (u32 i = 0; i < workload->nr_sizes; i++) {
			if (is_power_of_two(workload->sizes[i].nr_nodes) != is_power)
				continue;
			share_add(&share, workload->sizes[i].share);
			nr_sizes++;
		}
		result_add(result, table, CELL_TEXT(is_power ? "power of two" : "other"),
			   CELL_INTEGER(nr_sizes), CELL_INTEGER(share.nr_jobs),
			   CELL_NUMBER(percent(share.nr_jobs, workload->total.nr_jobs), "%"),
			   CELL_NUMBER(share.hours, ""),
			   CELL_NUMBER(percent(share.hours, workload->total.hours), "%"));
	}
}

static void add_memory(struct workload *workload)
{
	struct result *result = &workload->report->result;
	struct result_table *table =
		result_table(result, "memory",
			     "Jobs by the most memory in use on any of their nodes",
			     "memory_up_to " SHARE_COLUMNS);
	u32 nr_lacking = workload->total.nr_jobs - workload->measured.nr_jobs;
	struct share so_far = { 0 };

	for (u32 class = 0; so_far.nr_jobs < workload->measured.nr_jobs; class ++) {
		if (!so_far.nr_jobs && !workload->by_memory[class].nr_jobs)
			continue;
		result_add(result, table, CELL_NUMBER(ldexp(GIB, class), "B"));
		add_share(result, table, workload->by_memory[class], &so_far, workload->measured);
	}
	if (nr_lacking && workload->report->options.memory)
		result_note(result,
			    "The memory of %u of the %u jobs is unknown: no sample shows it.",
			    nr_lacking, workload->total.nr_jobs);
}

static void add_facts(struct workload *workload)
{
	struct result *result = &workload->report->result;
	const struct size *commonest = workload->sizes, *busiest = workload->sizes;

	for (const struct size *size = commonest; size < workload->sizes + workload->nr_sizes;
	     size++) {
		commonest = size->share.nr_jobs > commonest->share.nr_jobs ? size : commonest;
		busiest = size->share.hours > busiest->share.hours ? size : busiest;
	}
	sweep_describe(workload->report, workload->since, workload->until, NULL);
	result_fact(result, "jobs", CELL_INTEGER(workload->total.nr_jobs));
	result_fact(result, "node_hours", CELL_NUMBER(workload->total.hours, ""));
	result_fact(result, "size_with_most_jobs", CELL_INTEGER(commonest->nr_nodes));
	result_fact(result, "its_share_of_jobs",
		    CELL_NUMBER(percent(commonest->share.nr_jobs, workload->total.nr_jobs), "%"));
	result_fact(result, "size_with_most_hours", CELL_INTEGER(busiest->nr_nodes));
	result_fact(result, "its_share_of_hours",
		    CELL_NUMBER(percent(busiest->share.hours, workload->total.hours), "%"));
}

static void begin_panel(struct plot *plot, u32 index, const char *title)
{
	plot_frame(plot, 80 + index % 2 * 590, 100 + index / 2 * 380, 490, 260);
	plot_command(plot, "set title '%s' font ',12' offset 0, 0.8", title);
}

/* Makes x a scale of powers of two, up to 2^@last. */
static void set_power_axis(struct plot *plot, const char *label, u32 first, u32 last)
{
	plot_command(plot, "set logscale x 2; set xrange [%f:%f]; set xlabel '%s'; set xtics ()",
		     ldexp(0.7, first), ldexp(1.4, last), label);
	for (u32 class = first; class <= last; class += (last - first) / 11 + 1)
		plot_command(plot, "set xtics add ('%.0f' %.0f)", ldexp(1, class), ldexp(1, class));
}

/* Columns 1 to 3 are x, and the shares of jobs and of hours up to there. */
static void draw_cumulative(struct plot *plot, const char *source, const char *style)
{
	plot_command(plot, "set yrange [0:102]; set ylabel 'Cumulative share (%%)'");
	plot_command(plot,
		     "plot %s using 1:2 with %s linetype 3 linewidth 2 title 'jobs', "
		     "%s using 1:3 with %s linetype 4 linewidth 2 title 'node-hours'",
		     source, style, source, style);
}

static void draw_shares(struct plot *plot, const char *source, int column, const char *label)
{
	plot_command(plot, "set yrange [0:100]; set autoscale ymax; set ylabel '%s'", label);
	plot_command(
		plot,
		"plot %s using 1:($%d * (1 - $6)) with impulses linetype 2 linewidth 3 title 'other', "
		"%s using 1:($%d * $6) with impulses linetype 1 linewidth 7 title 'power of two'",
		source, column, source, column);
}

static void draw_sizes(struct workload *workload, struct plot *plot)
{
	double(*points)[6] = xzalloc((workload->nr_sizes + 2) * sizeof(*points));
	u32 count = workload->nr_sizes, last = class_of(workload->sizes[count - 1].nr_nodes);
	double hours = workload->total.hours ?: 1;
	const char *source;

	points[0][0] = 0.7;
	for (u32 i = 0; i <= count; i++) {
		struct size size = i < count ? workload->sizes[i] : (struct size){ 0 };
		double *point = points[i + 1];

		point[0] = size.nr_nodes ?: ldexp(1.4, last);
		point[3] = percent(size.share.nr_jobs, workload->total.nr_jobs);
		point[4] = percent(size.share.hours, hours);
		point[1] = points[i][1] + point[3];
		point[2] = points[i][2] + point[4];
		point[5] = is_power_of_two(size.nr_nodes);
	}
	source = plot_data(plot, points[0], count + 2, 6);
	free(points);
	set_power_axis(plot, "Job size (nodes)", 0, last);
	begin_panel(plot, 0, "Node-hours by job size");
	draw_shares(plot, source, 5, "Share of node-hours (%)");
	begin_panel(plot, 1, "Jobs by job size");
	draw_shares(plot, source, 4, "Share of jobs (%)");
	begin_panel(plot, 2, "Up to a size");
	draw_cumulative(plot, source, "steps");
}

static void draw_memory(struct workload *workload, struct plot *plot)
{
	struct share so_far = { 0 }, whole = workload->measured;
	double points[NR_CLASSES][3];
	u32 count = 0;

	for (; so_far.nr_jobs < whole.nr_jobs; count++) {
		share_add(&so_far, workload->by_memory[count]);
		points[count][0] = ldexp(1, count);
		points[count][1] = percent(so_far.nr_jobs, whole.nr_jobs);
		points[count][2] = percent(so_far.hours, whole.hours ?: 1);
	}
	set_power_axis(plot, "Memory of a node (GiB)", 0, count - 1);
	begin_panel(plot, 3, "What would fit in this much memory");
	draw_cumulative(plot, plot_data(plot, points[0], count, 3), "linespoints pointtype 7");
}

static void draw(struct workload *workload, struct plot *plot)
{
	plot_begin(plot, 1200, 810);
	plot_command(plot, "set multiplot title %s font ',14'; " PLOT_KEY_ABOVE,
		     plot_text(plot, "Workload: %u jobs, %.1f node-hours", workload->total.nr_jobs,
			       workload->total.hours));
	draw_sizes(workload, plot);
	if (workload->measured.nr_jobs)
		draw_memory(workload, plot);
	plot_command(plot, "unset multiplot");
}

int report_workload(struct report *report, struct error *error)
{
	struct workload workload = { .report = report };
	struct result *result = &report->result;
	int err = schedule_load(&workload.schedule, report, report->since, report->until, error);

	if (err)
		return err;
	order_jobs(&workload);
	if (!workload.total.nr_jobs) {
		err = jobs_require_any(report, error) ?:
			      error_set(error, -ENODATA, "no job in %s ran%s%s", report->options.db,
					report->options.since || report->options.until ?
						" in that time" :
						"",
					report->options.nodes ? " on those nodes" : "");
		goto cleanup;
	}
	if (report->options.memory)
		read_memory(&workload);
	count_jobs(&workload);
	result->title = "Workload";
	add_facts(&workload);
	add_sizes(&workload,
		  result_table(result, "classes", "Jobs by size, in nodes",
			       "from to " SHARE_COLUMNS " median_memory most_memory"),
		  true);
	add_sizes(&workload,
		  result_detail(result, "sizes", "Jobs by exact size",
				"nodes " SHARE_COLUMNS " median_memory most_memory"),
		  false);
	add_powers(&workload);
	add_memory(&workload);
	if (report->plot)
		draw(&workload, report->plot);
cleanup:
	schedule_free(&workload.schedule);
	free(workload.peaks);
	free(workload.order);
	free(workload.sizes);
	return err;
}
