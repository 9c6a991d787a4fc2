// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/sweep.h"

#include "cli/report/rate.h"
#include "cli/report/when.h"
#include "lib/xalloc.h"

/* Samples further apart than this tell nothing of the interval. */
#define LONGEST_INTERVAL 3600

struct pass_node {
	/* Live samples, and imported ones: two monitors may have run side by side. */
	struct rate_base bases[2];
	/* Of its last row. */
	double time;
	const struct archive_file *file;
};

struct pass {
	const struct sweep *sweep;
	bool is_backward;
	sweep_fn *take;
	void *context;
	bool is_done; /* for @take to set */

	bool has_rates;
	struct pass_node *nodes;
};

struct sweep sweep_of_metric(const struct report *report, const struct metric_source *source)
{
	struct sweep sweep = {
		.query = source->query,
		.formula = source->formula,
		.fold = !source->has_instances ? SWEEP_EACH_ROW :
			source->is_counter     ? SWEEP_SUM :
						 SWEEP_MAX,
	};

	sweep.query.roster = &report->roster;
	sweep.query.since = report->since;
	sweep.query.until = report->until;
	return sweep;
}

/* Returns false for a row that has no earlier one, if it needs one. */
static bool find_values(const struct pass *pass, const struct scan *scan,
			const struct scan_sample *sample, u32 row, double seconds, double *values)
{
	const struct rate_base *base = &pass->nodes[sample->node].bases[sample->run.is_imported];
	const long double *before = seconds ? rate_find_row(base, scan, sample, row) : NULL;
	const struct scan_query *query = scan->query;
	const long double *now = scan->values + sample->first_value +
				 (size_t)row * query->nr_metrics;

	if (seconds && !before)
		return false;
	for (u32 i = 0; i < query->nr_metrics; i++) {
		double value = now[i];

		if (before && query->metrics[i].is_rate)
			value = rate_rise(now[i], before[i],
					  sample->run.tops[i] ?: sample->layout->rows[row].top,
					  sample->after_gap) /
				seconds;
		value *= query->metrics[i].factor;
		values[i] = isfinite(value) ? value : NAN;
	}
	if (pass->sweep->formula)
		values[0] = pass->sweep->formula(values);
	return true;
}

static void fold_values(const struct sweep *sweep, double *folded, const double *values)
{
	for (u32 i = 0; i < sweep->query.nr_metrics; i++) {
		if (sweep->fold == SWEEP_MAX || isnan(folded[i]) || isnan(values[i]))
			folded[i] = fmax(folded[i], values[i]);
		else
			folded[i] += values[i];
	}
}

/* Takes the sample's rows, or folds them into @row. Returns whether there has been any by now. */
static bool add_rows(struct pass *pass, const struct scan *scan, const struct scan_sample *sample,
		     double seconds, struct sweep_row *row, bool has_row)
{
	const struct sweep *sweep = pass->sweep;
	double values[SCAN_MAX_METRICS] = { 0 };

	for (u32 i = 0; i < sample->layout->nr_rows; i++) {
		bool folds = has_row && sweep->fold != SWEEP_EACH_ROW;

		if (!find_values(pass, scan, sample, i, seconds, folds ? values : row->values))
			continue;
		has_row = true;
		if (folds) {
			fold_values(sweep, row->values, values);
			continue;
		}
		row->job_id = sample->run.job_id;
		row->instance = sample->layout->rows[i].instance;
		row->seconds = seconds;
		if (sweep->fold == SWEEP_EACH_ROW)
			pass->take(row, pass->context);
	}
	return has_row;
}

/* An import stores the rows that it finds for a sample later as another sample, of the same time. */
static u32 count_pieces(const struct scan *scan, const struct scan_sample *first)
{
	const struct scan_sample *next = first + 1, *end = scan->samples + scan->nr_samples;

	while (first->run.is_imported && next < end && next->node == first->node &&
	       next->time == first->time && (next->run.is_imported || !next->run.is_wanted))
		next++;
	return next - first;
}

/* Returns how many of the batch's samples it has taken. */
static u32 take_sample(struct pass *pass, const struct scan *scan, const struct scan_sample *first)
{
	struct pass_node *node = &pass->nodes[first->node];
	struct rate_base *base = &node->bases[first->run.is_imported];
	/* Two files have one sample if it was imported too, or if one is a copy of the other. */
	bool is_repeat = node->time == first->time && node->file && node->file != scan->file;
	struct sweep_row row = { .time = first->time, .node = first->node };
	u32 count = count_pieces(scan, first);
	bool has_row = false;

	for (const struct scan_sample *sample = first; sample < first + count; sample++) {
		double seconds = 0;

		if (!sample->run.is_wanted)
			continue;
		if (sample->previous)
			rate_base_set(base, scan, &scan->samples[sample->previous]);
		if (pass->has_rates)
			seconds = rate_seconds(base, scan, sample);
		if (!is_repeat && (seconds || !pass->has_rates))
			has_row = add_rows(pass, scan, sample, seconds, &row, has_row);
		if (pass->has_rates)
			rate_base_set(base, scan, sample);
	}
	if (!has_row)
		return count;
	if (pass->sweep->fold != SWEEP_EACH_ROW)
		pass->take(&row, pass->context);
	node->time = first->time;
	node->file = scan->file;
	return count;
}

/* A file's scan, and how much of its batch has been taken. */
struct source {
	struct scan scan;
	u32 nr_taken;
};

/* Its next sample is no sooner in the pass than this. NAN at its end. */
static double turn_of(const struct pass *pass, const struct source *source)
{
	const struct scan *scan = &source->scan;
	double time = source->nr_taken < scan->nr_samples ? scan->samples[source->nr_taken].time :
							    scan->next;

	return pass->is_backward ? -time : time;
}

