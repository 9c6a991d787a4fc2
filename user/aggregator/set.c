// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/set.h"

#include "aggregator/producer.h"
#include "aggregator/sink.h"
#include "lib/log.h"
#include "lib/xalloc.h"

#define MAX_SETS 1000000
/* An unreachable set is shown as stale for this long. The mirror then keeps it for one span. */
#define ORPHAN_NS (600 * NSEC_PER_SEC)
/* Short, because the rings move on while we wait. */
#define STALL_RETRY_NS (100 * NSEC_PER_MSEC)
#define STALL_LIMIT_NS (2 * NSEC_PER_SEC)

#define set_for_each_track(track, set)                                                           \
	for (struct track *const *at_ = (set)->tracks, *track; at_ < (set)->tracks + MAX_STORES; \
	     at_++)                                                                              \
		if ((track = *at_))

static bool ring_is_retired(const struct link_ring *ring)
{
	return ring->desc.flags & KMETRIC_RING_RETIRED;
}

/* The ring with the first sample from @generation on; with @latest, the last ring that has any. */
static struct link_ring *feed_find_ring(const struct feed *feed, u64 generation, bool latest)
{
	struct link_ring *best = NULL;

	for (u32 i = 0; i < feed->nr_rings; i++) {
		struct link_ring *ring = feed->rings[i];
		const struct kmetric_ring_desc *desc = &ring->desc;

		if (ring_is_retired(ring) &&
		    desc->last_generation < MAX(generation, desc->first_generation))
			continue;
		if (!best || (desc->first_generation < best->desc.first_generation) != latest)
			best = ring;
	}
	return best;
}

/* The oldest generation that anyone lacks. @latest says that only the newest will do for all. */
static u64 set_need(const struct set *set, bool *latest)
{
	bool wants_all = set->aggregator->mirror.keeps_span;
	u64 have = set->newest;

	set_for_each_track(track, set) {
		if (!track->waiting) {
			have = wants_all ? MIN(have, track->generation) : track->generation;
			wants_all = true;
		}
	}
	*latest = set->latest || !wants_all;
	return have + 1;
}

static bool feed_is_pulled(const struct feed *feed)
{
	return feed->set->chosen && producer_is_pulled(feed->producer);
}

/* Whether a live producer offers every sample from @need on, and not just the latest ones. */
static bool set_has_whole_feed(const struct set *set, u64 need)
{
	const struct feed *feed;

	LIST_FOREACH(feed, &set->feeds, of_set) {
		const struct link_ring *ring = feed_find_ring(feed, need, false);

		if (ring && feed_is_pulled(feed) && feed->producer->link &&
		    !(ring->desc.flags & (KMETRIC_RING_THINNED | KMETRIC_RING_STALE)))
			return true;
	}
	return false;
}

static void feed_steer(struct feed *feed, u64 need, bool latest)
{
	struct link *link = feed->producer->link;
	struct link_ring *ring = NULL;
	u64 interval_ns = feed->set->interval_ns;

	if (!link || feed->is_changed)
		return;
	if (feed_is_pulled(feed) && !feed->is_stalled)
		ring = feed_find_ring(feed, need, latest);
	/* Its samples would move the cursors past those that it has left out. */
	if (ring && ring->desc.flags & KMETRIC_RING_THINNED && !latest &&
	    set_has_whole_feed(feed->set, need))
		ring = NULL;
	if (feed->active && feed->active != ring)
		link_want(link, feed->active, 0, interval_ns, false);
	if (ring && (ring != feed->active || ring->next > MAX(need, ring->desc.first_generation) ||
		     ring->latest != latest || ring->interval_ns != interval_ns))
		link_want(link, ring, need, interval_ns, latest);
	feed->active = ring;
}

static u16 set_mirror_flags(const struct set *set)
{
	return set->latest ? KMETRIC_RING_THINNED : 0;
}

/* The mirror's ring is live if any feed's is, and ends when every feed says that the set has. */
static void set_update_mirror(struct set *set)
{
	const struct link_ring *source = NULL;
	bool ended = false, unsure = false;
	const struct feed *feed;

	LIST_FOREACH(feed, &set->feeds, of_set) {
		if (feed->active && (!source || source->desc.flags & KMETRIC_RING_STALE))
			source = feed->active;
		unsure |= feed->is_stalled || feed->is_changed;
		ended |= feed_is_pulled(feed) && feed->producer->link;
	}
	if (source)
		mirror_update(&set->mirror, &source->desc, set_mirror_flags(set));
	else if (!unsure && (ended || !set->chosen))
		mirror_retire(&set->mirror);
	else if (!unsure)
		mirror_update(&set->mirror, NULL, KMETRIC_RING_STALE);
}

