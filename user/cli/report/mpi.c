// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric report mpi: computation against communication, by call and by rank. */
#include "cli/report/mpi_ranks.h"
#include "lib/xalloc.h"

#define SECONDS(ns)	   CELL_NUMBER((ns) / 1e9, "s")
#define SHARE(part, whole) CELL_NUMBER(100.0 * (part) / (whole), "%")

/* Computation takes a colour too. */
#define NR_PLOTTED_CALLS (PLOT_NR_COLOURS - 1)

/* Over all ranks. */
struct totals {
	double run_ns;
	double compute_ns;
	double call_ns; /* above the time in MPI, if threads overlap */
	double bytes;
	u64 longest_ns;
	u32 nr_ranks;
};

static struct totals sum_up(const struct mpi_job *job)
{
	struct totals totals = { .nr_ranks = HASH_COUNT(job->ranks) };

	for (const struct mpi_rank *rank = job->ranks; rank; rank = rank->hh.next) {
		totals.run_ns += rank->run_ns;
		totals.compute_ns += mpi_rank_compute_ns(rank);
		totals.call_ns += rank->counts[MPI_TIME_NS];
		totals.bytes += rank->counts[MPI_BYTES];
		totals.longest_ns = MAX(totals.longest_ns, rank->run_ns);
	}
	return totals;
}

static int compare_compute(const void *left, const void *right)
{
	const struct mpi_rank *a = *(const void *const *)left, *b = *(const void *const *)right;
	u64 x = mpi_rank_compute_ns(a), y = mpi_rank_compute_ns(b);

	return (x < y) - (x > y) ?: (a->number > b->number) - (a->number < b->number);
}

static void add_facts(struct result *result, const struct mpi_job *job, const struct totals *totals,
		      const struct mpi_rank *busiest)
{
	double mean_ns = totals->compute_ns / totals->nr_ranks;
	double mpi_ns = totals->run_ns - totals->compute_ns;

	result_fact(result, "ranks", CELL_INTEGER(totals->nr_ranks));
	result_fact(result, "nodes", CELL_INTEGER(job->nr_nodes));
	result_fact(result, "run_time", SECONDS(totals->longest_ns));
	result_fact(result, "computation", SHARE(totals->compute_ns, totals->run_ns));
	result_fact(result, "communication", SHARE(mpi_ns, totals->run_ns));
	result_fact(result, "sent", CELL_NUMBER(totals->bytes, "B"));
	result_fact(result, "imbalance", SHARE(mpi_rank_compute_ns(busiest) - mean_ns, mean_ns));
	result_fact(result, "busiest_rank", CELL_INTEGER(busiest->number));

	if (totals->nr_ranks < job->world_size)
		result_note(result, "Only %u of the job's %llu ranks are in this report.",
			    totals->nr_ranks, job->world_size);
	if (job->nr_processes > totals->nr_ranks)
		result_note(
			result,
			"The job ran MPI more than once, and its %u processes are summed by rank. "
			"--since and --until choose among them.",
			job->nr_processes);
	if (totals->call_ns > 1.01 * mpi_ns)
		result_note(result, "Threads were in MPI together, so the calls' times add up to "
				    "more than the communication.");
}

static void add_calls(struct result *result, const struct mpi_job *job, const struct totals *totals)
{
	struct result_table *table = result_table(
		result, "calls", "Calls, with the mean, least and most time on a rank",
		"call calls of_run mean least most most_on_rank sent mean_size small medium large");

	for (const struct mpi_call *call = job->calls; call < job->calls + job->nr_calls; call++) {
		const u64 *counts = call->counts;
		double messages = counts[MPI_SMALL] + counts[MPI_MEDIUM] + counts[MPI_LARGE];
		const struct mpi_rank *most = job->ranks;
		u64 least_ns = UINT64_MAX;

		for (const struct mpi_rank *rank = job->ranks; rank; rank = rank->hh.next) {
			least_ns = MIN(least_ns, rank->call_ns[call->index]);
			if (rank->call_ns[call->index] > most->call_ns[call->index])
				most = rank;
		}
		result_add(result, table, CELL_TEXT(call->name), CELL_INTEGER(counts[MPI_CALLS]),
			   SHARE(counts[MPI_TIME_NS], totals->run_ns),
			   SECONDS((double)counts[MPI_TIME_NS] / totals->nr_ranks),
			   SECONDS(least_ns), SECONDS(most->call_ns[call->index]),
			   CELL_INTEGER(most->number));
		if (messages)
			result_add(result, table, CELL_NUMBER(counts[MPI_BYTES], "B"),
				   CELL_NUMBER(counts[MPI_BYTES] / messages, "B"),
				   CELL_INTEGER(counts[MPI_SMALL]),
				   CELL_INTEGER(counts[MPI_MEDIUM]),
				   CELL_INTEGER(counts[MPI_LARGE]));
		else
			result_add(result, table, CELL_NONE, CELL_NONE, CELL_NONE, CELL_NONE,
				   CELL_NONE);
	}
}

