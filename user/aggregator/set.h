/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sets, and the feeds that bring their samples: what to ask of whom, and who gets what comes. */
#ifndef KMETRIC_AGGREGATOR_SET_H
#define KMETRIC_AGGREGATOR_SET_H

#include "aggregator/family.h"

struct producer;

/* One producer's offer of one set. */
struct feed {
	struct set *set;
	struct producer *producer;
	struct link_ring *active; /* the ring that is being pulled */
	LIST_ENTRY(feed) of_set;
	LIST_ENTRY(feed) of_producer;
	struct link_ring **rings; /* more than one while a set changes shape */
	u32 nr_rings;
	u32 capacity;
	SLIST_ENTRY(feed) changed;
	bool is_changed; /* its rings have, since the directory was last whole */
	/* It offered this generation, but we would rather have earlier ones from elsewhere first. */
	u64 skips_to;
	bool is_stalled;
	TAILQ_ENTRY(feed) stalled;
};

struct set {
	struct mirror_set mirror;
	u64 newest;	    /* the highest generation that has come */
	u64 stall_deadline; /* monotonic; 0 unless a feed has stalled since the last sample */
	LIST_HEAD(, feed) feeds;
	struct track *tracks[MAX_STORES];
	bool chosen;
	bool latest;
	u64 interval_ns;
	u64 incarnation;
	struct aggregator *aggregator;
	struct family *family;
	LIST_ENTRY(set) sibling;
	TAILQ_ENTRY(set) orphan;
	u64 orphaned_ns; /* monotonic */
};

void sets_init(struct aggregator *aggregator);
/* Drops the sets that have had no feed for long, or with @all every one that has none. */
void sets_expire(struct aggregator *aggregator, bool all);
/* Applies changed choices. */
void sets_rechoose(struct aggregator *aggregator);

/* A link's callbacks. */
void feed_on_ring(struct producer *producer, struct link_ring *ring);
void feed_on_ring_gone(struct producer *producer, struct link_ring *ring);
void feeds_on_synced(struct producer *producer);
void feed_on_sample(struct link_ring *ring, const struct kmetric_sample *sample);
/* The producer has started or stopped being pulled. */
void feeds_restart(struct producer *producer);

/* Points every feed at the oldest sample that is needed. */
void set_steer(struct set *set);
/* About how much the set's producers hold after this generation. */
u64 set_bytes_after(const struct set *set, u64 generation);

#endif
