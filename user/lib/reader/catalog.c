// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/reader/catalog.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_names(const struct kmetric_ring_desc *desc, const char *node, const char *name)
{
	int order = strverscmp(desc->node, node);

	return order ? order : strverscmp(desc->name, name);
}

/* Users can publish under one name, and these are different sets. */
static int compare_sets(const struct kmetric_ring_desc *a, const struct kmetric_ring_desc *b)
{
	int order = compare_names(a, b->node, b->name);

	return order ? order : ORDER(a->uid, b->uid);
}

/* 0 for a ring that is being written. */
static int decay(const struct kmetric_ring_desc *desc)
{
	return desc->flags & KMETRIC_RING_RETIRED ? 2 : !!(desc->flags & KMETRIC_RING_STALE);
}

static int compare_rings(const void *left, const void *right)
{
	const struct kmetric_ring_desc *a = &(*(const struct catalog_ring *const *)left)->view.desc;
	const struct kmetric_ring_desc *b =
		&(*(const struct catalog_ring *const *)right)->view.desc;
	int order = compare_sets(a, b);

	if (!order)
		order = ORDER(decay(a), decay(b));
	return order ? order : ORDER(b->stamp, a->stamp);
}

void catalog_clear(struct catalog *catalog)
{
	free(catalog->sets);
	free(catalog->rings);
	free(catalog->order);
	*catalog = (struct catalog){ 0 };
}

static void group(struct catalog *catalog, u32 count)
{
	struct catalog_set *set = NULL;

	qsort(catalog->order, count, sizeof(*catalog->order), compare_rings);
	for (u32 i = 0; i < count; i++) {
		const struct kmetric_ring_desc *desc = &catalog->order[i]->view.desc;

		/* Two that are both being written are two sets, whatever their names. */
		if (!set || !decay(desc) || compare_sets(catalog_desc(set), desc)) {
			set = &catalog->sets[catalog->nr_sets++];
			*set = (struct catalog_set){ .rings = &catalog->order[i] };
		}
		set->nr_rings++;
	}
}

static int build(struct catalog *catalog, const struct region *const *regions)
{
	u32 sizes[CATALOG_MAX_REGIONS], room = 1, count = 0;

	for (u32 r = 0; r < CATALOG_MAX_REGIONS; r++) {
		catalog->generations[r] = regions[r] ? region_generation(regions[r]) : 0;
		sizes[r] = regions[r] ? region_nr_rings(regions[r]) : 0;
		room += sizes[r];
	}
	catalog->sets = malloc(room * sizeof(*catalog->sets));
	catalog->rings = malloc(room * sizeof(*catalog->rings));
	catalog->order = malloc(room * sizeof(*catalog->order));
	if (!catalog->sets || !catalog->rings || !catalog->order) {
		catalog_clear(catalog);
		return -ENOMEM;
	}
	for (u32 r = 0; r < CATALOG_MAX_REGIONS; r++) {
		for (u32 index = 0; index < sizes[r]; index++) {
			struct catalog_ring *ring = &catalog->rings[count];
			int err = region_view(regions[r], index, &ring->view);

			ring->region = r;
			catalog->nr_damaged += err == -EBADMSG;
			if (!err)
				catalog->order[count++] = ring;
		}
	}
	group(catalog, count);
	catalog->is_built = true;
	return 0;
}

int catalog_update(struct catalog *catalog, const struct region *const *regions)
{
	bool current = catalog->is_built;

	for (u32 r = 0; current && r < CATALOG_MAX_REGIONS; r++)
		current = catalog->generations[r] ==
			  (regions[r] ? region_generation(regions[r]) : 0);
	if (current)
		return 0;
	catalog_clear(catalog);
	return build(catalog, regions);
}

const struct catalog_set *catalog_find(const struct catalog *catalog, const char *node,
				       const char *name)
{
	u32 low = 0, high = catalog->nr_sets;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (compare_names(catalog_desc(&catalog->sets[middle]), node, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == catalog->nr_sets || compare_names(catalog_desc(&catalog->sets[low]), node, name))
		return NULL;
	return &catalog->sets[low];
}