void set_steer(struct set *set)
{
	struct feed *feed;
	bool latest;
	u64 need = set_need(set, &latest);

	LIST_FOREACH(feed, &set->feeds, of_set)
		feed_steer(feed, need, latest);
	set_update_mirror(set);
}

u64 set_bytes_after(const struct set *set, u64 generation)
{
	const struct feed *feed;
	u64 bytes = 0;

	LIST_FOREACH(feed, &set->feeds, of_set) {
		for (u32 i = 0; i < feed->nr_rings && feed_is_pulled(feed); i++) {
			const struct link_ring *ring = feed->rings[i];
			u64 have = MAX(generation, desc_oldest(&ring->desc, ring->head) - 1);

			if (ring->head > have)
				bytes += (set->latest ? 1 : ring->head - have) *
					 ring->desc.slot_size;
		}
	}
	return bytes;
}

/* A set that was not flowing may have a span to catch up on, so its tracks take their turns. */
static void set_start(struct set *set)
{
	const struct feed *feed;
	bool flowing = false;

	LIST_FOREACH(feed, &set->feeds, of_set)
		flowing |= feed->active || feed->is_stalled;
	if (!flowing) {
		set_for_each_track(track, set)
			track_wait(track);
		set_for_each_track(track, set)
			sink_admit(track->sink);
	}
	set_steer(set);
}

static void feed_end_stall(struct feed *feed)
{
	if (feed->is_stalled)
		TAILQ_REMOVE(&feed->set->aggregator->stalled, feed, stalled);
	feed->is_stalled = false;
}

static void sets_on_stall_timer(void *context)
{
	struct aggregator *aggregator = context;
	struct feed *feed;

	while ((feed = TAILQ_FIRST(&aggregator->stalled))) {
		feed_end_stall(feed);
		set_steer(feed->set);
	}
}

/* Whether another producer may hold some of what @offer skips to reach @generation. */
static bool set_has_better_feed(const struct set *set, const struct link_ring *offer,
				u64 generation)
{
	const struct feed *feed = offer->owner, *other;
	bool latest;
	u64 need;

	if (!LIST_NEXT(LIST_FIRST(&set->feeds), of_set) || offer->desc.flags & KMETRIC_RING_THINNED)
		return false;
	need = set_need(set, &latest);
	if (latest || generation <= need)
		return false;
	LIST_FOREACH(other, &set->feeds, of_set) {
		const struct link_ring *ring = feed_find_ring(other, need, false);

		if (other == feed || !ring || !feed_is_pulled(other))
			continue;
		if (MAX(other->skips_to, desc_oldest(&ring->desc, ring->head)) < generation &&
		    ring->head >= need)
			return true;
	}
	return false;
}

/* Whether an earlier incarnation still has samples coming, after which the restart's gap starts. */
static bool set_has_unfinished_elder(const struct set *set, const struct link_ring *ring)
{
	const struct set *elder;
	const struct feed *feed;
	bool is_new_to_a_store = false;

	set_for_each_track(track, set)
		is_new_to_a_store |= !track->waiting && !track->generation;
	if (!is_new_to_a_store || ring->desc.source == KMETRIC_SOURCE_APP)
		return false;
	LIST_FOREACH(elder, &set->family->sets, sibling) {
		u64 have = UINT64_MAX - 1;

		set_for_each_track(track, elder)
			have = MIN(have, track->generation);
		LIST_FOREACH(feed, &elder->feeds, of_set) {
			const struct link_ring *left = feed_find_ring(feed, have + 1, false);

			if (elder != set && feed_is_pulled(feed) && left && ring_is_retired(left) &&
			    (!ring_is_retired(ring) || left->desc.stamp < ring->desc.stamp))
				return true;
		}
	}
	return false;
}

/* Stops the feed for a moment if to take this sample now would record a gap that is not one. */
static bool feed_stall(struct feed *feed, const struct link_ring *ring, u64 generation)
{
	struct set *set = feed->set;
	struct aggregator *aggregator = set->aggregator;

	if (!set_has_better_feed(set, ring, generation) && !set_has_unfinished_elder(set, ring))
		return false;
	if (!set->stall_deadline)
		set->stall_deadline = clock_mono() + STALL_LIMIT_NS;
	if (clock_mono() >= set->stall_deadline)
		return false;
	if (TAILQ_EMPTY(&aggregator->stalled))
		timer_set(&aggregator->stall_timer, STALL_RETRY_NS);
	feed->skips_to = generation;
	feed->is_stalled = true;
	TAILQ_INSERT_TAIL(&aggregator->stalled, feed, stalled);
	set_steer(set);
	return true;
}

