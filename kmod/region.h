/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The memory behind /dev/kmetric, and the node that its sets belong to. */
#ifndef KMETRIC_KMOD_REGION_H
#define KMETRIC_KMOD_REGION_H

#include <linux/mutex.h>

#include <region/layout.h>

/*
 * Guards the layout, the samplers and the collector's state. The tick needs it, so nothing that an
 * ordinary user can ask for takes it, and no user memory is touched under it.
 */
extern struct mutex region_lock;
/* Its base and size are fixed, and need no lock. */
extern struct layout region_layout;

int region_init(void);
void region_exit(void);

/* The rest needs region_lock. */

void region_name_node(const char *node, u64 component_id);
/* layout_open_set(), for the name, shape, history, interval and source in @want. */
int region_open_set(const struct kmetric_ring_desc *want, const struct kmetric_metric_desc *metrics,
		    struct ring *ring);
/* Marks a set stale, to be freed after one span. */
void region_close_set(u32 index);
/* Has the sets that are stale freed after one span, unless they are opened again. */
void region_release_stale(void);
/* The size of the largest ring that would fit now. */
u64 region_room(void);

#endif
