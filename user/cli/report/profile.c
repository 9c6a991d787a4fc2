// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A job's nodes, times, own counters and OOM kills. */
#include "cli/report/profile.h"

#include "cli/report/schedule.h"
#include "cli/report/when.h"
#include "lib/hostlist.h"

/* A running job's last_seen may be this far behind its samples. */
#define LAST_SEEN_LAG 600
#define TAIL_SECONDS  120

enum {
	OWN_START,
	OWN_END,
	OWN_CPU,
	OWN_PEAK,
	OWN_LIMIT,
	OWN_READ,
	OWN_WRITTEN,
	OWN_KILLS,
	NR_OWN
};

static const char *const own_metrics[NR_OWN] = { "start_time",	"end_time",	"cpu_time",
						 "memory_peak", "memory_limit", "read_bytes",
						 "write_bytes", "oom_kills" };

/* The job set's rows of this job. All its values only rise, so the highest is the last. */
struct own {
	struct profile *profile;
	double (*values)[NR_OWN]; /* by node */
	double last_time;
	const struct roster *roster; /* of the sweep */
};

static void add_kill(struct profile *profile, const struct sweep_row *row, double count)
{
	profile->nr_killed = fmax(profile->nr_killed, 0) + count;
	if (count && profile->nr_kills < PROFILE_MAX_KILLS)
		profile->kills[profile->nr_kills++] = (struct oom_kill){ row->time, row->node,
									 count };
}

static void take_own_row(const struct sweep_row *row, void *context)
{
	struct own *own = context;
	double *values =
		own->values[roster_find(&own->profile->roster, own->roster->names[row->node])];

	for (int i = 0; i < NR_OWN; i++)
		values[i] = fmax(values[i], row->values[i]);
	own->last_time = fmax(own->last_time, row->time);
}

static void take_own_kills(const struct sweep_row *row, void *context)
{
	struct own *own = context;
	struct sweep_row seen = *row;
	double rise;

	seen.node = roster_find(&own->profile->roster, own->roster->names[row->node]);
	rise = row->values[OWN_KILLS] - fmax(own->values[seen.node][OWN_KILLS], 0);
	if (rise >= 0)
		add_kill(own->profile, &seen, rise);
	take_own_row(row, own);
}

/* A node's last rows have its totals. The rest is read only if they are missing or show a kill. */
static void sweep_own(struct own *own, struct sweep *sweep)
{
	struct profile *profile = own->profile;
	struct string_list names = { 0 };
	struct roster rest;

	sweep->roster = own->roster = &profile->roster;
	sweep->since = MAX(profile->start, profile->end - TAIL_SECONDS);
	sweep_run(profile->report, sweep, take_own_row, own);
	for (u32 node = 0; node < profile->roster.count; node++) {
		double *kills = &own->values[node][OWN_KILLS];

		if (*kills == 0) {
			profile->nr_killed = 0;
			continue;
		}
		*kills = NAN;
		string_list_add(&names, profile->roster.names[node]);
	}
	roster_init(&rest, &names);
	sweep->roster = own->roster = &rest;
	sweep->since = profile->start;
	if (rest.count)
		sweep_run(profile->report, sweep, take_own_kills, own);
	roster_free(&rest);
	string_list_free(&names);
}

/* A sum that is NAN until it has a term. */
static void accumulate(double *sum, double term)
{
	if (!isnan(term))
		*sum = fmax(*sum, 0) + term;
}

static void sum_up(struct profile *profile, const struct own *own, bool is_accounted)
{
	double start = NAN, end = NAN;
	bool has_ended = true;

	for (u32 node = 0; node < profile->roster.count; node++) {
		const double *values = own->values[node];

		start = fmin(start, values[OWN_START]);
		end = fmax(end, values[OWN_END]);
		has_ended = has_ended && (isnan(values[OWN_START]) || !isnan(values[OWN_END]));
		accumulate(&profile->cpu_seconds, values[OWN_CPU] / 1e6);
		accumulate(&profile->bytes_read, values[OWN_READ]);
		accumulate(&profile->bytes_written, values[OWN_WRITTEN]);
		profile->memory_peak = fmax(profile->memory_peak, values[OWN_PEAK]);
		profile->memory_limit = fmax(profile->memory_limit, values[OWN_LIMIT]);
	}
	if (is_accounted)
		return;
	profile->start = fmin(profile->start, start);
	profile->end = has_ended && !isnan(end) ? end : fmax(profile->end, own->last_time);
}