static void set_mirror_sample(struct set *set, const struct link_ring *ring,
			      const struct kmetric_sample *sample)
{
	struct aggregator *aggregator = set->aggregator;
	int err = mirror_put(&aggregator->mirror, &set->mirror, &ring->desc, ring->schema, sample,
			     set_mirror_flags(set));

	if (!err && aggregator->mirror.keeps_span &&
	    set->mirror.ring.nr_slots < ring->desc.nr_slots)
		err = -ENOSPC;
	if (err)
		log_warn_limited(
			"the mirror has no room for the span of %s of %s (%s): see --region and --region-size",
			ring->desc.name, ring->desc.node, strerror(-err));
	aggregator->mirror_is_full |= err;
	aggregator->has_private_news |= ring->desc.flags & KMETRIC_RING_PRIVATE;
}

/* What its next sample will touch. */
static void feed_leave_trail(const struct feed *feed)
{
	struct trail *trail = link_trail(feed->producer->link);
	const struct set *set = feed->set;

	trail_add(trail, feed, offsetof(struct feed, is_stalled));
	trail_add(trail, feed->producer, offsetof(struct producer, feeds));
	trail_add(trail, set, offsetof(struct set, family));
	trail_add(trail, set->mirror.ring.head, sizeof(u64));
	if (set->mirror.layout)
		trail_add(trail, ring_next_slot(&set->mirror.ring), 2 * CACHE_LINE);
	set_for_each_track(track, set)
		trail_add(trail, track, offsetof(struct track, incarnation));
}

void feed_on_sample(struct link_ring *ring, const struct kmetric_sample *sample)
{
	struct feed *feed = ring->owner;
	struct set *set = feed->set;
	bool thinned = set->latest || ring->desc.flags & KMETRIC_RING_THINNED;
	u64 nr_lost = 0;

	set->aggregator->bytes_this_turn += sample->size;
	if (feed_stall(feed, ring, sample->generation))
		return;
	feed->skips_to = 0;
	set_for_each_track(track, set) {
		if (!track->waiting && sample->generation > track->generation) {
			u64 nr_lost_here = track_put(track, ring, sample, thinned);

			nr_lost = MAX(nr_lost, nr_lost_here);
			set->stall_deadline = 0;
		}
	}
	if (sample->generation > set->newest) {
		if (set->newest && !thinned && set->aggregator->mirror.keeps_span)
			nr_lost = MAX(nr_lost, sample->generation - set->newest - 1);
		set->newest = sample->generation;
		set->stall_deadline = 0;
		set_mirror_sample(set, ring, sample);
	}
	producer_count_sample(feed->producer, sample, nr_lost);
	feed_leave_trail(feed);
	if (ring_is_retired(ring) && sample->generation >= ring->desc.last_generation)
		set_steer(set);
}

static void set_choose(struct set *set)
{
	const struct settings *settings = &set->aggregator->settings;
	const struct choice *choice = settings_choose(settings, set->family->key.node,
						      set->family->key.set);

	set->chosen = choice;
	set->latest = choice && choice->latest;
	set->interval_ns = choice && choice->interval_ns ? choice->interval_ns :
							   settings->top_choice.interval_ns;
}

void sets_rechoose(struct aggregator *aggregator)
{
	struct set *set;

	for (struct family *family = aggregator->families; family; family = family->hh.next) {
		LIST_FOREACH(set, &family->sets, sibling) {
			set_choose(set);
			set_start(set);
		}
	}
}

static void set_orphan(struct set *set)
{
	set->orphaned_ns = clock_mono();
	TAILQ_INSERT_TAIL(&set->aggregator->orphans, set, orphan);
}

/* A new set is an orphan, until it gets its feed. Returns NULL if there are too many. */
static struct set *set_get(struct aggregator *aggregator, const struct kmetric_ring_desc *desc)
{
	struct family *family = family_get(aggregator, desc->node, desc->name);
	struct set *set;

