// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Simulated nodes: each has a region and an exporter of its own, and all share one tick. */
#include "cli/simulate.h"

#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/simulate_values.h"
#include "lib/clock.h"
#include "lib/exporter.h"
#include "lib/region_file.h"
#include "lib/timer.h"
#include "lib/xalloc.h"

#define NR_RINGS 2
/* For the header, the directory, the schema of "cpu" and alignment. */
#define REGION_SLACK 4096

struct node {
	struct region_file file;
	struct exporter *exporter;
	struct ring sim, cpu;
	u32 number;
};

struct server {
	const struct simulation *simulation;
	struct kmetric_metric_desc *metrics;
	char (*cpu_labels)[CPU_LABEL_SIZE + 1];
	struct event_base *base;
	struct timer timer;
	struct node *nodes;
	u32 nr_nodes;
	u64 due_ns;
};

u64 simulation_sample_size(const struct simulation *simulation)
{
	struct row_shape sim = row_shape_of(simulation->nr_metrics, 0, 0);
	struct row_shape cpu = row_shape_of(NR_CPU_METRICS, 0, CPU_LABEL_SIZE);

	return heap_round(sample_size(&sim, 1)) +
	       (simulation->nr_cpus ? heap_round(sample_size(&cpu, simulation->nr_cpus)) : 0);
}

static void sample_sim(struct node *node, const struct sample_moment *moment)
{
	struct kmetric_sample *sample = ring_begin(&node->sim);
	const struct row_shape shape = node->sim.shape;
	char *row = sample_row(&shape, sample, 0);
	u64 *numbers = row_numbers(&shape, row), generation = node->sim.generation + 1;
	u32 number = node->number;

	row_mark_all(&shape, row, false);
	for (u32 metric = 0; metric < shape.nr_metrics; metric++)
		numbers[metric] = sim_value(number, generation, metric);
	ring_commit(&node->sim, sample, 1, moment);
}

static void sample_cpus(const struct server *server, struct node *node,
			const struct sample_moment *moment)
{
	struct kmetric_sample *sample = ring_begin(&node->cpu);
	const struct row_shape shape = node->cpu.shape;

	for (u32 cpu = 0; cpu < node->cpu.max_rows; cpu++) {
		char *row = sample_row(&shape, sample, cpu);

		memcpy(row, server->cpu_labels[cpu], CPU_LABEL_SIZE);
		row_mark_all(&shape, row, false);
		sim_cpu_row(node->number, node->cpu.generation + 1, cpu, row_numbers(&shape, row));
	}
	ring_commit(&node->cpu, sample, node->cpu.max_rows, moment);
}

static void tick(struct server *server)
{
	u64 now = clock_wall(), interval = server->simulation->interval_ns;
	struct sample_moment moment = { .tick_ns = now - now % interval };

	for (u32 i = 0; i < server->nr_nodes; i++) {
		struct node *node = &server->nodes[i];

		/* The last of thousands comes much later, which would pass for clock skew. */
		moment.wall_ns = clock_wall();
		moment.mono_ns = clock_mono();
		sample_sim(node, &moment);
		if (server->simulation->nr_cpus)
			sample_cpus(server, node, &moment);
		exporter_notify(node->exporter);
	}
	server->due_ns = moment.tick_ns + interval;
}

static void on_timer(void *arg)
{
	struct server *server = arg;
	u64 now;

	if (clock_wall() >= server->due_ns)
		tick(server);
	now = clock_wall();
	event_base_update_cache_time(server->base);
	timer_set(&server->timer, now < server->due_ns ? server->due_ns - now : 0);
}

static int add_sets(const struct server *server, struct node *node)
{
	const struct simulation *simulation = server->simulation;
	struct kmetric_ring_desc desc = {
		.name = "sim",
		.component_id = node->number,
		.interval_ns = simulation->interval_ns,
		.nr_slots = simulation->history,
		.nr_metrics = simulation->nr_metrics,
		.max_rows = 1,
		.source = KMETRIC_SOURCE_FILE,
	};
	int err;

	snprintf(desc.node, sizeof(desc.node), "%s%05u", simulation->prefix, node->number);
	randombytes_buf(&desc.incarnation, sizeof(desc.incarnation));
	err = layout_open_set(&node->file.layout, &desc, server->metrics, 0, &node->sim);
	if (err || !simulation->nr_cpus)
		return err;
	strncpy(desc.name, "cpu", sizeof(desc.name));
	randombytes_buf(&desc.incarnation, sizeof(desc.incarnation));
	desc.nr_metrics = NR_CPU_METRICS;
	desc.label_size = CPU_LABEL_SIZE;
	desc.max_rows = simulation->nr_cpus;
	return layout_open_set(&node->file.layout, &desc, cpu_metrics, 0, &node->cpu);
}

