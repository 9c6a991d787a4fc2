// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric simulate: its options, and the processes among which the nodes are shared. */
#include "cli/simulate.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <region/layout.h>

#include "cli/commands.h"
#include "lib/clock.h"
#include "lib/files_limit.h"
#include "lib/log.h"
#include "lib/options.h"
#include "lib/xalloc.h"

#define MAX_PORT 65535
/* A listener, an aggregator, and a standby or a visitor. */
#define FDS_PER_NODE 3
#define SPARE_FDS    32
/* What the default history may take, over all nodes. */
#define HISTORY_BUDGET (1ULL << 30)

static const struct option_spec table[] = {
	{ "nodes", OPTION_UINT(struct simulation, nr_nodes), .preset = "1", .min = 1,
	  .max = MAX_PORT, .help = "how many nodes" },
	{ "port", OPTION_UINT(struct simulation, port), .arg = "P", .preset = "9000", .min = 1,
	  .max = MAX_PORT, .help = "the first node's port; the others follow it" },
	{ "metrics", OPTION_UINT(struct simulation, nr_metrics), .preset = "194", .min = 1,
	  .max = KMETRIC_MAX_METRICS, .help = "how many metrics the set 'sim' has" },
	{ "cpus", OPTION_UINT(struct simulation, nr_cpus), .arg = "C", .max = 16384,
	  .help = "add a set 'cpu' with this many rows" },
	{ "interval", OPTION_DURATION(struct simulation, interval_ns), .preset = "1s",
	  .min = NSEC_PER_MSEC, .help = "how often to sample" },
	{ "history", OPTION_UINT(struct simulation, history), .min = 2, .max = KMETRIC_MAX_SLOTS,
	  .help = "samples kept per set (default: 120, or as many as fit in 1 GB)" },
	{ "prefix", OPTION_STRING(struct simulation, prefix), .preset = "sim",
	  .help = "what the nodes' names start with" },
	{ "first", OPTION_UINT(struct simulation, first), .preset = "1", .max = 1000000000,
	  .help = "the first node's number" },
	{ "address", OPTION_STRING(struct simulation, address), .arg = "HOST",
	  .preset = "127.0.0.1", .help = "where to listen; beyond loopback it needs a key" },
	{ "key", OPTION_STRING(struct simulation, key_path), .arg = "FILE",
	  .help = "the key that aggregators must hold" },
	{ 0 },
};

static const struct program program = {
	.name = "kmetric simulate",
	.summary = "Serves simulated nodes, one to a port, through the collector's own exporter.",
	.examples =
		"  kmetric simulate --nodes 100 --port 9000 &\n"
		"  kmetric-aggregator --producers '127.0.0.1:[9000-9099]' --store sqlite:sim.db\n",
	.options = table,
	.section = "simulate",
};

static int complete(struct simulation *simulation, struct key *key, struct error *error)
{
	u64 fitting = HISTORY_BUDGET / simulation->nr_nodes / simulation_sample_size(simulation);

	if (simulation->port + simulation->nr_nodes - 1 > MAX_PORT)
		return error_set(error, -EINVAL, "%llu nodes from port %llu go beyond port %u",
				 simulation->nr_nodes, simulation->port, MAX_PORT);
	if (strlen(simulation->prefix) + 10 >= KMETRIC_NODE_SIZE)
		return error_set(error, -EINVAL, "--prefix is too long for a node's name");
	if (!simulation->history)
		simulation->history = MAX(MIN(fitting, LAYOUT_HISTORY), 2);
	if (!simulation->key_path)
		return 0;
	simulation->key = key;
	return key_load(key, simulation->key_path, error);
}

static u32 count_workers(u64 nr_nodes)
{
	u64 limit = files_limit_raise();
	u64 each = (MAX(limit, SPARE_FDS + FDS_PER_NODE) - SPARE_FDS) / FDS_PER_NODE;

	return (nr_nodes + each - 1) / each;
}

static int serve(const struct simulation *simulation, u32 worker, u32 nr_workers,
		 void (*ready)(const void *context), const void *context)
{
	u32 start = simulation->nr_nodes * worker / nr_workers;
	u32 end = simulation->nr_nodes * (worker + 1) / nr_workers;
	struct error error;

	if (!simulation_serve(simulation, start, end - start, ready, context, &error))
		return EXIT_SUCCESS;
	log_error("%s", error.text);
	return EXIT_FAILURE;
}

static void report_to_parent(const void *fd)
{
	if (write(*(const int *)fd, "", 1) != 1)
		_exit(EXIT_FAILURE);
}

static void announce(const void *context)
{
	const struct simulation *simulation = context;

	printf("ready: %llu nodes from %s%05llu on %s ports %llu-%llu, every %s, history %llu\n",
	       simulation->nr_nodes, simulation->prefix, simulation->first, simulation->address,
	       simulation->port, simulation->port + simulation->nr_nodes - 1,
	       duration_text(simulation->interval_ns), simulation->history);
	fflush(stdout);
}

/* Starts a worker and waits until its nodes listen. Returns whether they do. */
static bool start_worker(const struct simulation *simulation, u32 worker, u32 nr_workers,
			 pid_t *pid)
{
	pid_t parent = getpid();
	int ready[2];
	char byte;
	bool ok;

	if (pipe2(ready, O_CLOEXEC) || (*pid = fork()) < 0) {
		log_error("cannot start a worker: %s", strerror(errno));
		return false;
	}
	if (!*pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() != parent)
			_exit(EXIT_FAILURE);
		_exit(serve(simulation, worker, nr_workers, report_to_parent, &ready[1]));
	}
	close(ready[1]);
	ok = read(ready[0], &byte, 1) == 1;
	close(ready[0]);
	return ok;
}

/* The first worker to end, or a signal, ends all. */
static int supervise(const struct simulation *simulation, u32 nr_workers, sigset_t *signals)
{
	pid_t *pids = xzalloc(nr_workers * sizeof(*pids));
	bool ok = true;
	int status;

	sigaction(SIGCHLD, &(struct sigaction){ .sa_flags = SA_NOCLDSTOP }, NULL);
	for (u32 i = 0; ok && i < nr_workers; i++)
		ok = start_worker(simulation, i, nr_workers, &pids[i]);
	if (ok) {
		announce(simulation);
		sigwait(signals, &status);
	}
	for (u32 i = 0; i < nr_workers && pids[i] > 0; i++)
		kill(pids[i], SIGTERM);
	while (wait(&status) > 0)
		ok = ok && !status;
	free(pids);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(struct simulation *simulation)
{
	u32 nr_workers = count_workers(simulation->nr_nodes);
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	if (nr_workers == 1)
		return serve(simulation, 0, 1, announce, simulation);
	return supervise(simulation, nr_workers, &signals);
}

int simulate_main(int argc, char **argv)
{
	struct simulation simulation = { 0 };
	struct options options;
	struct error error;
	struct key key;
	int status = options_start(&program, argc, argv, &simulation, &options);

	if (status != OPTIONS_RUN)
		return status;
	if (complete(&simulation, &key, &error)) {
		log_error("%s", error.text);
		status = EXIT_USAGE;
	} else {
		status = run(&simulation);
	}
	options_free(&program, &simulation, &options);
	return status;
}
