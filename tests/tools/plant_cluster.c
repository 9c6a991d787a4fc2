// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Simulates a cluster that runs jobs, and writes its samples through a store.
 *
 *	plant_cluster [-n NODES] [-t TICKS] [-i SECONDS] [-d DAY] [-s SET,...] KIND:TARGET
 *
 * Job 4242 has the first 64 nodes for the middle of the time. Its memory grows unevenly until the
 * OOM killer ends it, and it writes checkpoints. Jobs of random sizes and lengths fill the other
 * nodes. For one tick, two thirds of the way, the node at five eighths opens many files. Around
 * then the links stall in one region of a cubic torus with two nodes at each place.
 *
 * -d starts that many days later, and adds 100,000 to the jobs' ids for each.
 */
#include <math.h>
#include <metrics/cpu.h>
#include <metrics/infiniband.h>
#include <metrics/job.h>
#include <metrics/lustre.h>
#include <metrics/meminfo.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/parse.h"
#include "lib/xalloc.h"
#include "store/store.h"

#define FIRST_TICK  (1767268800ULL + 86400ULL * day) /* noon UTC on 1 January 2026 */
#define STAR_JOB    (4242 + 100000ULL * day)
#define STAR_NODES  64
#define STAR_VICTIM 17
#define NR_CPUS	    64
#define GIB	    (1024.0 * 1024 * 1024)
#define MEMORY	    (64 * GIB)
#define LINK_BYTES  12.5e9

struct node {
	u64 job;
	u32 job_start, job_end;				 /* ticks */
	double appetite;				 /* the job's, from 0 to 1 */
	double memory, busy, sent, written, opens, wait; /* now; the last five a second */
	double job_cpu, job_peak;
};

struct set {
	const char *name;
	const struct kmetric_metric_desc *metrics;
	u32 nr_metrics;
	const char *label;
	/* Updates the node's last row. Returns whether there is a row. */
	bool (*fill)(const struct set *set, const struct node *node, char *row);
	struct schema *schema;
	struct series *series;
	struct kmetric_sample **samples;
};

static u32 nr_nodes = 256, nr_ticks = 360, interval = 10, day, tick;
static struct node *nodes;

static double uniform(void)
{
	static u64 seed = 1;

	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (seed >> 11) / 0x1p53;
}

static u64 *numbers_of(const struct set *set, char *row)
{
	return row_numbers(&set->schema->shape, row);
}

static void put_real(const struct set *set, char *row, u32 metric, double value)
{
	memcpy(&numbers_of(set, row)[metric], &value, sizeof(value));
	row_mark_present(&set->schema->shape, row, metric);
}

static bool fill_meminfo(const struct set *set, const struct node *node, char *row)
{
	u64 *values = numbers_of(set, row);

	values[MEMINFO_MEM_TOTAL] = MEMORY / 1024;
	values[MEMINFO_MEM_AVAILABLE] = values[MEMINFO_MEM_FREE] = (MEMORY - node->memory) / 1024;
	values[MEMINFO_ACTIVE] = values[MEMINFO_ANON_PAGES] = 0.9 * node->memory / 1024;
	return true;
}

static bool fill_cpu(const struct set *set, const struct node *node, char *row)
{
	u64 *values = numbers_of(set, row), all = 100ULL * NR_CPUS * interval;

	values[CPU_TIME_USER] += node->busy * all;
	values[CPU_TIME_IDLE] += (1 - node->busy) * all;
	return true;
}

static bool fill_infiniband(const struct set *set, const struct node *node, char *row)
{
	u64 *values = numbers_of(set, row);

	values[IB_XMIT_DATA] += (node->sent + node->written) * interval;
	values[IB_RCV_DATA] += node->sent * interval;
	values[IB_XMIT_WAIT] += node->wait * interval;
	values[IB_STATE] = 4;
	put_real(set, row, IB_RATE, LINK_BYTES * 8 / 1e9);
	return true;
}

static bool fill_lustre(const struct set *set, const struct node *node, char *row)
{
	u64 *values = numbers_of(set, row);

	if (node->job && tick - node->job_start <= nr_ticks / 60)
		values[0] += (2e8 + 1e8 * uniform()) * interval;
	values[1] += node->written * interval;
	values[LUSTRE_FIRST_CALL + LUSTRE_CALL_open] += node->opens * interval;
	return true;
}