static void advance(struct pass *pass, struct source *source, double limit)
{
	struct scan *scan = &source->scan;

	if (source->nr_taken == scan->nr_samples) {
		scan_fetch(scan);
		source->nr_taken = 0;
	}
	while (source->nr_taken < scan->nr_samples && !pass->is_done &&
	       turn_of(pass, source) <= limit)
		source->nr_taken += take_sample(pass, scan, &scan->samples[source->nr_taken]);
	if (isnan(turn_of(pass, source))) {
		scan_end(scan);
		source->nr_taken = 0;
	}
}

/* Days overlap, since a file holds what arrived on its day. So the scans are merged. */
static void run_pass(struct archive *archive, struct pass *pass)
{
	const struct scan_query *query = &pass->sweep->query;
	struct source *sources = xzalloc(archive->count * sizeof(*sources));

	pass->has_rates = scan_has_rates(query);
	pass->nodes = xzalloc(query->roster->count * sizeof(*pass->nodes));
	for (u32 i = 0; i < archive->count; i++) {
		sources[i].scan = (struct scan){ archive, &archive->files[i], query,
						 .is_backward = pass->is_backward };
		scan_start(&sources[i].scan);
	}
	while (!pass->is_done) {
		double soonest = NAN, second = INFINITY;
		struct source *first = NULL;

		for (u32 i = 0; i < archive->count; i++) {
			double turn = turn_of(pass, &sources[i]);
			bool is_first = first ? turn < soonest : !isnan(turn);

			second = fmin(second, is_first ? soonest : turn);
			soonest = is_first ? turn : soonest;
			first = is_first ? &sources[i] : first;
		}
		if (!first)
			break;
		advance(pass, first, second);
	}
	for (u32 i = 0; i < archive->count; i++)
		scan_end(&sources[i].scan);
	for (u32 i = 0; i < 2 * query->roster->count; i++)
		rate_base_free(&pass->nodes[i / 2].bases[i % 2]);
	free(pass->nodes);
	free(sources);
}

void sweep_run(struct report *report, const struct sweep *sweep, sweep_fn *take, void *context)
{
	run_pass(&report->archive,
		 &(struct pass){ .sweep = sweep, .take = take, .context = context });
}

/* The search for the first or last row, and for a node that has two. */
struct end {
	struct pass pass;
	double time;
	double interval;
};

static void take_end(const struct sweep_row *row, void *context)
{
	struct end *end = context;
	const struct pass_node *node = &end->pass.nodes[row->node];

	if (isnan(end->time))
		end->time = row->time;
	if (fabs(row->time - end->time) > LONGEST_INTERVAL) {
		end->pass.is_done = true;
	} else if (node->file && node->time != row->time) {
		end->interval = fabs(row->time - node->time);
		end->pass.is_done = true;
	}
}

static double find_end(struct report *report, struct sweep sweep, bool is_backward,
		       double *interval)
{
	struct end end = { { &sweep, is_backward, take_end, .context = &end }, NAN, NAN };

	for (u32 i = 0; is_backward && i < sweep.query.nr_metrics; i++)
		sweep.query.metrics[i].is_rate = false;
	run_pass(&report->archive, &end.pass);
	*interval = fmin(*interval, end.interval);
	return end.time;
}

bool sweep_narrow(struct report *report, struct sweep *sweep)
{
	double interval = NAN, first = find_end(report, *sweep, false, &interval);

	if (isnan(first))
		return false;
	sweep->first = first;
	sweep->last = fmax(find_end(report, *sweep, true, &interval), first);
	/* The start stays, since the first rate of a day needs the last sample of the day before. */
	sweep->query.until = sweep->last;
	/* Ticks are stored to the microsecond. */
	sweep->interval = isnan(interval) ? 1 : fmax(round(interval * 1e6), 1) / 1e6;
	return true;
}

int sweep_refuse_empty(struct report *report, const struct sweep *sweep, const char *what,
		       struct error *error)
{
	const struct report_options *options = &report->options;
	struct sweep ever = *sweep;

	ever.query.since = -INFINITY;
	ever.query.until = INFINITY;
	if (options->nodes && !report->roster.count)
		return error_set(error, -ENOENT, "no node in %s matches '%s'", options->db,
				 options->nodes);
	/* Else a pass would start to read all the files at once. */
	for (u32 i = 0; i < report->archive.count; i++)
		archive_survey(&report->archive, &report->archive.files[i]);
	if ((options->since || options->until) && sweep_narrow(report, &ever) &&
	    (ever.last < report->since || ever.first > report->until))
		return error_set(error, -ENODATA,
				 "%s has no values in that time; they run from %s to %s", what,
				 when_text(ever.first), when_text(ever.last));
	return error_set(error, -ENODATA, "%s has no values%s%s%s", what,
			 options->since || options->until ? " in that time" : "",
			 options->nodes ? " on those nodes" : "",
			 options->instance ? " for that instance" : "");
}

void sweep_describe(struct report *report, double since, double until,
		    const struct metric_source *source)
{
	struct result *result = &report->result;
	char zone[WHEN_TEXT_SIZE];

	if (source) {
		result_fact(result, "metric", CELL_TEXT(source->name));
		result_fact(result, "unit", CELL_TEXT(source->unit[0] ? source->unit : NULL));
	}
	if (source && source->has_instances)
		result_fact(result, "instances",
			    CELL_TEXT(
				    result_keep(result, "%s, %s", source->rows ?: "all",
						source->is_counter ? "added up" : "the highest")));
	when_zone(zone, since);
	result_fact(result, "since", CELL_TIME(since));
	result_fact(result, "until", CELL_TIME(until));
	result_fact(result, "time_zone", CELL_TEXT(zone));
}
