// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/schedule.h"

#include "cli/report/merge.h"
#include "lib/hostlist.h"
#include "lib/xalloc.h"

struct span {
	double start, end;
	u32 job;
};

/* Spans before @first have ended, and those from @next on have yet to start. */
struct node_spans {
	struct span *spans;
	u32 count, capacity;
	u32 first, next;
	s64 named_id; /* by its last sample */
	int named;
};

static int compare_starts(const void *a, const void *b)
{
	const struct span *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

/* Returns how many nodes the job had, and whether any of them is one of those chosen. */
static u32 load_nodes(struct schedule *schedule, struct report *report,
		      const struct scheduled_job *job, const struct hostlist *chosen,
		      bool *is_chosen)
{
	sqlite3_stmt *stmt = db_query(report->db, 0, "SELECT node FROM job_nodes WHERE job_id = ?",
				      DB_INT(job->id));
	u32 count = 0;

	for (; db_next(report->db, stmt); count++) {
		const char *name = db_column_text(stmt, 0);
		int index = roster_find(&report->roster, name);
		struct node_spans *node;

		/* Accounting may name nodes that never sent a sample. */
		*is_chosen = *is_chosen || index >= 0 || hostlist_contains(chosen, name);
		if (index < 0)
			continue;
		node = &schedule->nodes[index];
		node->spans = xgrow(node->spans, &node->capacity, node->count + 1,
				    sizeof(*node->spans));
		node->spans[node->count++] = (struct span){ job->start, job->end,
							    schedule->nr_jobs };
	}
	return count;
}

int schedule_load(struct schedule *schedule, struct report *report, double since, double until,
		  struct error *error)
{
	struct hostlist *chosen = NULL;
	sqlite3_stmt *stmt;
	u32 capacity = 0;

	if (report->options.nodes && hostlist_new(report->options.nodes, &chosen, error))
		return -EINVAL;
	merge_jobs_between(report, since, until);
	schedule->nr_nodes = report->roster.count;
	schedule->nodes = xzalloc(schedule->nr_nodes * sizeof(*schedule->nodes));
	stmt = db_query(report->db, 0,
			"SELECT job_id, " SCHEDULE_START " AS first, " SCHEDULE_END " AS last, "
			"nr_nodes FROM jobs j WHERE first <= ?2 AND last >= ?1 ORDER BY job_id",
			DB_REAL(since), DB_REAL(until));
	while (db_next(report->db, stmt)) {
		struct scheduled_job job = { sqlite3_column_int64(stmt, 0),
					     sqlite3_column_double(stmt, 1),
					     sqlite3_column_double(stmt, 2),
					     sqlite3_column_int(stmt, 3) };
		bool is_chosen = !chosen;
		u32 nr_seen = load_nodes(schedule, report, &job, chosen, &is_chosen);

		if (!is_chosen)
			continue;
		job.nr_nodes = job.nr_nodes ?: nr_seen;
		schedule->jobs = xgrow(schedule->jobs, &capacity, schedule->nr_jobs + 1,
				       sizeof(job));
		schedule->jobs[schedule->nr_jobs++] = job;
	}
	for (u32 i = 0; i < schedule->nr_nodes; i++)
		if (schedule->nodes[i].count)
			qsort(schedule->nodes[i].spans, schedule->nodes[i].count,
			      sizeof(struct span), compare_starts);
	if (chosen)
		hostlist_free(chosen);
	return 0;
}

void schedule_free(struct schedule *schedule)
{
	for (u32 i = 0; i < schedule->nr_nodes; i++)
		free(schedule->nodes[i].spans);
	free(schedule->nodes);
	free(schedule->jobs);
	free(schedule->running);
}

static int compare_id(const void *key, const void *element)
{
	s64 id = *(const s64 *)key, other = ((const struct scheduled_job *)element)->id;

	return (id > other) - (id < other);
}

int schedule_find(const struct schedule *schedule, s64 id)
{
	const struct scheduled_job *job = schedule->nr_jobs ?
						  bsearch(&id, schedule->jobs, schedule->nr_jobs,
							  sizeof(*job), compare_id) :
						  NULL;

	return job ? job - schedule->jobs : -1;
}

u32 schedule_attribute(struct schedule *schedule, const struct sweep_row *row)
{
	struct node_spans *node = &schedule->nodes[row->node];
	u32 count = 0;

	if (row->job_id && row->job_id != node->named_id) {
		node->named_id = row->job_id;
		node->named = schedule_find(schedule, row->job_id);
	}
	/* A sample at the moment when one job follows another shows the first one's work. */
	while (node->next < node->count && node->spans[node->next].start < row->time)
		node->next++;
	schedule->running = xgrow(schedule->running, &schedule->running_capacity,
				  node->next - node->first + 1, sizeof(*schedule->running));
	for (u32 i = node->first; i < node->next; i++) {
		if (node->spans[i].end >= row->time)
			schedule->running[count++] = node->spans[i].job;
		else
			node->spans[i] = node->spans[node->first++];
	}
	if (!row->job_id || node->named < 0)
		return count;
	schedule->running[0] = node->named;
	return 1;
}
