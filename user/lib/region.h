/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reading a region that nobody vouches for: the reader's half of the generation protocol. */
#ifndef KMETRIC_LIB_REGION_H
#define KMETRIC_LIB_REGION_H

#include "lib/schema.h"

/* Private, checked copies of the header's fixed fields. */
struct region {
	const char *base;
	u64 size;
	u64 descs_offset;
	u32 max_rings;
};

/* A ring as its descriptor stood at one moment. Good while ring_view_is_current(). */
struct ring_view {
	const struct kmetric_mark *mark;
	const char *slots;
	struct row_shape shape;
	struct kmetric_ring_desc desc;
};

/*
 * Checks of private copies, however they were fetched.
 *
 * header_check() returns -ENOEXEC for what is no region, -EPROTONOSUPPORT for another version
 * and -EBADMSG for damage. A descriptor that passes has all its ranges inside the region.
 * sample_is_intact() reads no more than @size bytes.
 */
int header_check(const struct kmetric_region_header *header);
bool desc_is_intact(const struct kmetric_ring_desc *desc, u64 region_size);
bool sample_is_intact(const struct kmetric_sample *sample, size_t size,
		      const struct kmetric_ring_desc *desc);

/* Starts reading @size mapped bytes. Fails as header_check() does. */
int region_init(struct region *region, const void *base, u64 size);

static inline const struct kmetric_region_header *region_header(const struct region *region)
{
	return (const void *)region->base;
}

static inline const struct kmetric_mark *region_mark(const struct region *region, u32 index)
{
	return (const struct kmetric_mark *)(region_header(region) + 1) + index;
}

static inline bool region_is_closed(const struct region *region)
{
	return env_load(region_header(region)->flags) & KMETRIC_REGION_CLOSED;
}

/* Changes with any entry. The acquire pairs with layout_publish(), here and in region_stamp(). */
static inline u64 region_generation(const struct region *region)
{
	return __atomic_load_n(&region_header(region)->generation, __ATOMIC_ACQUIRE);
}

static inline u64 region_stamp(const struct region *region, u32 index)
{
	return __atomic_load_n(&region_mark(region, index)->stamp, __ATOMIC_ACQUIRE);
}

static inline u32 region_nr_rings(const struct region *region)
{
	u32 nr_rings = env_load(region_header(region)->nr_rings);

	return nr_rings < region->max_rings ? nr_rings : region->max_rings;
}

/* @index < region_nr_rings(). Returns -ENOENT for a free entry, -EBADMSG for a damaged one. */
int region_view(const struct region *region, u32 index, struct ring_view *view);
/* Returns -EBADMSG if the schema is damaged, or has gone with its ring. */
int region_schema(const struct region *region, const struct ring_view *view, struct schema **out);

/* The oldest generation that a ring with this head can still hold. */
static inline u64 desc_oldest(const struct kmetric_ring_desc *desc, u64 head)
{
	u64 oldest = head >= desc->nr_slots ? head - desc->nr_slots + 1 : 1;

	return oldest > desc->first_generation ? oldest : desc->first_generation;
}

static inline bool ring_view_is_current(const struct ring_view *view)
{
	return env_load(view->mark->stamp) == view->desc.stamp;
}

/* The acquire pairs with the second barrier in ring_publish(). */
static inline u64 ring_view_head(const struct ring_view *view)
{
	return __atomic_load_n(&view->mark->head, __ATOMIC_ACQUIRE);
}

/*
 * The slot with that generation, or NULL. What is then read from it counts only if
 * ring_view_holds() afterwards. The acquire pairs with the first barrier in ring_publish().
 */
static inline const struct kmetric_sample *ring_view_slot(const struct ring_view *view,
							  u64 generation)
{
	const struct kmetric_sample *slot =
		(const void *)(view->slots +
			       generation % view->desc.nr_slots * view->desc.slot_size);

	if (!generation || __atomic_load_n(&slot->generation, __ATOMIC_ACQUIRE) != generation)
		return NULL;
	return slot;
}

static inline bool ring_view_holds(const struct ring_view *view, const struct kmetric_sample *slot,
				   u64 generation)
{
	/* The values before the second look. Pairs with ring_begin() and layout_free(). */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return env_load(slot->generation) == generation && ring_view_is_current(view);
}

/*
 * Copies a sample into @out, which has room for desc.slot_size bytes. Its nr_rows and size can be
 * relied on. Returns -ENOENT if the ring does not hold it, -ESTALE if the view is out of date,
 * -EBADMSG for damage.
 */
int ring_view_copy(const struct ring_view *view, u64 generation, struct kmetric_sample *out);
/* The same for the newest sample. -ENOENT means that there is none. */
int ring_view_copy_latest(const struct ring_view *view, struct kmetric_sample *out);

#endif
