/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The operations of every sampler that is a BPF object. */
#ifndef KMETRIC_COLLECTOR_BPF_PROBE_SAMPLER_H
#define KMETRIC_COLLECTOR_BPF_PROBE_SAMPLER_H

#include "collector/bpf/probe.h"
#include "collector/sampler.h"

struct probe_state {
	struct probe probe;
	bool added; /* to the module */

	/* Without the module. */
	char *rows;
	unsigned long *online;
	int online_fd;
};

/* Hands the probe to the module if there is one, and else folds it in probe_sampler_sample(). */
int probe_sampler_start(struct sampler *sampler, struct mset *set, const void *elf, size_t size);
int probe_sampler_sample(struct sampler *sampler, struct mset *set);
void probe_sampler_stop(struct sampler *sampler);

/* For a struct sampler_ops, beside a start() that calls probe_sampler_start(). */
#define PROBE_SAMPLER_OPS                                                       \
	.source = KMETRIC_SOURCE_BPF, .state_size = sizeof(struct probe_state), \
	.sample = probe_sampler_sample, .stop = probe_sampler_stop

#endif
