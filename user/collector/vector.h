/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A growing array, for the sources that a sampler finds. It starts zeroed; free its items. */
#ifndef KMETRIC_COLLECTOR_VECTOR_H
#define KMETRIC_COLLECTOR_VECTOR_H

#include "lib/xalloc.h"

#define VECTOR(type)          \
	struct {              \
		type *items;  \
		u32 count;    \
		u32 capacity; \
	}

/* Returns a new, zeroed item at the end. Earlier ones may move. */
#define vector_add(v)                                                                         \
	((v)->items = xgrow((v)->items, &(v)->capacity, (v)->count + 1, sizeof(*(v)->items)), \
	 &(v)->items[(v)->count++])

#define vector_each(item, v)                                                                     \
	for (__typeof__(*(v)->items) *item = (v)->items; item && item < (v)->items + (v)->count; \
	     item++)

#endif
