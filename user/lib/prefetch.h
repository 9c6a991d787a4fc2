/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An aggregator comes back to each node's objects once a tick, when they have left the cache, and
 * to follow their pointers miss by miss costs more than the work on them. A prefetch never faults,
 * so an address here may have been freed.
 */
#ifndef KMETRIC_LIB_PREFETCH_H
#define KMETRIC_LIB_PREFETCH_H

#include "lib/util.h"

#define CACHE_LINE   64
#define TRAIL_LENGTH 14

static inline void prefetch_range(const void *start, size_t size)
{
	const char *line = (const char *)start - (uintptr_t)start % CACHE_LINE;

	for (; line < (const char *)start + size; line += CACHE_LINE)
		__builtin_prefetch(line);
}

/* The first objects that some work has touched, so that the next time all can be fetched at once. */
struct trail {
	u16 length;
	u16 sizes[TRAIL_LENGTH];
	const void *starts[TRAIL_LENGTH];
};

static inline void trail_add(struct trail *trail, const void *start, u16 size)
{
	if (trail->length == TRAIL_LENGTH)
		return;
	trail->starts[trail->length] = start;
	trail->sizes[trail->length++] = size;
}

/* Prefetches them, and starts a new trail. */
static inline void trail_retrace(struct trail *trail)
{
	for (u32 i = 0; i < trail->length; i++)
		prefetch_range(trail->starts[i], trail->sizes[i]);
	trail->length = 0;
}

#endif
