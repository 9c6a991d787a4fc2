// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * kmetric report outliers: the nodes and jobs whose mean or peak is far from the others'. The
 * measure is the modified z-score, which the outliers themselves cannot drag along.
 */
#include "cli/report/jobs.h"
#include "cli/report/schedule.h"
#include "cli/report/tally.h"

#define THRESHOLD 3.5
/* These make the median and the mean deviation estimate a normal distribution's sigma. */
#define MEDIAN_TO_SIGMA 1.4826
#define MEAN_TO_SIGMA	1.2533
/* However alike the others are, a difference of a few percent is not worth a look. */
#define LEAST_SPREAD 0.02

#define NR_LABELS    5
#define PANEL_HEIGHT 400

struct norm {
	double median;
	double spread;
};

struct member {
	struct tally tally;
	u32 peak_node;
	s64 peak_job;
	double score;
	bool is_by_peak;
};

/* The nodes, or the jobs. */
struct group {
	const char *noun;
	struct member *members;
	u32 count;
	u32 nr_measured;
	struct norm means, peaks;
	u32 *outliers; /* the furthest first */
	u32 nr_outliers;
};

struct outliers {
	struct report *report;
	struct metric_source source;
	struct schedule schedule;
	struct group nodes, jobs;
	bool rows_are_jobs;
};

static bool add_to(struct member *member, const struct sweep_row *row)
{
	bool is_peak = tally_add(&member->tally, row->values[0], row->seconds ?: 1, row->time);

	if (is_peak)
		member->peak_node = row->node;
	return is_peak;
}

static void take_sample(const struct sweep_row *row, void *context)
{
	struct outliers *outliers = context;
	struct schedule *schedule = &outliers->schedule;
	struct member *node = &outliers->nodes.members[row->node];
	u32 nr_running = schedule_attribute(schedule, row);

	if (add_to(node, row))
		node->peak_job = nr_running == 1 ? schedule->jobs[schedule->running[0]].id : 0;
	for (u32 i = 0; i < nr_running && !outliers->rows_are_jobs; i++)
		add_to(&outliers->jobs.members[schedule->running[i]], row);
}

static void take_job_row(const struct sweep_row *row, void *context)
{
	struct outliers *outliers = context;
	int job = schedule_find(&outliers->schedule, strtoll(row->instance, NULL, 10));

	if (job >= 0)
		add_to(&outliers->jobs.members[job], row);
}

static struct norm find_norm(const struct group *group, double (*value_of)(const struct tally *))
{
	double *values = xzalloc(group->count * sizeof(*values)), sum = 0;
	struct norm norm;
	u32 count = 0;

	for (u32 i = 0; i < group->count; i++)
		if (group->members[i].tally.weight)
			values[count++] = value_of(&group->members[i].tally);
	norm.median = tally_median(values, count);
	for (u32 i = 0; i < count; i++)
		sum += values[i] = fabs(values[i] - norm.median);
	norm.spread = fmax(MEDIAN_TO_SIGMA * tally_median(values, count),
			   LEAST_SPREAD * fabs(norm.median));
	/* Most are zero. */
	if (!norm.spread)
		norm.spread = MEAN_TO_SIGMA * sum / count;
	free(values);
	return norm;
}

static double score_of(double value, const struct norm *norm)
{
	return norm->spread ? (value - norm->median) / norm->spread : 0;
}

static double distance_of(u32 index, const void *group)
{
	return fabs(((const struct group *)group)->members[index].score);
}

static void judge(struct group *group)
{
	group->means = find_norm(group, tally_mean);
	group->peaks = find_norm(group, tally_peak);
	group->outliers = xzalloc(group->count * sizeof(*group->outliers));
	for (u32 i = 0; i < group->count; i++) {
		struct member *member = &group->members[i];

		if (!member->tally.weight)
			continue;
		group->nr_measured++;
		member->score = score_of(tally_mean(&member->tally), &group->means);
		member->is_by_peak = fabs(member->score) < THRESHOLD;
		if (member->is_by_peak)
			member->score = MAX(score_of(member->tally.peak, &group->peaks), 0);
		if (fabs(member->score) >= THRESHOLD)
			group->outliers[group->nr_outliers++] = i;
	}
	tally_rank(group->outliers, group->nr_outliers, distance_of, group);
}

