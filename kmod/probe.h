/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* BPF arrays that the collector has handed over, to be folded into sets on the tick. */
#ifndef KMETRIC_KMOD_PROBE_H
#define KMETRIC_KMOD_PROBE_H

#include "sampler.h"

/* Pins the caller's array. Returns an ERR_PTR() on failure. */
struct probe *probe_create(const struct kmetric_probe *request,
			   const struct kmetric_metric_desc *metrics);
/* For a probe that was not added. */
void probe_destroy(struct probe *probe);

/* The rest needs region_lock. */

int probe_add(struct probe *probe);
int probe_remove(const char *name);
/* Leaves their sets stale, for the next collector. */
void probes_remove_all(void);
/* Writes the probe's values into a row of the set that it extends. */
void probe_extend(const struct probe *probe, const struct row_shape *shape, char *row);

#endif
