/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Hands out ranges of offsets. Its books are private memory, never the region. */
#ifndef KMETRIC_REGION_HEAP_H
#define KMETRIC_REGION_HEAP_H

#include <region/env.h>

#define HEAP_ALIGN 64

/* A node of a treap: in order of their starts, and no two touch. Links are indices; 0 is none. */
struct heap_gap {
	u64 start;
	u64 end;
	u64 longest; /* of this gap and those below it */
	u32 left;
	u32 right; /* in a node that is unused, the next such */
};

struct heap {
	struct heap_gap *gaps;
	u32 capacity; /* above nr_taken + 1, so that heap_give() cannot fail */
	u32 nr_taken;
	u32 root;
	u32 unused;
	u32 nr_touched; /* nodes from this one on have never been used */
};

static inline u64 heap_round(u64 size)
{
	return (size + HEAP_ALIGN - 1) & ~(u64)(HEAP_ALIGN - 1);
}

/* The most that one heap_take() can give. */
static inline u64 heap_room(const struct heap *heap)
{
	return heap->gaps[heap->root].longest;
}

int heap_init(struct heap *heap, u64 start, u64 end);
void heap_destroy(struct heap *heap);
/* Takes the lowest range that fits. Returns -ENOSPC or -ENOMEM on failure. */
int heap_take(struct heap *heap, u64 size, u64 *offset);
void heap_give(struct heap *heap, u64 offset, u64 size);

#endif
