// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <region/heap.h>

static int heap_grow(struct heap *heap)
{
	u32 capacity = heap->capacity ? heap->capacity * 2 : 32;
	struct heap_gap *gaps = env_zalloc(capacity * sizeof(*gaps));

	if (!gaps)
		return -ENOMEM;
	if (heap->gaps)
		memcpy(gaps, heap->gaps, heap->nr_gaps * sizeof(*gaps));
	env_free(heap->gaps);
	heap->gaps = gaps;
	heap->capacity = capacity;
	return 0;
}

int heap_init(struct heap *heap, u64 start, u64 end)
{
	memset(heap, 0, sizeof(*heap));
	if (heap_grow(heap))
		return -ENOMEM;
	heap->gaps[0].start = heap_round(start);
	heap->gaps[0].end = end;
	heap->nr_gaps = heap->gaps[0].start < end;
	return 0;
}

void heap_destroy(struct heap *heap)
{
	env_free(heap->gaps);
}

static void heap_remove_gap(struct heap *heap, u32 i)
{
	heap->nr_gaps--;
	memmove(&heap->gaps[i], &heap->gaps[i + 1], (heap->nr_gaps - i) * sizeof(*heap->gaps));
}

int heap_take(struct heap *heap, u64 size, u64 *offset)
{
	u32 i;

	if (heap->nr_taken + 2 > heap->capacity && heap_grow(heap))
		return -ENOMEM;
	size = heap_round(size);
	for (i = 0; i < heap->nr_gaps; i++) {
		struct heap_gap *gap = &heap->gaps[i];

		if (gap->end - gap->start < size)
			continue;
		*offset = gap->start;
		gap->start += size;
		if (gap->start == gap->end)
			heap_remove_gap(heap, i);
		heap->nr_taken++;
		return 0;
	}
	return -ENOSPC;
}

static u32 heap_first_gap_after(const struct heap *heap, u64 offset)
{
	u32 low = 0, high = heap->nr_gaps;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (heap->gaps[middle].start < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void heap_give(struct heap *heap, u64 offset, u64 size)
{
	struct heap_gap *gaps = heap->gaps;
	u32 i = heap_first_gap_after(heap, offset);
	u64 end = offset + heap_round(size);
	bool joins_previous = i && gaps[i - 1].end == offset;
	bool joins_next = i < heap->nr_gaps && gaps[i].start == end;

	heap->nr_taken--;
	if (joins_previous && joins_next) {
		gaps[i - 1].end = gaps[i].end;
		heap_remove_gap(heap, i);
	} else if (joins_previous) {
		gaps[i - 1].end = end;
	} else if (joins_next) {
		gaps[i].start = offset;
	} else {
		memmove(&gaps[i + 1], &gaps[i], (heap->nr_gaps - i) * sizeof(*gaps));
		gaps[i].start = offset;
		gaps[i].end = end;
		heap->nr_gaps++;
	}
}
