/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Hands out ranges of offsets. Its books are private memory, never the region. */
#ifndef KMETRIC_REGION_HEAP_H
#define KMETRIC_REGION_HEAP_H

#include <region/env.h>

#define HEAP_ALIGN 64

struct heap_gap {
	u64 start;
	u64 end;
};

struct heap {
	struct heap_gap *gaps; /* sorted; no two touch */
	u32 nr_gaps;
	u32 capacity; /* above nr_taken, so that heap_give() cannot fail */
	u32 nr_taken;
};

static inline u64 heap_round(u64 size)
{
	return (size + HEAP_ALIGN - 1) & ~(u64)(HEAP_ALIGN - 1);
}

int heap_init(struct heap *heap, u64 start, u64 end);
void heap_destroy(struct heap *heap);
/* Takes the lowest range that fits. Returns -ENOSPC or -ENOMEM on failure. */
int heap_take(struct heap *heap, u64 size, u64 *offset);
void heap_give(struct heap *heap, u64 offset, u64 size);

#endif
