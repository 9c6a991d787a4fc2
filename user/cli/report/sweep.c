// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/sweep.h"

#include <pthread.h>

#include "cli/report/when.h"
#include "lib/clock.h"
#include "lib/xalloc.h"
#include "store/sqlite/statement.h"

/* Slices of time grow and shrink so that each is read in about this long. */
#define SLICE_NS (100 * NSEC_PER_MSEC)

enum {
	COLUMN_TIME,
	COLUMN_NODE,
	COLUMN_JOB,
	COLUMN_INSTANCE,
	COLUMN_SECONDS,
	COLUMN_GENERATION,
	COLUMN_VALUES
};

/* A sample whose rows are being folded. */
struct open_sample {
	struct sweep_row row;
	s64 generation;
	bool is_open;
};

struct pass {
	const struct sweep *sweep;
	struct db *db;
	const char *sql;
	u32 nr_values;
	struct open_sample *samples; /* by node */
	sweep_fn *take;
	void *context;
};

struct sweep_thread {
	pthread_t id;
	struct pass pass;
};

struct sweep sweep_of_metric(const struct report *report, const struct metric_source *source)
{
	return (struct sweep){
		.view = source->view,
		.values = { source->value },
		.where = source->where,
		.fold = !source->has_instances ? SWEEP_EACH_ROW :
			source->is_counter     ? SWEEP_SUM :
						 SWEEP_MAX,
		.roster = &report->roster,
		.since = report->since,
		.until = report->until,
	};
}

/* Unless the roster has few of the nodes, it is faster to read all and drop the others. */
static const char *condition(struct report *report, const struct sweep *sweep)
{
	const struct roster *roster = sweep->roster;
	sqlite3_str *sql = sqlite3_str_new(report->db->sql);

	sqlite3_str_appendf(sql, "time BETWEEN ?1 AND ?2 AND (%s)", sweep->where ?: "1");
	if (2 * roster->count <= db_run(report->db, 0, "SELECT count(*) FROM nodes")) {
		sqlite3_str_appendall(sql, " AND node IN (");
		for (u32 i = 0; i < roster->count; i++)
			sqlite3_str_appendf(sql,
					    DB_TEXT(roster->names[i]).type == DB_IS_TEXT ?
						    "%s%Q" :
						    "%sCAST(%Q AS BLOB)",
					    i ? ", " : "", roster->names[i]);
		sqlite3_str_appendall(sql, ")");
	}
	return lookup_sql(report, "%z", db_str_finish(report->db, sql));
}

static void bind_times(sqlite3_stmt *stmt, double since, double until)
{
	sqlite3_bind_double(stmt, 1, since);
	sqlite3_bind_double(stmt, 2, until);
}

/* The time of the first or last sample, and the time from there to the same node's next. */
static double find_end(struct report *report, const struct sweep *sweep, const char *order,
		       double *interval)
{
	sqlite3_stmt *stmt = lookup_prepare(report,
					    "SELECT time, node FROM %s WHERE %s ORDER BY time %s",
					    sweep->view, condition(report, sweep), order);
	double end = NAN;
	int node = -1;

	bind_times(stmt, sweep->since, sweep->until);
	while (node < 0 && db_next(report->db, stmt)) {
		node = roster_find(sweep->roster, db_column_text(stmt, 1));
		end = sqlite3_column_double(stmt, 0);
	}
	sqlite3_finalize(stmt);
	if (node < 0)
		return NAN;
	stmt = lookup_prepare(report,
			      "SELECT time FROM %s WHERE time BETWEEN ?1 AND ?2 AND time != ?3 "
			      "AND CAST(node AS TEXT) = %Q ORDER BY time %s",
			      sweep->view, sweep->roster->names[node], order);
	bind_times(stmt, MAX(sweep->since, end - 3600), MIN(sweep->until, end + 3600));
	sqlite3_bind_double(stmt, 3, end);
	if (db_next(report->db, stmt))
		*interval = fmin(*interval, fabs(sqlite3_column_double(stmt, 0) - end));
	sqlite3_finalize(stmt);
	return end;
}

bool sweep_narrow(struct report *report, struct sweep *sweep)
{
	double interval = NAN, first = find_end(report, sweep, "ASC", &interval);

	if (isnan(first))
		return false;
	sweep->until = fmax(find_end(report, sweep, "DESC", &interval), first);
	sweep->since = first;
	/* Ticks are stored to the microsecond. */
	sweep->interval = isnan(interval) ? 1 : fmax(round(interval * 1e6), 1) / 1e6;
	return true;
}

int sweep_refuse_empty(struct report *report, const struct sweep *sweep, const char *what,
		       struct error *error)
{
	const struct report_options *options = &report->options;
	struct sweep ever = *sweep;

	ever.since = -INFINITY;
	ever.until = INFINITY;
	if (options->nodes && !report->roster.count)
		return error_set(error, -ENOENT, "no node in %s matches '%s'", report->db->path,
				 options->nodes);
	if ((options->since || options->until) && sweep_narrow(report, &ever) &&
	    (ever.until < report->since || ever.since > report->until))
		return error_set(error, -ENODATA,
				 "%s has no values in that time; they run from %s to %s", what,
				 when_text(ever.since), when_text(ever.until));
	return error_set(error, -ENODATA, "%s has no values%s%s%s", what,
			 options->since || options->until ? " in that time" : "",
			 options->nodes ? " on those nodes" : "",
			 options->instance ? " for that instance" : "");
}

