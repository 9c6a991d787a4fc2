/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The owner's side of a region: its header, its directory and the room for schemas and rings.
 *
 * The caller serialises calls. "now" is any monotonic clock in nanoseconds.
 */
#ifndef KMETRIC_REGION_LAYOUT_H
#define KMETRIC_REGION_LAYOUT_H

#include <region/heap.h>
#include <region/ring.h>

#define LAYOUT_NEVER (~0ULL)

/* Defaults for a node. */
#define LAYOUT_HISTORY		  120
#define LAYOUT_NODE_RINGS	  128
#define LAYOUT_NODE_SIZE(nr_cpus) ((1024 + 32 * (u64)(nr_cpus)) << 10)

#define LAYOUT_SCHEMA_CHAINS 64

struct layout_schema;

struct layout_entry {
	struct kmetric_ring_desc desc; /* the true one, of which the region has a copy */
	struct layout_schema *schema;
	u64 expires;
};

struct layout {
	char *base;
	u64 size;
	u64 descs_offset;
	u64 generation;
	u64 used;
	u64 next_expiry; /* no ring expires earlier */
	u32 max_rings;
	u32 nr_rings;
	u32 first_free; /* no lower index is free */
	u32 capacity;
	struct layout_entry **entries;			     /* NULL where free */
	struct layout_schema *schemas[LAYOUT_SCHEMA_CHAINS]; /* by id */
	struct heap heap;
	/* Optional. Called before a range is first written; puts memory behind a sparse file. */
	int (*back)(struct layout *layout, u64 offset, u64 size);
};

/* Formats zeroed memory. */
int layout_init(struct layout *layout, void *base, u64 size, u32 max_rings);
/* Tells readers that the region is closed. The memory stays the caller's. */
void layout_destroy(struct layout *layout);

/*
 * Adds a ring and attaches @ring to it. @want is its descriptor, less what the layout works out:
 * the checksum, stamp, schema_id, offsets, nr_texts and slot_size. Where room is short the ring
 * gets fewer slots, down to two.
 *
 * Returns -EINVAL for a bad name, schema or shape, -E2BIG for a sample above the format's limit,
 * -ENOSPC for a full region, -ENFILE for a full directory.
 */
int layout_add(struct layout *layout, const struct kmetric_ring_desc *want,
	       const struct kmetric_metric_desc *metrics, struct ring *ring);

/*
 * layout_add() for samplers. If a set of this name exists, its generations go on: in the same
 * ring if that has the schema and room for the rows, else in a new one. Otherwise the set starts
 * under want->incarnation, which the caller makes random. On failure nothing has changed, and
 * @ring can still be used.
 */
int layout_open_set(struct layout *layout, const struct kmetric_ring_desc *want,
		    const struct kmetric_metric_desc *metrics, u64 now, struct ring *ring);

/* Returns the index of the set's ring that is not retired, or -ENOENT. */
int layout_find(const struct layout *layout, const char *name);

/* NULL for a free entry. Change names, interval_ns or flags here, then call layout_publish(). */
static inline struct kmetric_ring_desc *layout_desc(const struct layout *layout, u32 index)
{
	return index < layout->nr_rings && layout->entries[index] ? &layout->entries[index]->desc :
								    NULL;
}

void layout_publish(struct layout *layout, u32 index);

/* Says whether the ring's writer is there. One that is back also stops the ring's expiry. */
void layout_set_stale(struct layout *layout, u32 index, bool stale);
/* Lets layout_expire() free the ring one span from now. */
void layout_release(struct layout *layout, u32 index, u64 now);
/* Ends the ring at its head, and releases it. */
void layout_retire(struct layout *layout, u32 index, u64 now);
/* Frees the released rings that are due. Costs nothing before layout->next_expiry. */
void layout_expire(struct layout *layout, u64 now);

#endif