	LIST_FOREACH(set, &family->sets, sibling)
		if (set->incarnation == desc->incarnation)
			return set;
	if (aggregator->nr_sets == MAX_SETS) {
		log_warn_limited("set %s of %s is left out: an aggregator takes %d sets at most",
				 desc->name, desc->node, MAX_SETS);
		family_put(aggregator, family);
		return NULL;
	}
	set = xzalloc(sizeof(*set));
	set->aggregator = aggregator;
	set->family = family;
	set->incarnation = desc->incarnation;
	LIST_INSERT_HEAD(&family->sets, set, sibling);
	aggregator->nr_sets++;
	set_orphan(set);
	set_choose(set);
	for (u32 slot = 0; slot < MAX_STORES; slot++)
		if (aggregator->sinks[slot])
			sink_claim(aggregator->sinks[slot], set);
	return set;
}

static void set_free_orphan(struct set *set)
{
	struct aggregator *aggregator = set->aggregator;

	set_for_each_track(track, set)
		track_unclaim(track);
	mirror_retire(&set->mirror);
	TAILQ_REMOVE(&aggregator->orphans, set, orphan);
	LIST_REMOVE(set, sibling);
	aggregator->nr_sets--;
	family_put(aggregator, set->family);
	free(set);
}

void sets_expire(struct aggregator *aggregator, bool all)
{
	u64 now = clock_mono();

	for (struct set *set = TAILQ_FIRST(&aggregator->orphans), *next;
	     set && (all || now - set->orphaned_ns >= ORPHAN_NS); set = next) {
		next = TAILQ_NEXT(set, orphan);
		set_free_orphan(set);
	}
}

void sets_init(struct aggregator *aggregator)
{
	TAILQ_INIT(&aggregator->orphans);
	TAILQ_INIT(&aggregator->stalled);
	timer_init(&aggregator->stall_timer, aggregator->base, sets_on_stall_timer, aggregator);
}

static struct feed *feed_get(struct producer *producer, struct set *set)
{
	struct feed *feed;

	LIST_FOREACH(feed, &set->feeds, of_set)
		if (feed->producer == producer)
			return feed;
	if (LIST_EMPTY(&set->feeds))
		TAILQ_REMOVE(&set->aggregator->orphans, set, orphan);
	feed = xzalloc(sizeof(*feed));
	feed->set = set;
	feed->producer = producer;
	LIST_INSERT_HEAD(&set->feeds, feed, of_set);
	LIST_INSERT_HEAD(&producer->feeds, feed, of_producer);
	return feed;
}

void feed_on_ring(struct producer *producer, struct link_ring *ring)
{
	struct feed *feed = ring->owner;

	if (!feed) {
		struct set *set = set_get(producer->aggregator, &ring->desc);

		if (!set)
			return;
		feed = feed_get(producer, set);
		feed->rings = xgrow(feed->rings, &feed->capacity, feed->nr_rings + 1,
				    sizeof(void *));
		feed->rings[feed->nr_rings++] = ring;
		ring->owner = feed;
	}
	if (!feed->is_changed)
		SLIST_INSERT_HEAD(&producer->changed, feed, changed);
	feed->is_changed = true;
}

/* Unreachable sets under the same names are from before a restart. */
static void set_bury_elders(const struct set *set)
{
	for (struct set *other = LIST_FIRST(&set->family->sets), *next; other; other = next) {
		next = LIST_NEXT(other, sibling);
		if (LIST_EMPTY(&other->feeds))
			set_free_orphan(other);
	}
}

void feeds_on_synced(struct producer *producer)
{
	struct feed *feed;

	while ((feed = SLIST_FIRST(&producer->changed))) {
		SLIST_REMOVE_HEAD(&producer->changed, changed);
		feed->is_changed = false;
		if (feed->rings[0]->desc.source != KMETRIC_SOURCE_APP)
			set_bury_elders(feed->set);
		set_start(feed->set);
	}
}

void feeds_restart(struct producer *producer)
{
	struct feed *feed;

	LIST_FOREACH(feed, &producer->feeds, of_producer)
		set_start(feed->set);
}

void feed_on_ring_gone(struct producer *producer, struct link_ring *ring)
{
	struct feed *feed = ring->owner;
	struct set *set;
	u32 i = 0;

	if (!feed)
		return;
	set = feed->set;
	while (feed->rings[i] != ring)
		i++;
	feed->rings[i] = feed->rings[--feed->nr_rings];
	if (feed->active == ring)
		feed->active = NULL;
	if (!feed->nr_rings) {
		feed_end_stall(feed);
		LIST_REMOVE(feed, of_set);
		LIST_REMOVE(feed, of_producer);
		free(feed->rings);
		free(feed);
	}
	if (LIST_EMPTY(&set->feeds))
		set_orphan(set);
	/* With the link still up, the producer itself has dropped the set. */
	if (LIST_EMPTY(&set->feeds) && producer->link)
		set_free_orphan(set);
	else
		set_steer(set);
}