static void add_measures(struct outliers *outliers, struct result_table *table,
			 const struct member *member)
{
	const char *unit = outliers->source.unit;

	result_add(&outliers->report->result, table,
		   CELL_TEXT(member->is_by_peak ? "high peak" :
			     member->score > 0	? "high mean" :
						  "low mean"),
		   CELL_NUMBER(member->score, ""), CELL_NUMBER(tally_mean(&member->tally), unit),
		   CELL_NUMBER(member->tally.peak, unit), CELL_TIME(member->tally.peak_time));
}

static void add_facts(struct outliers *outliers, const struct group *group)
{
	struct result *result = &outliers->report->result;

	result_fact(result, result_keep(result, "%ss", group->noun),
		    CELL_INTEGER(group->nr_measured));
	result_fact(result, result_keep(result, "outlying_%ss", group->noun),
		    CELL_INTEGER(group->nr_outliers));
	result_fact(result, result_keep(result, "median_%s", group->noun),
		    CELL_NUMBER(group->means.median, outliers->source.unit));
}

static void add_nodes(struct outliers *outliers)
{
	struct report *report = outliers->report;
	struct result *result = &report->result;
	struct result_table *table = result_table(result, "nodes", "Nodes that stand out",
						  "node reason score mean peak peak_time peak_job");

	for (u32 i = 0; i < report_top(report, outliers->nodes.nr_outliers); i++) {
		u32 node = outliers->nodes.outliers[i];
		const struct member *member = &outliers->nodes.members[node];

		result_add(result, table, CELL_TEXT(report->roster.names[node]));
		add_measures(outliers, table, member);
		result_add(result, table,
			   member->peak_job ? CELL_INTEGER(member->peak_job) : CELL_NONE);
	}
}

static void add_jobs(struct outliers *outliers)
{
	struct report *report = outliers->report;
	struct result *result = &report->result;
	struct result_table *table =
		result_table(result, "jobs", "Jobs that stand out",
			     "job name user nodes reason score mean peak peak_time peak_node");

	for (u32 i = 0; i < report_top(report, outliers->jobs.nr_outliers); i++) {
		u32 index = outliers->jobs.outliers[i];
		const struct scheduled_job *job = &outliers->schedule.jobs[index];
		const struct member *member = &outliers->jobs.members[index];

		result_add(result, table, CELL_INTEGER(job->id),
			   CELL_TEXT(jobs_text(report, job->id, "name")),
			   CELL_TEXT(jobs_text(report, job->id, "ifnull(user, uid)")),
			   CELL_INTEGER(job->nr_nodes));
		add_measures(outliers, table, member);
		result_add(result, table, CELL_TEXT(report->roster.names[member->peak_node]));
	}
}

static const char *name_of(struct outliers *outliers, const struct group *group, u32 index)
{
	if (group == &outliers->nodes)
		return outliers->report->roster.names[index];
	return result_keep(&outliers->report->result, "%lld", outliers->schedule.jobs[index].id);
}

static void label_group(struct outliers *outliers, const struct group *group, double divisor)
{
	struct plot *plot = outliers->report->plot;

	plot_command(plot, "set xrange [%f:%f]; set xtics (); unset label",
		     -0.5 - group->count * 0.01, group->count * 1.01 - 0.5);
	for (u32 i = 0; i < group->count; i += (group->count + 6) / 7)
		plot_command(plot, "set xtics add (%s %u)",
			     plot_tic(plot, name_of(outliers, group, i)), i);
	for (u32 i = 0; i < MIN(group->nr_outliers, NR_LABELS); i++) {
		u32 index = group->outliers[i];
		const struct member *member = &group->members[index];
		double value = member->is_by_peak ? member->tally.peak : tally_mean(&member->tally);
		bool is_left = index < group->count / 2;

		plot_command(plot, "set label %s at %u, %.17g %s offset %d, 0 front",
			     plot_name(plot, name_of(outliers, group, index)), index,
			     value / divisor, is_left ? "left" : "right", is_left ? 1 : -1);
	}
}

