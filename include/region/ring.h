/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Publishing samples into one ring: the writer's half of the generation protocol. */
#ifndef KMETRIC_REGION_RING_H
#define KMETRIC_REGION_RING_H

#include <region/format.h>

/* The writer's private copy of all that it needs: no address or size is read from the region. */
struct ring {
	char *slots;
	u64 *head;
	struct row_shape shape;
	u32 index; /* in the directory */
	u32 slot_size;
	u32 nr_slots;
	u32 max_rows;
	u32 meta_generation;
	u32 next_slot;
	u64 incarnation;
	u64 generation; /* the last one published */
};

/* What a sample says of the moment at which it was taken. */
struct sample_moment {
	u64 tick_ns;
	u64 wall_ns;
	u64 mono_ns;
	u64 job_id;
	u64 duration_ns;
};

/* Starts writing the ring of a descriptor from the region's owner, after its newest sample. */
void ring_attach(struct ring *ring, void *region, const struct kmetric_ring_desc *desc, u32 index);

static inline struct kmetric_sample *ring_next_slot(const struct ring *ring)
{
	return (void *)(ring->slots + (size_t)ring->next_slot * ring->slot_size);
}

/*
 * Takes the oldest slot for the next sample, whose rows the caller fills in place. To give the
 * sample up, just do not commit it.
 */
static inline struct kmetric_sample *ring_begin(struct ring *ring)
{
	struct kmetric_sample *sample = ring_next_slot(ring);

	env_store(sample->generation, 0);
	/* No new value may show under the old generation. Pairs with ring_view_holds(). */
	env_wmb();
	return sample;
}

/* Publishes the sample from ring_begin() under the next generation. nr_rows <= max_rows. */
void ring_commit(struct ring *ring, struct kmetric_sample *sample, u32 nr_rows,
		 const struct sample_moment *moment);

/* For mirrors: publishes a finished sample that fits the ring and is newer than its head. */
void ring_insert(struct ring *ring, const struct kmetric_sample *sample);

#endif
