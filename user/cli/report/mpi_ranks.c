// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The counters are totals, so only a process's last sample matters. The view "app" could find
 * that only by reading every sample, so this goes to the tables behind it.
 */
#include "cli/report/mpi_ranks.h"

#include <uapi/kmetric_app.h>

#include "lib/xalloc.h"

#define SET_PREFIX KMETRIC_APP_PREFIX "mpi."

static const char *const count_names[MPI_NR_COUNTS] = {
	"calls", "time_ns", "bytes", "small", "medium", "large",
};

/* After its collector restarts, a process has a second run, with the same totals going on. */
struct process_key {
	int node;
	u32 rank;
	u64 start_ns;
};

struct process {
	struct process_key key;
	UT_hash_handle hh;
};

struct run {
	s64 id;
	struct process_key process;
	bool is_found;
	UT_hash_handle hh;
};

struct search {
	struct mpi_job *job;
	struct db *db;
	struct run *runs; /* of that file */
	struct process *processes;
	double first, last;
};

static void find_runs(struct search *search, const struct report *report, s64 job_id)
{
	sqlite3_stmt *stmt = db_query(
		search->db, 0,
		"SELECT r.id, n.node, substr(app_set, ?4), first_time, ifnull(last_time, 9e999) AS end "
		"FROM _runs_0 r JOIN nodes n ON n.id = r.node "
		"WHERE job_id = ?1 AND end >= ?2 AND first_time <= ?3 "
		"AND app_set = '" SET_PREFIX "' || CAST(substr(app_set, ?4) AS INTEGER)",
		DB_INT(job_id), DB_REAL(report->since), DB_REAL(report->until),
		DB_INT(sizeof(SET_PREFIX)));

	while (db_next(search->db, stmt)) {
		int node = roster_find(&report->roster, db_column_text(stmt, 1));
		struct run *run;

		if (node < 0)
			continue;
		run = xzalloc(sizeof(*run));
		run->id = sqlite3_column_int64(stmt, 0);
		run->process.node = node;
		run->process.rank = sqlite3_column_int(stmt, 2);
		HASH_ADD(hh, search->runs, id, sizeof(run->id), run);
		search->first = MIN(search->first, sqlite3_column_double(stmt, 3));
		search->last = MAX(search->last, sqlite3_column_double(stmt, 4));
	}
}

static struct mpi_rank *get_rank(struct mpi_job *job, const struct process_key *process)
{
	struct mpi_rank *rank;

	HASH_FIND(hh, job->ranks, &process->rank, sizeof(process->rank), rank);
	if (!rank) {
		rank = xzalloc(sizeof(*rank));
		rank->number = process->rank;
		rank->node = process->node;
		HASH_ADD(hh, job->ranks, number, sizeof(rank->number), rank);
	}
	return rank;
}

static struct mpi_call *get_call(struct mpi_job *job, const char *name)
{
	struct mpi_call *call = job->calls;

	for (; call < job->calls + job->nr_calls; call++)
		if (!strcmp(call->name, name))
			return call;
	if (job->nr_calls == MPI_MAX_CALLS)
		return NULL;
	call->index = job->nr_calls++;
	name_copy(call->name, sizeof(call->name), name);
	return call;
}

static void add_value(struct mpi_job *job, struct mpi_rank *rank, const char *row,
		      const char *metric, u64 value)
{
	struct mpi_call *call;
	int count = 0;

	while (count < MPI_NR_COUNTS && strcmp(count_names[count], metric))
		count++;
	if (!strcmp(row, "run")) {
		if (count == MPI_TIME_NS)
			rank->run_ns += value;
		else if (!strcmp(metric, "ranks"))
			job->world_size = MAX(job->world_size, value);
	} else if (!strcmp(row, "mpi")) {
		rank->mpi_ns += count == MPI_TIME_NS ? value : 0;
	} else if (count < MPI_NR_COUNTS && (call = get_call(job, row))) {
		call->counts[count] += value;
		rank->counts[count] += value;
		rank->call_ns[call->index] += count == MPI_TIME_NS ? value : 0;
	}
}

#define VALUES_OF_SAMPLE \
	"FROM _labels l JOIN _values_0_0 v ON v.id = ?2 + l.position WHERE l.layout = ?1 "

