// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A job's nodes, times and OOM kills. */
#include "cli/report/profile.h"

#include "cli/report/schedule.h"
#include "cli/report/when.h"

void profile_add_kills(struct profile *profile, const struct sweep_row *row, double count)
{
	profile->nr_killed = fmax(profile->nr_killed, 0) + count;
	if (count && profile->nr_kills < PROFILE_MAX_KILLS)
		profile->kills[profile->nr_kills++] = (struct oom_kill){ row->time, row->node,
									 count };
}

static void take_node_kills(const struct sweep_row *row, void *context)
{
	struct profile *profile = context;

	if (!isnan(row->values[0]) && profile_covers(profile, row))
		profile_add_kills(profile, row, round(row->values[0] * row->seconds));
}

static void read_node_kills(struct profile *profile, double interval)
{
	struct report *report = profile->report;
	struct metric_source source;
	struct sweep sweep;

	if (!lookup_metric(report, "vmstat", "oom_kill", &source) || !source.is_counter)
		return;
	sweep = sweep_of_metric(report, &source);
	sweep.query.roster = &profile->roster;
	sweep.query.since = profile->start - 2 * interval;
	sweep.query.until = profile->end + 2 * interval;
	sweep_run(report, &sweep, take_node_kills, profile);
	if (profile->nr_kills)
		result_note(&report->result,
			    "The OOM kills are the nodes' own count, which includes other jobs'.");
}

static int read_roster(struct profile *profile, struct error *error)
{
	struct report *report = profile->report;
	sqlite3_stmt *stmt = db_query(report->db, 0, "SELECT node FROM job_nodes WHERE job_id = ?",
				      DB_INT(profile->id));
	struct string_list names = { 0 };

	while (db_next(report->db, stmt))
		if (!report->options.nodes ||
		    roster_find(&report->roster, db_column_text(stmt, 0)) >= 0)
			string_list_add(&names, db_column_text(stmt, 0));
	roster_init(&profile->roster, &names);
	string_list_free(&names);
	if (!profile->roster.count && report->options.nodes)
		return error_set(error, -ENOENT, "no node of job %s matches '%s'", report->subject,
				 report->options.nodes);
	return 0;
}

static void take_late_sample(const struct sweep_row *row, void *context)
{
	struct profile *profile = context;

	if (row->job_id == profile->id)
		profile->end = MAX(profile->end, row->time);
}

/* Returns whether accounting has both times. */
static bool read_times(struct profile *profile)
{
	struct report *report = profile->report;
	sqlite3_stmt *stmt = db_query(
		report->db, 0,
		"SELECT " SCHEDULE_START ", " SCHEDULE_END ", "
		"start_time AND end_time, last_seen, first_seen FROM jobs j WHERE job_id = ?",
		DB_INT(profile->id));
	struct metric_source memory;
	bool is_accounted = false;
	struct sweep sweep;

	while (db_next(report->db, stmt)) {
		profile->start = lookup_number(stmt, 0);
		profile->end = fmax(lookup_number(stmt, 1), profile->start);
		profile->last_seen = fmax(lookup_number(stmt, 3), profile->end);
		profile->first_seen = fmin(lookup_number(stmt, 4), profile->start);
		is_accounted = sqlite3_column_int(stmt, 2);
	}
	if (is_accounted || !lookup_memory_in_use(report, &memory))
		return is_accounted;
	sweep = sweep_of_metric(report, &memory);
	sweep.query.roster = &profile->roster;
	sweep.query.since = profile->end;
	sweep.query.until = profile->end + PROFILE_LAST_SEEN_LAG;
	sweep_run(report, &sweep, take_late_sample, profile);
	return false;
}

int profile_read(struct profile *profile, struct report *report, struct error *error)
{
	double interval, margin;
	bool is_accounted;
	int err;

	profile->report = report;
	profile->id = report->job_id;
	profile->start = profile->nr_killed = profile->cpu_seconds = NAN;
	profile->memory_peak = profile->memory_limit = NAN;
	profile->bytes_read = profile->bytes_written = NAN;
	err = read_roster(profile, error);
	if (err)
		return err;
	is_accounted = read_times(profile);
	if (isnan(profile->start))
		return error_set(error, -ENODATA, "job %s has not started", report->subject);
	profile_read_own(profile, is_accounted);
	if (report->subjob && !profile->roster.count)
		return error_set(error, -ENOENT, "job %lld has no member %s%s", profile->id,
				 report->subjob, report->options.nodes ? " on those nodes" : "");
	if (profile->end < report->since || profile->start > report->until)
		return error_set(error, -ENODATA, "job %s ran from %s to %s, outside that time",
				 report->subject, when_text(profile->start),
				 when_text(profile->end));

	interval = profile_interval(profile);
	margin = report->options.margin_ns == REPORT_MARGIN_UNSET ?
			 MAX((profile->end - profile->start) / 10, 3 * interval) :
			 report->options.margin_ns / 1e9;
	profile->since = MAX(profile->start - margin, report->since);
	profile->until = MIN(profile->end + margin, report->until);
	if (isnan(profile->nr_killed))
		read_node_kills(profile, interval);
	profile_read_tracks(profile);
	return 0;
}

void profile_free(struct profile *profile)
{
	for (u32 i = 0; i < profile->nr_tracks; i++) {
		free(profile->tracks[i].nodes);
		grid_free(&profile->tracks[i].grid);
	}
	roster_free(&profile->roster);
}