static void add_ranks(struct report *report, const struct mpi_rank *const *ranks, u32 count)
{
	struct result *result = &report->result;
	struct result_table *table =
		result_table(result, "ranks", "Ranks, from the one that computes longest",
			     "rank node computation communication in_mpi calls sent");

	for (u32 i = 0; i < report_top(report, count); i++) {
		const struct mpi_rank *rank = ranks[i];

		result_add(result, table, CELL_INTEGER(rank->number),
			   CELL_TEXT(report->roster.names[rank->node]),
			   SECONDS(mpi_rank_compute_ns(rank)), SECONDS(rank->mpi_ns),
			   SHARE(rank->mpi_ns, rank->run_ns), CELL_INTEGER(rank->counts[MPI_CALLS]),
			   CELL_NUMBER(rank->counts[MPI_BYTES], "B"));
	}
}

/* Where the rank's bar ends after computation and the @nr_calls longest calls. */
static double bar_seconds(const struct mpi_job *job, const struct mpi_rank *rank, u32 nr_calls)
{
	double call_ns = 0;

	for (u32 i = 0; i < nr_calls; i++)
		call_ns += rank->call_ns[job->calls[i].index];
	/* Overlapping calls share the time in MPI. */
	if (call_ns)
		call_ns *= (double)rank->mpi_ns / rank->counts[MPI_TIME_NS];
	return (mpi_rank_compute_ns(rank) + call_ns) / 1e9;
}

/* A bar for each rank. Each layer is drawn from the ground, in front of the taller ones. */
static void draw(struct plot *plot, const struct mpi_job *job, const char *title)
{
	u32 nr_ranks = HASH_COUNT(job->ranks), nr_layers = MIN(job->nr_calls, NR_PLOTTED_CALLS);
	const struct mpi_rank *last = job->ranks;
	double *points = xzalloc(2 * sizeof(*points) * nr_ranks);

	plot_begin(plot, 1200, 600);
	plot_command(plot, "set title %s", plot_text(plot, "%s", title));
	plot_command(plot, "set xlabel 'rank'; set ylabel 'seconds'; set yrange [0:*]");
	while (last->hh.next)
		last = last->hh.next;
	plot_command(plot, "set xrange [%.1f:%.1f]", job->ranks->number - 0.5, last->number + 0.5);
	if (nr_ranks <= 20)
		plot_command(plot, "set xtics 1");
	plot_command(plot, "set key outside right top Left reverse; set style fill solid noborder");
	plot_command(plot, "set boxwidth %s absolute", nr_ranks > 200 ? "1" : "0.8");
	for (int layer = nr_layers; layer >= 0; layer--) {
		bool is_rest = layer == NR_PLOTTED_CALLS && job->nr_calls > NR_PLOTTED_CALLS;
		const char *name = layer ? job->calls[layer - 1].name : "computation";
		double *point = points;

		for (const struct mpi_rank *rank = job->ranks; rank; rank = rank->hh.next) {
			*point++ = rank->number;
			*point++ = bar_seconds(job, rank, is_rest ? job->nr_calls : (u32)layer);
		}
		plot_command(plot, "%s %s using 1:2 with boxes linetype %d title %s%s",
			     layer == (int)nr_layers ? "plot" : "",
			     plot_data(plot, points, nr_ranks, 2), layer + 1,
			     plot_text(plot, "%s", is_rest ? "other calls" : name),
			     layer ? ", \\" : "");
	}
	free(points);
}

static void describe(struct report *report, const struct mpi_job *job, s64 job_id)
{
	struct result *result = &report->result;
	struct totals totals = sum_up(job);
	const struct mpi_rank **ranks = xzalloc(totals.nr_ranks * sizeof(*ranks));
	u32 count = 0;

	for (const struct mpi_rank *rank = job->ranks; rank; rank = rank->hh.next)
		ranks[count++] = rank;
	qsort(ranks, count, sizeof(*ranks), compare_compute);

	result->title = result_keep(result, "MPI profile of job %lld", job_id);
	result_fact(result, "job_id", CELL_INTEGER(job_id));
	add_facts(result, job, &totals, ranks[0]);
	add_calls(result, job, &totals);
	add_ranks(report, ranks, count);
	free(ranks);
	if (report->plot)
		draw(report->plot, job, result->title);
}

int report_mpi(struct report *report, struct error *error)
{
	struct mpi_job job = { 0 };
	s64 job_id = report->job_id;

	if (report->subjob)
		return error_set(error, -EINVAL,
				 "a profile does not tell an array's members apart: name job %lld, "
				 "and choose with --nodes, --since and --until",
				 job_id);
	mpi_job_load(&job, report, job_id);
	if (!job.ranks)
		return error_set(
			error, -ENOENT,
			"job %lld has no MPI profile%s: it comes from running with LD_PRELOAD=libkmetric-mpi.so",
			job_id,
			report->options.since || report->options.until || report->options.nodes ?
				" at that time or on those nodes" :
				"");
	describe(report, &job, job_id);
	mpi_job_free(&job);
	return 0;
}