static void draw_group(struct outliers *outliers, const struct group *group, u32 top)
{
	double(*points)[4] = xzalloc(group->count * sizeof(*points));
	double largest = 0, lowest = INFINITY, highest = -INFINITY, divisor, room;
	struct plot *plot = outliers->report->plot;
	const char *source;

	for (u32 i = 0; i < group->count; i++) {
		const struct member *member = &group->members[i];

		points[i][0] = i;
		points[i][1] = tally_mean(&member->tally);
		points[i][2] = tally_peak(&member->tally);
		points[i][3] = fabs(member->score) >= THRESHOLD ?
				       points[i][1 + member->is_by_peak] :
				       NAN;
		lowest = fmin(lowest, points[i][1]);
		highest = fmax(highest, points[i][2]);
		largest = fmax(fabs(lowest), fabs(highest));
	}
	source = plot_data(plot, points[0], group->count, 4);
	free(points);
	divisor = plot_unit(plot, "y", "", outliers->source.unit, largest);
	room = (highest - lowest ?: largest ?: 1) / 15;
	plot_frame(plot, 90, top + 60, 1070, PANEL_HEIGHT - 120);
	label_group(outliers, group, divisor);
	plot_command(plot, "set yrange [%.17g:%.17g]; set xlabel '%s'", (lowest - room) / divisor,
		     (highest + room) / divisor, group == &outliers->nodes ? "Node" : "Job");
	plot_command(plot, "set title %s font ',14' offset 0, 0.8",
		     plot_text(plot, "%s by %s: %u of %u stand out", outliers->source.name,
			       group->noun, group->nr_outliers, group->nr_measured));
	plot_command(plot, "set pointsize %g; d = %.17g", group->count > 500 ? 0.35 : 0.7, divisor);
	plot_command(plot,
		     "plot %s using 1:($3 / d) with points pointtype 7 linetype 6 title 'peak', "
		     "%s using 1:($2 / d) with points pointtype 7 linetype 1 title 'mean', "
		     "%.17g / d with lines linetype 7 dashtype 2 title 'median of the means', "
		     "%s using 1:($4 / d) with points pointtype 6 pointsize 1.6 linewidth 2 "
		     "linetype 2 title 'outlier'",
		     source, source, group->means.median, source);
}

static void draw(struct outliers *outliers, struct plot *plot)
{
	plot_begin(plot, 1200, (outliers->jobs.nr_measured ? 2 : 1) * PANEL_HEIGHT);
	plot_command(plot, "set multiplot; " PLOT_KEY_ABOVE);
	draw_group(outliers, &outliers->nodes, 0);
	if (outliers->jobs.nr_measured)
		draw_group(outliers, &outliers->jobs, PANEL_HEIGHT);
	plot_command(plot, "unset multiplot");
}

static void group_init(struct group *group, const char *noun, u32 count)
{
	*group = (struct group){ noun, xzalloc(count * sizeof(*group->members)), .count = count };
}

static int read_groups(struct outliers *outliers, struct sweep *sweep, struct error *error)
{
	struct report *report = outliers->report;

	if (!sweep_narrow(report, sweep))
		return sweep_refuse_empty(report, sweep, outliers->source.name, error);
	if (schedule_load(&outliers->schedule, report, sweep->first, sweep->last, error))
		return -EINVAL;
	group_init(&outliers->nodes, "node", report->roster.count);
	group_init(&outliers->jobs, "job", outliers->schedule.nr_jobs);
	outliers->rows_are_jobs = !strcmp(outliers->source.query.set, "job") &&
				  outliers->source.has_instances;
	sweep_run(report, sweep, take_sample, outliers);
	if (outliers->rows_are_jobs) {
		sweep->fold = SWEEP_EACH_ROW;
		sweep_run(report, sweep, take_job_row, outliers);
	}
	judge(&outliers->nodes);
	judge(&outliers->jobs);
	return outliers->nodes.nr_measured ?
		       0 :
		       sweep_refuse_empty(report, sweep, outliers->source.name, error);
}

int report_outliers(struct report *report, struct error *error)
{
	struct outliers outliers = { .report = report };
	struct result *result = &report->result;
	struct sweep sweep;
	int err = lookup_subject_metric(report, &outliers.source, error);

	if (err)
		return err;
	sweep = sweep_of_metric(report, &outliers.source);
	err = read_groups(&outliers, &sweep, error);
	if (err)
		goto cleanup;
	result->title = result_keep(result, "Outliers in %s", outliers.source.name);
	sweep_describe(report, sweep.first, sweep.last, &outliers.source);
	add_facts(&outliers, &outliers.nodes);
	add_facts(&outliers, &outliers.jobs);
	add_nodes(&outliers);
	add_jobs(&outliers);
	if (outliers.nodes.nr_measured < 3)
		result_note(result, "It takes three nodes for one to stand out.");
	if (!outliers.jobs.nr_measured)
		result_note(result, "The database knows of no job on these nodes in this time.");
	if (report->plot)
		draw(&outliers, report->plot);
cleanup:
	schedule_free(&outliers.schedule);
	free(outliers.nodes.members);
	free(outliers.nodes.outliers);
	free(outliers.jobs.members);
	free(outliers.jobs.outliers);
	return err;
}
