// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What a store costs: CPU for each sample, its system calls included, and bytes for each value.
 *
 *	store_ingest [-n NODES] [-r ROUNDS] [-c CPUS] [-b BATCHES] [-f] NAME KIND:TARGET
 *
 * Each round is a sample from every node, in a changing order, committed in BATCHES parts. The
 * set is "sim", of 194 metrics, or "cpu" with -c. Nodes change jobs in groups of 64. With -f,
 * each node has ticks of its own.
 */
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/xalloc.h"
#include "store/store.h"

#define FIRST_TICK 1700000000ULL
#define JOB_NODES  64
#define JOB_ROUNDS 1800

static u32 nr_nodes = 1000, nr_rounds = 200, nr_cpus, nr_batches = 1;
static bool free_running;
static u64 nr_bytes;

static u64 next_random(void)
{
	static u64 seed = 1;

	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return seed >> 16;
}

static void check(int err, const struct error *error)
{
	if (err) {
		fprintf(stderr, "store_ingest: %s\n", error->text);
		exit(1);
	}
}

static struct schema *make_schema(void)
{
	static const char *const cpu[] = { "user", "nice",    "system", "idle",	 "iowait",
					   "irq",  "softirq", "steal",	"guest", "guest_nice" };
	struct kmetric_metric_desc metrics[194] = { 0 };
	u32 count = nr_cpus ? ARRAY_SIZE(cpu) : ARRAY_SIZE(metrics);
	struct schema *schema;

	for (u32 m = 0; m < count; m++) {
		snprintf(metrics[m].name, sizeof(metrics[m].name), "metric%u", m);
		if (nr_cpus)
			name_copy(metrics[m].name, sizeof(metrics[m].name), cpu[m]);
		metrics[m].type = KMETRIC_U64;
		metrics[m].kind = nr_cpus || m % 2 ? KMETRIC_COUNTER : KMETRIC_GAUGE;
	}
	if (schema_new(metrics, count, nr_cpus ? 16 : 0, &schema))
		abort();
	return schema;
}

/* Two in five values are zero, and the rest are spread over ten orders of magnitude. */
static u64 make_value(void)
{
	u64 limit = 10;

	if (next_random() % 5 < 2)
		return 0;
	for (u32 order = next_random() % 10; order; order--)
		limit *= 10;
	return limit / 10 + next_random() % (limit - limit / 10);
}

/* Which metrics are zero or large is much the same on every node, as it is in a cluster. */
static struct kmetric_sample *make_sample(const struct schema *schema, const u64 *typical)
{
	const struct row_shape *shape = &schema->shape;
	u32 nr_rows = nr_cpus + 1;
	struct kmetric_sample *sample = xzalloc(sample_size(shape, nr_rows));

	sample->nr_rows = nr_rows;
	sample->size = sample_size(shape, nr_rows);
	for (u32 i = 0; i < nr_rows; i++) {
		char *row = sample_row(shape, sample, i);

		if (nr_cpus)
			snprintf(row, shape->label_size, i ? "cpu%u" : "cpu", i - 1);
		for (u32 m = 0; m < shape->nr_metrics; m++)
			row_put(shape, row, m,
				typical[m] ? typical[m] / 2 + next_random() % typical[m] : 0);
	}
	return sample;
}

static void stamp(struct kmetric_sample *sample, u32 node, u32 round)
{
	sample->generation = round + 1;
	sample->tick_ns = (FIRST_TICK + round) * NSEC_PER_SEC + (free_running ? node * 9973 : 0);
	sample->wall_ns = sample->tick_ns + 50000 + next_random() % 100000;
	sample->mono_ns = sample->wall_ns - (FIRST_TICK - 1000000) * NSEC_PER_SEC;
	sample->duration_ns = 20000 + next_random() % 10000;
	sample->job_id = 1000 * (round / JOB_ROUNDS + 1) + node / JOB_NODES;
}

static int add_size(const char *path, const struct stat *st, int type)
{
	(void)path;
	nr_bytes += type == FTW_F ? st->st_size : 0;
	return 0;
}

struct load {
	struct store *store;
	struct schema *schema;
	struct series *series;
	u32 *order;
	struct kmetric_sample **samples;
};

