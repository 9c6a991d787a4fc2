/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Between kmetric simulate and the processes that serve its nodes. */
#ifndef KMETRIC_CLI_SIMULATE_H
#define KMETRIC_CLI_SIMULATE_H

#include "lib/key.h"

struct simulation {
	u64 nr_nodes;
	u64 port;
	u64 nr_metrics;
	u64 nr_cpus;
	u64 interval_ns;
	u64 history;
	u64 first;
	char *prefix;
	char *address;
	char *key_path;
	const struct key *key;
};

/* The bytes that one sample of all of a node's sets takes. */
u64 simulation_sample_size(const struct simulation *simulation);

/*
 * Serves @count nodes from index @start until SIGTERM or SIGINT, which the caller has blocked.
 * Calls @ready when they all listen.
 */
int simulation_serve(const struct simulation *simulation, u32 start, u32 count,
		     void (*ready)(const void *context), const void *context, struct error *error);

#endif
