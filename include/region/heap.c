// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <region/heap.h>

static int heap_grow(struct heap *heap)
{
	u32 capacity = heap->capacity ? heap->capacity * 2 : 32;
	struct heap_gap *gaps = env_zalloc(capacity * sizeof(*gaps));

	if (!gaps)
		return -ENOMEM;
	if (heap->gaps)
		memcpy(gaps, heap->gaps, heap->nr_touched * sizeof(*gaps));
	env_free(heap->gaps);
	heap->gaps = gaps;
	heap->capacity = capacity;
	return 0;
}

/* Higher ones are nearer the root. As a hash, it keeps the depth logarithmic in any order of use. */
static u64 gap_rank(u32 node)
{
	return env_hash(&node, sizeof(node), 0);
}

static u32 gap_update(struct heap_gap *gaps, u32 node)
{
	struct heap_gap *gap = &gaps[node];

	gap->longest = gap->end - gap->start;
	if (gap->longest < gaps[gap->left].longest)
		gap->longest = gaps[gap->left].longest;
	if (gap->longest < gaps[gap->right].longest)
		gap->longest = gaps[gap->right].longest;
	return node;
}

/* All of @low lies before all of @high. */
static u32 tree_join(struct heap_gap *gaps, u32 low, u32 high)
{
	if (!low || !high)
		return low ? low : high;
	if (gap_rank(low) > gap_rank(high)) {
		gaps[low].right = tree_join(gaps, gaps[low].right, high);
		return gap_update(gaps, low);
	}
	gaps[high].left = tree_join(gaps, low, gaps[high].left);
	return gap_update(gaps, high);
}

/* Into the gaps that start before @offset, and the rest. */
static void tree_split(struct heap_gap *gaps, u32 node, u64 offset, u32 *low, u32 *high)
{
	if (!node) {
		*low = 0;
		*high = 0;
	} else if (gaps[node].start < offset) {
		tree_split(gaps, gaps[node].right, offset, &gaps[node].right, high);
		*low = gap_update(gaps, node);
	} else {
		tree_split(gaps, gaps[node].left, offset, low, &gaps[node].left);
		*high = gap_update(gaps, node);
	}
}

/* Takes out the gap that starts at @start. Returns its end, or @start if there is none. */
static u64 heap_remove_gap(struct heap *heap, u64 start)
{
	struct heap_gap *gaps = heap->gaps;
	u32 low, node, high;

	tree_split(gaps, heap->root, start, &low, &high);
	tree_split(gaps, high, start + 1, &node, &high);
	heap->root = tree_join(gaps, low, high);
	if (!node)
		return start;
	gaps[node].right = heap->unused;
	heap->unused = node;
	return gaps[node].end;
}

static void heap_add_gap(struct heap *heap, u64 start, u64 end)
{
	struct heap_gap *gaps = heap->gaps;
	u32 low, node = heap->unused, high;

	if (start >= end)
		return;
	if (node)
		heap->unused = gaps[node].right;
	else
		node = heap->nr_touched++;
	gaps[node] = (struct heap_gap){ .start = start, .end = end, .longest = end - start };
	tree_split(gaps, heap->root, start, &low, &high);
	heap->root = tree_join(gaps, tree_join(gaps, low, node), high);
}

int heap_init(struct heap *heap, u64 start, u64 end)
{
	*heap = (struct heap){ .nr_touched = 1 };
	if (heap_grow(heap))
		return -ENOMEM;
	heap_add_gap(heap, heap_round(start), end);
	return 0;
}

void heap_destroy(struct heap *heap)
{
	env_free(heap->gaps);
}

int heap_take(struct heap *heap, u64 size, u64 *offset)
{
	const struct heap_gap *gaps, *gap;

	if (heap->nr_taken + 3 > heap->capacity && heap_grow(heap))
		return -ENOMEM;
	size = heap_round(size);
	gaps = heap->gaps;
	gap = &gaps[heap->root];
	if (!size || heap_room(heap) < size)
		return -ENOSPC;
	while (gaps[gap->left].longest >= size || gap->end - gap->start < size)
		gap = &gaps[gaps[gap->left].longest >= size ? gap->left : gap->right];
	*offset = gap->start;
	heap_add_gap(heap, *offset + size, heap_remove_gap(heap, *offset));
	heap->nr_taken++;
	return 0;
}

void heap_give(struct heap *heap, u64 offset, u64 size)
{
	u64 end = heap_remove_gap(heap, offset + heap_round(size));
	const struct heap_gap *gaps = heap->gaps;
	u32 node = heap->root;

	while (node && gaps[node].end != offset)
		node = gaps[node].end < offset ? gaps[node].right : gaps[node].left;
	if (node) {
		offset = gaps[node].start;
		heap_remove_gap(heap, offset);
	}
	heap_add_gap(heap, offset, end);
	heap->nr_taken--;
}