/* Returns the CPU time that the store took. */
static u64 run_round(const struct load *load, u32 round)
{
	const struct store_ops *ops = load->store->ops;
	struct error error;
	u64 start;

	for (u32 i = 0; i < nr_nodes; i++) {
		u32 j = next_random() % (i + 1);

		load->order[i] = load->order[j];
		load->order[j] = i;
		stamp(load->samples[i], i, round);
	}
	start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	for (u32 batch = 1, i = 0; batch <= nr_batches; batch++) {
		check(ops->begin(load->store, &error), &error);
		for (; i < (u64)nr_nodes * batch / nr_batches; i++)
			check(ops->put(load->store, &load->series[load->order[i]], load->schema,
				       load->samples[load->order[i]], &error),
			      &error);
		check(ops->commit(load->store, &error), &error);
	}
	return clock_read(CLOCK_PROCESS_CPUTIME_ID) - start;
}

static void make_load(struct load *load)
{
	u64 typical[194];

	for (u32 m = 0; m < ARRAY_SIZE(typical); m++)
		typical[m] = make_value();
	load->schema = make_schema();
	load->series = xzalloc(nr_nodes * sizeof(*load->series));
	load->order = xzalloc(nr_nodes * sizeof(*load->order));
	load->samples = xzalloc(nr_nodes * sizeof(*load->samples));
	for (u32 i = 0; i < nr_nodes; i++) {
		struct series *series = &load->series[i];

		snprintf(series->node, sizeof(series->node), "node%05u", i);
		name_copy(series->set, sizeof(series->set), nr_cpus ? "cpu" : "sim");
		series->incarnation = next_random() << 16;
		series->component_id = i;
		series->source = KMETRIC_SOURCE_MODULE;
		load->samples[i] = make_sample(load->schema, typical);
	}
}

static void measure(const char *name, const char *spec)
{
	static struct load load;
	u32 tenth = MAX(nr_rounds / 10, 1);
	u64 total = 0, first = 0, last = 0;
	double nr_samples = (double)nr_nodes * nr_rounds;
	struct error error;

	make_load(&load);
	check(store_open(&(struct store_config){ .spec = spec }, &load.store, &error), &error);
	/* The first round makes tables and files. */
	run_round(&load, 0);
	for (u32 round = 1; round <= nr_rounds; round++) {
		u64 ns = run_round(&load, round);

		total += ns;
		first += round <= tenth ? ns : 0;
		last += round > nr_rounds - tenth ? ns : 0;
	}
	for (u32 i = 0; i < nr_nodes; i++)
		if (load.series[i].priv)
			load.store->ops->forget(load.store, &load.series[i]);
	load.store->ops->close(load.store);

	printf("%s_cpu_per_sample\t%.2f\tus\n", name, total / nr_samples / 1000);
	if (nr_cpus)
		printf("%s_cpu_per_row\t%.3f\tus\n", name,
		       total / nr_samples / 1000 / (nr_cpus + 1));
	printf("%s_last_tenth_over_first\t%.2f\tratio\n", name, (double)last / first);
	if (!ftw(strchr(spec, ':') + 1, add_size, 16))
		printf("%s_bytes_per_value\t%.2f\tbytes\n", name,
		       nr_bytes / (nr_samples + nr_nodes) / (nr_cpus + 1) /
			       load.schema->shape.nr_metrics);
}

int main(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "n:r:c:b:f")) != -1) {
		if (option == 'n')
			nr_nodes = strtoul(optarg, NULL, 10);
		else if (option == 'r')
			nr_rounds = strtoul(optarg, NULL, 10);
		else if (option == 'c')
			nr_cpus = strtoul(optarg, NULL, 10);
		else if (option == 'b')
			nr_batches = strtoul(optarg, NULL, 10);
		else if (option == 'f')
			free_running = true;
		else
			return 2;
	}
	if (argc - optind != 2 || !nr_nodes || !nr_rounds || !nr_batches) {
		fputs("usage: store_ingest [-n NODES] [-r ROUNDS] [-c CPUS] [-b BATCHES] [-f] NAME KIND:TARGET\n",
		      stderr);
		return 2;
	}
	measure(argv[optind], argv[optind + 1]);
	return 0;
}
