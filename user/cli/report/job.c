// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric report job: each node's memory, CPU, network and I/O, their imbalance, and OOM kills. */
#include "cli/report/jobs.h"
#include "cli/report/profile.h"
#include "cli/report/when.h"
#include "lib/hostlist.h"

static void add_facts(const struct profile *profile)
{
	static const char *const texts[][2] = {
		{ "name", "name" },	  { "user", "ifnull(user, uid)" },
		{ "account", "account" }, { "partition", "partition" },
		{ "state", "state" },	  { "exit_code", "exit_code" },
	};
	const struct roster *roster = &profile->roster;
	struct report *report = profile->report;
	struct result *result = &report->result;
	char *list = hostlist_fold((const char *const *)roster->names, roster->count);
	char zone[WHEN_TEXT_SIZE];

	result_fact(result, "job", CELL_INTEGER(profile->id));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		result_fact(result, texts[i][0],
			    CELL_TEXT(jobs_text(report, profile->id, texts[i][1])));
	when_zone(zone, profile->start);
	result_fact(result, "start", CELL_TIME(profile->start));
	result_fact(result, "end", CELL_TIME(profile->end));
	result_fact(result, "time_zone", CELL_TEXT(zone));
	result_fact(result, "duration", CELL_NUMBER(profile->end - profile->start, "s"));
	result_fact(result, "nodes", CELL_INTEGER(roster->count));
	result_fact(result, "node_list", CELL_TEXT(list));
	if (profile->nr_subjobs)
		result_fact(result, "subjobs", CELL_INTEGER(profile->nr_subjobs));
	result_fact(result, "cpu_time", CELL_NUMBER(profile->cpu_seconds, "s"));
	result_fact(result, "memory_peak", CELL_NUMBER(profile->memory_peak, "B"));
	result_fact(result, "memory_limit", CELL_NUMBER(profile->memory_limit, "B"));
	result_fact(result, "disk_read", CELL_NUMBER(profile->bytes_read, "B"));
	result_fact(result, "disk_written", CELL_NUMBER(profile->bytes_written, "B"));
	result_fact(result, "oom_kills",
		    isnan(profile->nr_killed) ? CELL_NONE : CELL_INTEGER(profile->nr_killed));
	free(list);
}

static void add_summary_row(const struct profile *profile, const struct track *track,
			    struct result_table *table)
{
	double sum = 0, total = 0, lowest = NAN, highest = NAN, peak = NAN, mean;
	const char *highest_node = NULL;
	u32 count = 0;

	for (u32 node = 0; node < profile->roster.count; node++) {
		const struct tally *tally = &track->nodes[node].during;

		if (!tally->weight)
			continue;
		mean = tally_mean(tally);
		if (!count++ || mean > highest) {
			highest = mean;
			highest_node = profile->roster.names[node];
		}
		sum += mean;
		total += tally->sum;
		lowest = fmin(lowest, mean);
		peak = fmax(peak, tally->peak);
	}
	mean = count ? sum / count : NAN;
	result_add(&profile->report->result, table, CELL_TEXT(track->name),
		   CELL_NUMBER(mean, track->unit), CELL_NUMBER(lowest, track->unit),
		   CELL_NUMBER(highest, track->unit), CELL_TEXT(highest > 0 ? highest_node : NULL),
		   CELL_NUMBER(MAX(0, 100 * (highest / mean - 1)), "%"),
		   CELL_NUMBER(peak, track->unit),
		   count && !strcmp(track->unit, "B/s") ? CELL_NUMBER(total, "B") : CELL_NONE);
}

static void add_summary(const struct profile *profile)
{
	struct result_table *table =
		result_table(&profile->report->result, "summary", "Use of a node during the job",
			     "quantity mean lowest highest highest_node imbalance peak total");

	for (u32 i = 0; i < profile->nr_tracks; i++)
		add_summary_row(profile, &profile->tracks[i], table);
}

