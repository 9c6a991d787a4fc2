// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <region/ring.h>

static void ring_seek(struct ring *ring, u64 generation)
{
	ring->generation = generation;
	ring->next_slot = (generation + 1) % ring->nr_slots;
}

void ring_attach(struct ring *ring, void *region, const struct kmetric_ring_desc *desc, u32 index)
{
	struct kmetric_mark *marks = (void *)((struct kmetric_region_header *)region + 1);

	ring->slots = (char *)region + desc->slots_offset;
	ring->head = &marks[index].head;
	ring->shape = desc_shape(desc);
	ring->index = index;
	ring->slot_size = desc->slot_size;
	ring->nr_slots = desc->nr_slots;
	ring->max_rows = desc->max_rows;
	ring->meta_generation = desc->meta_generation;
	ring->incarnation = desc->incarnation;
	ring_seek(ring, env_load(*ring->head));
}

static void ring_publish(struct ring *ring, struct kmetric_sample *sample)
{
	ring->generation++;
	if (++ring->next_slot == ring->nr_slots)
		ring->next_slot = 0;
	/* The values before their generation. Pairs with ring_view_slot(). */
	env_wmb();
	env_store(sample->generation, ring->generation);
	/* The generation before the head that leads to it. Pairs with ring_view_head(). */
	env_wmb();
	env_store(*ring->head, ring->generation);
}

void ring_commit(struct ring *ring, struct kmetric_sample *sample, u32 nr_rows,
		 const struct sample_moment *moment)
{
	u32 size = sample_size(&ring->shape, nr_rows);

	sample->tick_ns = moment->tick_ns;
	sample->wall_ns = moment->wall_ns;
	sample->mono_ns = moment->mono_ns;
	sample->job_id = moment->job_id;
	sample->duration_ns = moment->duration_ns > ~0U ? ~0U : moment->duration_ns;
	sample->meta_generation = ring->meta_generation;
	sample->nr_rows = nr_rows;
	sample->size = size;
	sample->checksum = sample_checksum(sample, size, ring->incarnation, ring->generation + 1);
	ring_publish(ring, sample);
}

void ring_insert(struct ring *ring, const struct kmetric_sample *sample)
{
	size_t start = sizeof(sample->generation);
	struct kmetric_sample *slot;

	if (sample->generation != ring->generation + 1)
		ring_seek(ring, sample->generation - 1);
	slot = ring_begin(ring);
	memcpy((char *)slot + start, (const char *)sample + start, sample->size - start);
	ring_publish(ring, slot);
}