static void read_own(struct profile *profile, bool is_accounted)
{
	struct own own = { .profile = profile, .last_time = NAN };
	struct report *report = profile->report;
	struct sweep sweep = {
		.where = lookup_sql(report, "instance = '%lld'", profile->id),
		.until = profile->end + LAST_SEEN_LAG,
		.interval = 1,
	};

	for (int i = 0; i < NR_OWN; i++) {
		struct metric_source source;
		bool found = lookup_metric(report, "job", own_metrics[i], &source) &&
			     source.has_instances;

		sweep.values[i] = found ? source.column : "NULL";
		sweep.view = found ? source.totals : sweep.view;
	}
	if (!sweep.view)
		return;
	own.values = xzalloc(profile->roster.count * sizeof(*own.values));
	for (u32 node = 0; node < profile->roster.count; node++)
		for (int i = 0; i < NR_OWN; i++)
			own.values[node][i] = NAN;
	sweep_own(&own, &sweep);
	sum_up(profile, &own, is_accounted);
	free(own.values);
}

static void take_node_kills(const struct sweep_row *row, void *context)
{
	struct profile *profile = context;

	if (!isnan(row->values[0]) && profile_covers(profile, row))
		add_kill(profile, row, round(row->values[0] * row->seconds));
}

static void read_node_kills(struct profile *profile, double interval)
{
	struct report *report = profile->report;
	struct metric_source source;
	struct sweep sweep;

	if (!lookup_metric(report, "vmstat", "oom_kill", &source) || !source.is_counter)
		return;
	sweep = sweep_of_metric(report, &source);
	sweep.roster = &profile->roster;
	sweep.wants_seconds = true;
	sweep.since = profile->start;
	sweep.until = profile->end + 2 * interval;
	sweep.interval = interval;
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

/* Returns whether accounting has both times. */
static bool read_times(struct profile *profile)
{
	struct report *report = profile->report;
	sqlite3_stmt *stmt = db_query(report->db, 0,
				      "SELECT " SCHEDULE_START ", " SCHEDULE_END ", "
				      "start_time AND end_time FROM jobs j WHERE job_id = ?",
				      DB_INT(profile->id));
	struct metric_source memory;
	bool is_accounted = false;

	while (db_next(report->db, stmt)) {
		profile->start = lookup_number(stmt, 0);
		profile->end = fmax(lookup_number(stmt, 1), profile->start);
		is_accounted = sqlite3_column_int(stmt, 2);
	}
	if (is_accounted || !lookup_memory_in_use(report, &memory))
		return is_accounted;
	stmt = lookup_prepare(report, "SELECT max(time) FROM %s WHERE job_id = ? AND time > ?",
			      memory.view);
	lookup_bind(stmt, DB_VALUES(DB_INT(profile->id), DB_REAL(profile->end)));
	if (db_next(report->db, stmt))
		profile->end = fmax(profile->end, lookup_number(stmt, 0));
	sqlite3_finalize(stmt);
	return false;
}

int profile_read(struct profile *profile, struct report *report, struct error *error)
{
	double interval, margin;
	bool is_accounted;
	int err;

	profile->report = report;
	profile->start = profile->nr_killed = profile->cpu_seconds = NAN;
	profile->memory_peak = profile->memory_limit = NAN;
	profile->bytes_read = profile->bytes_written = NAN;
	err = lookup_subject_job(report, &profile->id, error) ?: read_roster(profile, error);
	if (err)
		return err;
	is_accounted = read_times(profile);
	if (isnan(profile->start))
		return error_set(error, -ENODATA, "job %s has not started", report->subject);
	read_own(profile, is_accounted);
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