static void add_kills(const struct profile *profile)
{
	struct result *result = &profile->report->result;
	struct result_table *table = result_table(result, "oom", "OOM kills", "time node kills");

	for (const struct oom_kill *kill = profile->kills;
	     kill < profile->kills + profile->nr_kills; kill++)
		result_add(result, table, CELL_TIME(kill->time),
			   CELL_TEXT(profile->roster.names[kill->node]), CELL_INTEGER(kill->count));
	if (isnan(profile->nr_killed))
		result_note(result,
			    "OOM kills are unknown: neither job nor vmstat has their count.");
}

static void add_nodes(const struct profile *profile)
{
	const struct track *first = profile->tracks;
	bool has_memory = profile->nr_tracks && !strcmp(first->name, "memory");
	struct result *result = &profile->report->result;
	struct result_table *table =
		result_table(result, "nodes", "Each node's means",
			     has_memory ? "node memory_before memory_peak memory_after" : "node");
	u32 nr_silent = 0, silent = 0;

	for (u32 i = 0; i < profile->nr_tracks; i++)
		string_list_add(&table->columns, first[i].name);
	for (u32 node = 0; node < profile->roster.count; node++) {
		bool is_silent = true;

		result_add(result, table, CELL_TEXT(profile->roster.names[node]));
		if (has_memory)
			result_add(result, table, CELL_NUMBER(first->nodes[node].before, "B"),
				   CELL_NUMBER(tally_peak(&first->nodes[node].during), "B"),
				   CELL_NUMBER(first->nodes[node].after, "B"));
		for (u32 i = 0; i < profile->nr_tracks; i++) {
			const struct tally *tally = &first[i].nodes[node].during;

			result_add(result, table, CELL_NUMBER(tally_mean(tally), first[i].unit));
			is_silent = is_silent && !tally->weight;
		}
		if (is_silent && !nr_silent++)
			silent = node;
	}
	if (nr_silent)
		result_note(result, "There are no samples of %u of the job's nodes, such as %s.",
			    nr_silent, profile->roster.names[silent]);
}

static void add_series(const struct profile *profile)
{
	static const char *const statistics[] = { "lowest", "mean", "highest" };
	bool by_node = profile_has_node_lines(profile);
	struct result *result = &profile->report->result;
	struct result_table *table = result_detail(result, "series", "The plot's lines",
						   by_node ? "quantity node time value" :
							     "quantity statistic time value");

	for (const struct track *track = profile->tracks;
	     table && track < profile->tracks + profile->nr_tracks; track++) {
		for (u32 row = 0; row < (by_node ? profile->roster.count : ARRAY_SIZE(statistics));
		     row++) {
			const char *name = by_node ? profile->roster.names[row] : statistics[row];
			const double *values = grid_row(&track->grid, row);

			for (u32 bin = 0; bin < track->grid.bins.count; bin++)
				if (!isnan(values[bin]))
					result_add(result, table, CELL_TEXT(track->name),
						   CELL_TEXT(name),
						   CELL_TIME(grid_time(&track->grid.bins, bin)),
						   CELL_NUMBER(values[bin], track->unit));
		}
	}
}

int report_job(struct report *report, struct error *error)
{
	struct profile *profile = xzalloc(sizeof(*profile));
	struct result *result = &report->result;
	int err = profile_read(profile, report, error);

	if (!err) {
		const char *name = jobs_text(report, profile->id, "name");

		result->title = result_keep(
			result, "Job %s%s%s",
			report->subjob							?:
				jobs_text(report, profile->id, "ifnull(label, job_id)") ?:
											  "",
			name ? ": " : "", name ?: "");
		add_facts(profile);
		add_summary(profile);
		add_kills(profile);
		add_nodes(profile);
		add_series(profile);
		if (profile->since > profile->start || profile->until < profile->end)
			result_note(result, "The means and the plot cover only %s to %s.",
				    when_text(profile->since), when_text(profile->until));
		if (report->plot)
			profile_draw(profile, report->plot);
	}
	profile_free(profile);
	free(profile);
	return err;
}
