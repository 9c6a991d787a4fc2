/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A store as the main thread sees it: how far it has got with each set, and who may catch up. */
#ifndef KMETRIC_AGGREGATOR_SINK_H
#define KMETRIC_AGGREGATOR_SINK_H

#include "aggregator/family.h"
#include "aggregator/spool.h"

struct set;

/* One incarnation's place in one sink. It outlives the set, as a cursor. */
struct track {
	struct sink *sink;
	u64 generation; /* the last one queued, or found committed; 0 for none */
	u64 tick_ns;
	struct series *series; /* from the first sample queued */
	struct schema *schema; /* of the last sample queued */
	u64 component_id;      /* as in "series", which the other thread keeps in its cache */
	/* It takes no samples until the queue has room for it to catch up. */
	bool waiting;
	bool is_app;
	u64 incarnation;
	u64 unclaimed_ns; /* since when it has had no set; monotonic */
	struct set *set;
	LIST_ENTRY(track) sibling;
	TAILQ_ENTRY(track) turn;
};

struct sink {
	struct spool *spool;
	u64 promised; /* bytes that admitted tracks have yet to bring */
	struct aggregator *aggregator;
	const struct store *store; /* only to ask what it wants */
	u32 slot;		   /* in aggregator->sinks and set->tracks */
	char *spec;
	char *signature;   /* equal for equal settings */
	bool from_control; /* a reload leaves it alone */
	u64 limit;
	TAILQ_HEAD(, track) waiting;
	u32 nr_waiting;
	struct timer promise_timer;
};

/* Opens the store, and starts it on every set. */
int sink_open(struct aggregator *aggregator, const struct sink_settings *settings,
	      struct sink **out, struct error *error);
void sink_close(struct sink *sink);
struct sink *sink_find(const struct aggregator *aggregator, const char *spec);
bool sink_has_settings(const struct sink *sink, const struct sink_settings *settings);

/* Gives the set a track, unless the store does not want it. */
void sink_claim(struct sink *sink, struct set *set);
void track_unclaim(struct track *track);
/* Sends the track to the back of the line. sink_admit() is due afterwards. */
void track_wait(struct track *track);
/* Lets as many tracks catch up as the queue has room for. */
void sink_admit(struct sink *sink);

/* Queues a sample that is newer than the cursor. Returns how many it shows to be lost. */
u64 track_put(struct track *track, const struct link_ring *ring,
	      const struct kmetric_sample *sample, bool thinned);

/* Forgets the cursors that no producer can have samples for. */
void tracks_prune(struct aggregator *aggregator);

#endif