static void fold_row(struct pass *pass, const struct sweep_row *row, s64 generation)
{
	struct open_sample *sample = &pass->samples[row->node];

	if (!sample->is_open || sample->row.time != row->time || sample->generation != generation) {
		if (sample->is_open)
			pass->take(&sample->row, pass->context);
		*sample = (struct open_sample){ *row, generation, true };
		return;
	}
	for (u32 i = 0; i < pass->nr_values; i++) {
		double *value = &sample->row.values[i];

		if (pass->sweep->fold == SWEEP_MAX || isnan(*value) || isnan(row->values[i]))
			*value = fmax(*value, row->values[i]);
		else
			*value += row->values[i];
	}
}

static void read_row(struct pass *pass, sqlite3_stmt *stmt, double time)
{
	const struct sweep *sweep = pass->sweep;
	int node = roster_find(sweep->roster, db_column_text(stmt, COLUMN_NODE));
	struct sweep_row row = { .time = time, .node = node };

	if (node < 0)
		return;
	if (sweep->wants_job)
		row.job_id = sqlite3_column_int64(stmt, COLUMN_JOB);
	if (sweep->wants_instance)
		row.instance = db_column_text(stmt, COLUMN_INSTANCE);
	if (sweep->wants_seconds)
		row.seconds = sqlite3_column_double(stmt, COLUMN_SECONDS);
	for (u32 i = 0; i < pass->nr_values; i++) {
		double value = lookup_number(stmt, COLUMN_VALUES + i);

		row.values[i] = isfinite(value) ? value : NAN;
	}
	if (sweep->fold == SWEEP_EACH_ROW)
		pass->take(&row, pass->context);
	else
		fold_row(pass, &row, sqlite3_column_int64(stmt, COLUMN_GENERATION));
}

/* Returns the time that it got to, which is before @until if that was too far for one slice. */
static double read_slice(struct pass *pass, sqlite3_stmt *stmt, double since, double until)
{
	u64 deadline = clock_mono() + 4 * SLICE_NS;
	double last = INFINITY;

	bind_times(stmt, since, until);
	while (db_next(pass->db, stmt)) {
		double time = sqlite3_column_double(stmt, COLUMN_TIME);

		if (time > last && clock_mono() > deadline) {
			sqlite3_reset(stmt);
			return last;
		}
		read_row(pass, stmt, time);
		last = time;
	}
	return until;
}

static struct pass plan_pass(struct report *report, const struct sweep *sweep, sweep_fn *take,
			     void *context)
{
	struct pass pass = { .sweep = sweep, .db = report->db, .take = take, .context = context };
	const char *values = "";

	while (pass.nr_values < SWEEP_MAX_VALUES && sweep->values[pass.nr_values])
		values = lookup_sql(report, "%s, %s", values, sweep->values[pass.nr_values++]);
	pass.sql = lookup_sql(
		report, "SELECT time, node, %s, %s, %s, %s%s FROM %s WHERE %s ORDER BY time",
		sweep->wants_job ? "job_id" : "0", sweep->wants_instance ? "instance" : "0",
		sweep->wants_seconds ? "seconds" : "0", sweep->fold ? "generation" : "0", values,
		sweep->view, condition(report, sweep));
	return pass;
}

static void *run_pass(void *context)
{
	struct pass *pass = context;
	const struct sweep *sweep = pass->sweep;
	sqlite3_stmt *stmt = statement_prepare(pass->db, xcheck(sqlite3_mprintf("%s", pass->sql)));
	double since = sweep->since, length = sweep->interval;

	pass->samples = xzalloc(sweep->roster->count * sizeof(*pass->samples));
	while (since <= sweep->until && !pass->db->err) {
		u64 start = clock_mono();
		double reached = read_slice(pass, stmt, since, MIN(since + length, sweep->until));

		length = MAX((reached - since) * (clock_mono() - start < SLICE_NS ? 2 : 0.5),
			     sweep->interval);
		since = nextafter(reached, INFINITY);
	}
	sqlite3_finalize(stmt);
	for (u32 node = 0; node < sweep->roster->count; node++)
		if (pass->samples[node].is_open)
			pass->take(&pass->samples[node].row, pass->context);
	free(pass->samples);
	return NULL;
}

void sweep_run(struct report *report, const struct sweep *sweep, sweep_fn *take, void *context)
{
	struct pass pass = plan_pass(report, sweep, take, context);

	run_pass(&pass);
}

struct sweep_thread *sweep_start(struct report *report, const struct sweep *sweep, sweep_fn *take,
				 void *context)
{
	struct sweep_thread *thread = xzalloc(sizeof(*thread));
	struct db *db = report->db;
	int err;

	thread->pass = plan_pass(report, sweep, take, context);
	db->err = db->err ?: lookup_open(db->path, &thread->pass.db, &db->error);
	if (!db->err && (err = pthread_create(&thread->id, NULL, run_pass, &thread->pass))) {
		db->err = error_set(&db->error, -err, "cannot start a thread: %s", strerror(err));
		db_close(thread->pass.db);
	}
	if (!db->err)
		return thread;
	free(thread);
	return NULL;
}

void sweep_wait(struct report *report, struct sweep_thread *thread)
{
	struct db *db = report->db;

	if (!thread)
		return;
	pthread_join(thread->id, NULL);
	db->err = db->err ?: db_status(thread->pass.db, &db->error);
	db_close(thread->pass.db);
	free(thread);
}

void sweep_describe(struct report *report, const struct sweep *sweep,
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
	when_zone(zone, sweep->since);
	result_fact(result, "since", CELL_TIME(sweep->since));
	result_fact(result, "until", CELL_TIME(sweep->until));
	result_fact(result, "time_zone", CELL_TEXT(zone));
}