static bool fill_job(const struct set *set, const struct node *node, char *row)
{
	u64 *values = numbers_of(set, row);
	bool is_last = tick + 1 == node->job_end;

	snprintf(row, JOB_LABEL_SIZE, "%llu", node->job);
	values[JOB_UID] = 1000 + node->job % 7;
	put_real(set, row, JOB_START_TIME, FIRST_TICK + node->job_start * interval);
	put_real(set, row, JOB_END_TIME, FIRST_TICK + tick * interval);
	if (!is_last)
		row_mark_missing(&set->schema->shape, row, JOB_END_TIME);
	values[JOB_CPU_TIME] = node->job_cpu * 1e6;
	values[JOB_MEMORY_CURRENT] = node->memory - GIB;
	values[JOB_MEMORY_PEAK] = node->job_peak;
	values[JOB_MEMORY_LIMIT] = MEMORY - 2 * GIB;
	values[JOB_OOM_KILLS] = is_last && node->job == STAR_JOB && node - nodes == STAR_VICTIM;
	return node->job;
}

#define SET(name_, label_) \
	{ #name_, name_##_metrics, ARRAY_SIZE(name_##_metrics), label_, .fill = fill_##name_ }

static struct set sets[] = { SET(meminfo, NULL), SET(cpu, "cpu"), SET(infiniband, "mlx5_0/1"),
			     SET(lustre, "scratch"), SET(job, "") };

static void start_job(u32 first, u32 count, u64 id, u32 length)
{
	double appetite = uniform();

	for (u32 i = first; i < first + count; i++)
		nodes[i] = (struct node){ id, tick, tick + length, .appetite = appetite };
}

static void schedule(void)
{
	static u64 nr_started;

	for (u32 i = 0; i < nr_nodes; i++)
		if (tick >= nodes[i].job_end)
			nodes[i].job = 0;
	if (tick == nr_ticks / 8)
		start_job(0, MIN(STAR_NODES, nr_nodes), STAR_JOB, nr_ticks * 3 / 4);
	for (u32 i = STAR_NODES, count; i < nr_nodes; i += count + !count) {
		u32 wanted = 1U << (u32)(7 * uniform() * uniform());

		wanted += uniform() < 0.2 ? wanted / 2 : 0;
		for (count = 0; count < wanted && i + count < nr_nodes && !nodes[i + count].job;)
			count++;
		if (count == wanted && uniform() < 0.3)
			start_job(i, count, STAR_JOB + ++nr_started,
				  2 + nr_ticks * (0.02 + 0.3 * uniform()));
	}
}

static void run_star(struct node *node, u32 rank)
{
	double done = (double)(tick - node->job_start) / (node->job_end - node->job_start - 1);
	double growth = rank == STAR_VICTIM ? 1 : rank % 16 ? 0.2 + 0.004 * (rank * 37 % 64) : 0.6;
	bool is_checkpoint = fmod(done, 0.22) > 0.19;

	node->memory = GIB +
		       MIN(done * 30, 1) * GIB * (14 + 48 * growth * floor(done * 12 + 1) / 13);
	node->busy = is_checkpoint ? 0.1 + 0.05 * uniform() :
				     0.8 + 0.17 * growth + 0.02 * uniform();
	node->sent = is_checkpoint ? 1e7 : (0.8 + growth + 0.2 * uniform()) * 1e9;
	node->written = is_checkpoint ? (3 + 3 * uniform()) * 1e8 : 0;
}

static double congestion(u32 index)
{
	u32 side = ceil(cbrt(nr_nodes / 2.0) - 1e-9), place = index / 2;
	u32 at[] = { place % side, place / side % side, place / side / side };
	double x = (double)at[0] / side - 0.6, y = (double)at[1] / side - 0.3;
	double z = (double)at[2] / side - 0.7, t = (double)tick / nr_ticks - 0.66;

	return exp(-(12 * x * x + 150 * y * y + 150 * z * z + 200 * t * t));
}

static void run_node(struct node *node)
{
	u32 index = node - nodes;
	double use = node->job ? node->appetite : 0;

	node->memory = GIB * (1.2 + 40 * use * use * use + 0.1 * uniform());
	node->busy = node->job ? 0.9 + 0.1 * uniform() : 0.002;
	node->sent = use * use * 0.1 * LINK_BYTES * (0.5 + uniform());
	node->written = 0;
	node->opens = use * 20 * uniform();
	if (node->job == STAR_JOB)
		run_star(node, index);
	if (tick == nr_ticks * 2 / 3 && index == nr_nodes * 5 / 8)
		node->opens = 500;
	node->wait = 4e6 * congestion(index) + node->sent / 1e4;
	node->sent += 0.6 * LINK_BYTES * congestion(index);
	node->job_cpu += node->busy * NR_CPUS * interval;
	node->job_peak = MAX(node->job_peak, node->memory - GIB);
}

static void check(int err, const struct error *error)
{
	if (err) {
		fprintf(stderr, "plant_cluster: %s\n", error->text);
		exit(1);
	}
}

static void open_set(struct set *set)
{
	if (schema_new(set->metrics, set->nr_metrics, set->label ? 24 : 0, &set->schema))
		abort();
	set->series = xzalloc(nr_nodes * sizeof(*set->series));
	set->samples = xzalloc(nr_nodes * sizeof(*set->samples));
	for (u32 i = 0; i < nr_nodes; i++) {
		set->series[i] = (struct series){ .incarnation = 1,
						  .component_id = i,
						  .source = KMETRIC_SOURCE_MODULE };
		snprintf(set->series[i].node, KMETRIC_NODE_SIZE, "node%05u", i);
		name_copy(set->series[i].set, KMETRIC_SET_SIZE, set->name);
		set->samples[i] = xzalloc(sample_size(&set->schema->shape, 1));
		if (set->label)
			name_copy(sample_row(&set->schema->shape, set->samples[i], 0), 24,
				  set->label);
	}
}

static void put_set(struct store *store, const struct set *set)
{
	const struct row_shape *shape = &set->schema->shape;
	struct error error;

	/* Samples arrive in no order, so a job's rows are spread over the file. 7919 is prime. */
	for (u64 n = 0; n < nr_nodes; n++) {
		u32 i = (n * 7919 + tick) % nr_nodes;
		struct kmetric_sample *sample = set->samples[i];

		sample->nr_rows = set->fill(set, &nodes[i], sample_row(shape, sample, 0));
		sample->size = sample_size(shape, sample->nr_rows);
		sample->generation = tick + 1;
		sample->mono_ns = (u64)tick * interval * NSEC_PER_SEC;
		sample->tick_ns = sample->wall_ns = FIRST_TICK * NSEC_PER_SEC + sample->mono_ns;
		sample->job_id = nodes[i].job;
		check(store->ops->put(store, &set->series[i], set->schema, sample, &error), &error);
	}
}

static void close_set(struct store *store, struct set *set)
{
	for (u32 i = 0; i < nr_nodes; i++) {
		if (set->series[i].priv)
			store->ops->forget(store, &set->series[i]);
		free(set->samples[i]);
	}
	free(set->samples);
	free(set->series);
	schema_put(set->schema);
}

static void plant(const char *spec, const struct string_list *names)
{
	struct set *chosen[ARRAY_SIZE(sets) + 1] = { 0 }, **set = chosen;
	struct store *store;
	struct error error;

	check(store_open(&(struct store_config){ .spec = spec }, &store, &error), &error);
	nodes = xzalloc(nr_nodes * sizeof(*nodes));
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		if (!names->count || string_list_has(names, sets[i].name))
			open_set(*set++ = &sets[i]);
	for (tick = 0; tick < nr_ticks; tick++) {
		schedule();
		for (u32 i = 0; i < nr_nodes; i++)
			run_node(&nodes[i]);
		check(store->ops->begin(store, &error), &error);
		for (set = chosen; *set; set++)
			put_set(store, *set);
		check(store->ops->commit(store, &error), &error);
	}
	for (set = chosen; *set; set++)
		close_set(store, *set);
	store->ops->close(store);
	free(nodes);
}

int main(int argc, char **argv)
{
	struct string_list names = { 0 };
	int option;

	while ((option = getopt(argc, argv, "n:t:i:d:s:")) != -1) {
		if (option == 'n')
			nr_nodes = strtoul(optarg, NULL, 10);
		else if (option == 't')
			nr_ticks = strtoul(optarg, NULL, 10);
		else if (option == 'i')
			interval = strtoul(optarg, NULL, 10);
		else if (option == 'd')
			day = strtoul(optarg, NULL, 10);
		else if (option == 's')
			parse_list(optarg, &names);
		else
			return 2;
	}
	if (argc - optind != 1 || nr_nodes % 7919 == 0 || nr_ticks < 3 || !interval) {
		fputs("usage: plant_cluster [-n NODES] [-t TICKS] [-i SECONDS] [-d DAY] [-s SET,...] KIND:TARGET\n",
		      stderr);
		return 2;
	}
	plant(argv[optind], &names);
	string_list_free(&names);
	return 0;
}
