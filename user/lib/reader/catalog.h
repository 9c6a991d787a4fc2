/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The directories of some regions at one moment, sorted, with each set's rings brought together. */
#ifndef KMETRIC_READER_CATALOG_H
#define KMETRIC_READER_CATALOG_H

#include "lib/region.h"

/* A node's region and its private one. */
#define CATALOG_MAX_REGIONS 2

struct catalog_ring {
	struct ring_view view;
	u32 region; /* which of them holds it */
};

/* The rings of one node and name: the current one, then those that it succeeded, newest first. */
struct catalog_set {
	const struct catalog_ring *const *rings;
	u32 nr_rings;
};

/* Starts zeroed. */
struct catalog {
	struct catalog_set *sets; /* by node, then name */
	u32 nr_sets;
	u32 nr_damaged; /* entries left out */
	struct catalog_ring *rings;
	const struct catalog_ring **order;
	u64 generations[CATALOG_MAX_REGIONS];
	bool is_built;
};

/* Rebuilds it if a directory has changed. A region may be NULL. */
int catalog_update(struct catalog *catalog, const struct region *const *regions);
/* Makes it empty, as it must be made when a region is replaced. */
void catalog_clear(struct catalog *catalog);
const struct catalog_set *catalog_find(const struct catalog *catalog, const char *node,
				       const char *name);

static inline const struct kmetric_ring_desc *catalog_desc(const struct catalog_set *set)
{
	return &set->rings[0]->view.desc;
}

#endif