static int add_node(struct server *server, u32 index, struct error *error)
{
	const struct simulation *simulation = server->simulation;
	struct node *node = &server->nodes[server->nr_nodes];
	struct exporter_config config = { .region = &node->file.region,
					  .key = simulation->key,
					  .rdma = true };
	bool bare_ipv6 = strchr(simulation->address, ':') && *simulation->address != '[';
	u64 size = REGION_SLACK + simulation->nr_metrics * sizeof(*server->metrics) +
		   simulation->history * simulation_sample_size(simulation);
	int err = region_file_create(&node->file, NULL, 0, roundup(size, 4096), NR_RINGS, error);
	char *address;

	if (err)
		return err;
	server->nr_nodes++;
	node->number = simulation->first + index;
	err = add_sets(server, node);
	if (err)
		return error_set(error, err, "cannot make a node's sets: %s", strerror(-err));
	node->exporter = exporter_new(server->base, &config);
	address = xasprintf(bare_ipv6 ? "[%s]:%llu" : "%s:%llu", simulation->address,
			    simulation->port + index);
	err = exporter_listen(node->exporter, address, 0, error);
	free(address);
	return err;
}

static void describe(struct server *server)
{
	const struct simulation *simulation = server->simulation;

	server->metrics = xzalloc(simulation->nr_metrics * sizeof(*server->metrics));
	for (u32 i = 0; i < simulation->nr_metrics; i++) {
		snprintf(server->metrics[i].name, KMETRIC_METRIC_SIZE, "m%03u", i);
		server->metrics[i].type = KMETRIC_U64;
		server->metrics[i].kind = sim_is_counter(i) ? KMETRIC_COUNTER : KMETRIC_GAUGE;
	}
	server->cpu_labels = xzalloc(simulation->nr_cpus * sizeof(*server->cpu_labels));
	for (u32 i = 0; i < simulation->nr_cpus; i++)
		snprintf(server->cpu_labels[i], sizeof(*server->cpu_labels), "cpu%hu", (u16)i);
}

static void on_signal(int fd, short what, void *base)
{
	(void)fd, (void)what;
	event_base_loopbreak(base);
}

static struct event_base *new_base(void)
{
	struct event_config *config = event_config_new();
	struct event_base *base;

	if (!config)
		return NULL;
	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	base = event_base_new_with_config(config);
	event_config_free(config);
	return base;
}

int simulation_serve(const struct simulation *simulation, u32 start, u32 count,
		     void (*ready)(const void *context), const void *context, struct error *error)
{
	struct server server = { .simulation = simulation, .base = new_base() };
	int err = 0, signal_fd;
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	signal_fd = signalfd(-1, &blocked, SFD_CLOEXEC);
	if (!server.base || signal_fd < 0 || sodium_init() < 0 ||
	    event_base_once(server.base, signal_fd, EV_READ, on_signal, server.base, NULL))
		return error_errno(error, "cannot make an event loop");
	timer_init(&server.timer, server.base, on_timer, &server);
	describe(&server);
	server.nodes = xzalloc(count * sizeof(*server.nodes));
	for (u32 i = 0; !err && i < count; i++)
		err = add_node(&server, start + i, error);
	if (!err) {
		on_timer(&server);
		ready(context);
		event_base_dispatch(server.base);
	}
	for (u32 i = 0; i < server.nr_nodes; i++) {
		if (server.nodes[i].exporter)
			exporter_free(server.nodes[i].exporter);
		region_file_destroy(&server.nodes[i].file);
	}
	free(server.nodes);
	free(server.metrics);
	free(server.cpu_labels);
	timer_stop(&server.timer);
	event_base_free(server.base);
	close(signal_fd);
	return err;
}
