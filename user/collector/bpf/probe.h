/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A BPF object at work: its programs attached, its array mapped, and the object itself freed. */
#ifndef KMETRIC_COLLECTOR_BPF_PROBE_H
#define KMETRIC_COLLECTOR_BPF_PROBE_H

#include <metrics/fold.h>

#include "lib/error.h"

struct probe_program {
	struct bpf_link *link; /* NULL if it is not attached */
	int tick_fd;	       /* of a program for the tick; else -1 */
};

struct probe {
	const char *name; /* of its set */
	bool on_module;	  /* the module's tick runs the programs that are for the tick */

	/* From probe_load(). */
	struct fold fold;
	struct kmetric_metric_desc *metrics;
	struct probe_program *programs;
	u32 nr_programs;
	bool pinned;
	u64 version;
};

/* Checks an object, and loads nothing. */
int probe_check(const void *elf, size_t size, struct error *error);
/*
 * For a probe that is zero but for its first two members. Takes over the maps and links that an
 * earlier collector pinned from the same object. Call probe_unload() even after a failure.
 */
__attribute__((nonnull)) int probe_load(struct probe *probe, const void *elf, size_t size,
					struct error *error);
/* Runs the programs that are for the tick. -ENODATA if one of them cannot read what it needs. */
int probe_tick(const struct probe *probe, u64 tick_ns);
/* With @keep_counting, what is pinned stays so. */
void probe_unload(struct probe *probe, bool keep_counting);

#endif