static void add_sample(struct search *search, struct run *run, s64 layout, s64 first_row)
{
	struct db *db = search->db;
	struct mpi_rank *rank;
	sqlite3_stmt *values;
	struct process *process;

	run->process.start_ns = db_run(db, 0,
				       "SELECT m0 " VALUES_OF_SAMPLE
				       "AND instance = 'run' AND metric = 'start_ns'",
				       DB_INT(layout), DB_INT(first_row));
	HASH_FIND(hh, search->processes, &run->process, sizeof(run->process), process);
	if (process || !run->process.start_ns)
		return;
	process = xzalloc(sizeof(*process));
	process->key = run->process;
	HASH_ADD(hh, search->processes, key, sizeof(process->key), process);
	rank = get_rank(search->job, &run->process);
	values = db_query(db, 0, "SELECT instance, metric, m0 " VALUES_OF_SAMPLE "AND m0 NOT NULL",
			  DB_INT(layout), DB_INT(first_row));
	while (db_next(db, values))
		add_value(search->job, rank, db_column_text(values, 0), db_column_text(values, 1),
			  sqlite3_column_int64(values, 2));
}

/* Backwards from the job's end, which is where most ranks' last samples are. */
static void find_samples(struct search *search, const struct report *report)
{
	u32 nr_left = HASH_CNT(hh, search->runs);
	sqlite3_stmt *samples =
		db_query(search->db, 0,
			 "SELECT run, layout, first_row FROM _samples_0 "
			 "WHERE time BETWEEN ? AND ? AND nr_rows ORDER BY time DESC",
			 DB_REAL(MAX(search->first, report->since)),
			 DB_REAL(MIN(search->last, report->until)));

	while (nr_left && db_next(search->db, samples)) {
		s64 id = sqlite3_column_int64(samples, 0);
		struct run *run;

		HASH_FIND(hh, search->runs, &id, sizeof(id), run);
		if (!run || run->is_found)
			continue;
		run->is_found = true;
		nr_left--;
		add_sample(search, run, sqlite3_column_int64(samples, 1),
			   sqlite3_column_int64(samples, 2));
	}
	sqlite3_reset(samples);
}

static int compare_ranks(const struct mpi_rank *a, const struct mpi_rank *b)
{
	return (a->number > b->number) - (a->number < b->number);
}

static int compare_calls(const void *left, const void *right)
{
	const struct mpi_call *a = left, *b = right;
	u64 x = a->counts[MPI_TIME_NS], y = b->counts[MPI_TIME_NS];

	return (x < y) - (x > y) ?: strcmp(a->name, b->name);
}

static void search_file(struct search *search, const struct report *report, s64 job_id)
{
	struct run *run, *next;

	search->first = INFINITY;
	search->last = -INFINITY;
	find_runs(search, report, job_id);
	find_samples(search, report);
	run = search->runs;
	HASH_CLEAR(hh, search->runs);
	for (; run; run = next) {
		next = run->hh.next;
		free(run);
	}
}

void mpi_job_load(struct mpi_job *job, struct report *report, s64 job_id)
{
	bool *has_node = xzalloc(report->roster.count + 1);
	struct archive *archive = &report->archive;
	struct search search = { .job = job };
	struct process *process, *next;
	double start = db_run(report->db, 0,
			      "SELECT ifnull(start_time, first_seen) FROM jobs WHERE job_id = ?",
			      DB_INT(job_id));

	for (u32 i = archive->count; i--;) {
		if (archive->files[i].written < start ||
		    !archive_overlaps(&archive->files[i], report->since, report->until) ||
		    !(search.db = archive_borrow(archive, &archive->files[i])))
			continue;
		search_file(&search, report, job_id);
		archive_return(archive, search.db);
	}
	process = search.processes;
	HASH_CLEAR(hh, search.processes);
	for (; process; process = next) {
		next = process->hh.next;
		job->nr_processes++;
		job->nr_nodes += !has_node[process->key.node];
		has_node[process->key.node] = true;
		free(process);
	}
	free(has_node);
	HASH_SORT(job->ranks, compare_ranks);
	qsort(job->calls, job->nr_calls, sizeof(*job->calls), compare_calls);
}

void mpi_job_free(struct mpi_job *job)
{
	struct mpi_rank *rank = job->ranks, *next;

	HASH_CLEAR(hh, job->ranks);
	for (; rank; rank = next) {
		next = rank->hh.next;
		free(rank);
	}
}
