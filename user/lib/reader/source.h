/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where a reader's sets come from: a region with its private companion, followed from one owner
 * to the next, or a daemon on the network. For one thread at a time. It never exits or logs.
 */
#ifndef KMETRIC_READER_SOURCE_H
#define KMETRIC_READER_SOURCE_H

#include "lib/clock.h"
#include "lib/paths.h"
#include "lib/reader/catalog.h"
#include "lib/reader/mapping.h"
#include "lib/reader/reading.h"

#define SOURCE_NR_SCHEMAS 64

struct source {
	char path[PATH_MAX]; /* of the region, or the daemon's address */
	bool is_default;     /* no path was given, so a successor may be anywhere */
	u64 epoch;	     /* changes when a region is replaced */
	struct mapping mappings[CATALOG_MAX_REGIONS];
	const struct region *regions[CATALOG_MAX_REGIONS];
	bool is_live[CATALOG_MAX_REGIONS];
	struct catalog catalog;
	struct schema *schemas[SOURCE_NR_SCHEMAS]; /* recently seen, by id */

	/* Only for a daemon. As pointers, they keep the network out of local readers. */
	void *remote;
	int (*fetch)(struct source *source, struct error *error);
	void (*hang_up)(struct source *source);
};

/* A NULL @path means paths_find_region(). On failure there is nothing to close. */
int source_open(struct source *source, const char *path, struct error *error);
void source_close(struct source *source);

/*
 * Sees whether the owners are still there, and moves to their successors; from a daemon, fetches
 * the latest samples. After a failure the old samples are still there, as stale ones.
 */
int source_refresh(struct source *source, struct error *error);

/* Brings source->catalog up to date, which ends the life of its sets. */
static inline int source_update(struct source *source)
{
	return catalog_update(&source->catalog, source->regions);
}

bool source_is_mirror(const struct source *source);

/*
 * Copies the sample that is @back generations before the set's newest, and verifies it. Returns
 * -ENODATA if there is none, -EBADMSG for damage, and -ENOENT for a set that has gone.
 */
int source_read(struct source *source, const struct catalog_set *set, u64 back,
		struct reading *reading);

/* An aggregator pulls at its own pace, and an application publishes when it likes. */
static inline bool source_judges_by_age(const struct source *source,
					const struct kmetric_ring_desc *desc)
{
	return !source_is_mirror(source) && desc->source != KMETRIC_SOURCE_APP;
}

/* A sample is overdue at this age: the writer has missed three ticks, and then some. */
static inline u64 desc_max_age(const struct kmetric_ring_desc *desc)
{
	return 3 * desc->interval_ns + NSEC_PER_SEC;
}

/* The coarse clock is never a system call. */
static inline bool is_overdue(u64 wall_ns, u64 max_age)
{
	return (s64)(clock_read(CLOCK_REALTIME_COARSE) - wall_ns) > (s64)max_age;
}

#endif
