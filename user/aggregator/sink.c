// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/sink.h"

#include "aggregator/set.h"
#include "lib/xalloc.h"

/* Catching up fills only this much of the queue, and leaves the rest to sets that are current. */
#define CATCH_UP_BYTES(sink) MIN((sink)->limit / 4, 32 << 20)
/* What has not come by then is not coming: the producer has gone, or held less than we thought. */
#define PROMISE_NS (250 * NSEC_PER_MSEC)

static struct track *track_new(struct sink *sink, struct family *family, u64 incarnation)
{
	struct track *track = xzalloc(sizeof(*track));

	track->sink = sink;
	track->incarnation = incarnation;
	track->unclaimed_ns = clock_mono();
	LIST_INSERT_HEAD(&family->tracks, track, sibling);
	return track;
}

static struct track *track_get(struct sink *sink, struct family *family, u64 incarnation)
{
	struct track *track;

	LIST_FOREACH(track, &family->tracks, sibling)
		if (track->sink == sink && track->incarnation == incarnation)
			return track;
	return track_new(sink, family, incarnation);
}

static void track_free(struct track *track)
{
	LIST_REMOVE(track, sibling);
	free(track);
}

static void track_stop_waiting(struct track *track)
{
	if (!track->waiting)
		return;
	TAILQ_REMOVE(&track->sink->waiting, track, turn);
	track->sink->nr_waiting--;
	track->waiting = false;
}

void track_wait(struct track *track)
{
	if (track->waiting)
		return;
	TAILQ_INSERT_TAIL(&track->sink->waiting, track, turn);
	track->sink->nr_waiting++;
	track->waiting = true;
}

void sink_claim(struct sink *sink, struct set *set)
{
	struct track *track;

	if (!store_wants(sink->store, set->family->key.node, set->family->key.set))
		return;
	track = track_get(sink, set->family, set->incarnation);
	track->set = set;
	set->tracks[sink->slot] = track;
	track_wait(track);
}

void track_unclaim(struct track *track)
{
	track_stop_waiting(track);
	spool_release(track->sink->spool, track->series, track->schema);
	track->set->tracks[track->sink->slot] = NULL;
	track->set = NULL;
	track->series = NULL;
	track->schema = NULL;
	track->unclaimed_ns = clock_mono();
}

void sink_admit(struct sink *sink)
{
	struct track *track;

	while ((track = TAILQ_FIRST(&sink->waiting)) &&
	       spool_queued(sink->spool) + sink->promised < CATCH_UP_BYTES(sink)) {
		track_stop_waiting(track);
		sink->promised += set_bytes_after(track->set, track->generation);
		set_steer(track->set);
		if (sink->promised && !timer_is_set(&sink->promise_timer))
			timer_set(&sink->promise_timer, PROMISE_NS);
	}
}

static void sink_on_drained(void *context)
{
	sink_admit(context);
}

static void sink_on_promise_timer(void *context)
{
	struct sink *sink = context;

	sink->promised /= 2;
	if (sink->promised)
		timer_set(&sink->promise_timer, PROMISE_NS);
	sink_admit(sink);
}

/* The tick of the newest sample, from before @tick_ns, of another incarnation; or 0. */
static u64 track_predecessor_tick(const struct track *track, u64 tick_ns)
{
	const struct track *other;
	u64 newest = 0;

	LIST_FOREACH(other, &track->set->family->tracks, sibling)
		if (other != track && other->sink == track->sink && other->tick_ns <= tick_ns)
			newest = MAX(newest, other->tick_ns);
	return newest;
}

/* For a sample that does not follow the cursor. Returns false if nothing is amiss. */
static bool track_find_gap(const struct track *track, const struct kmetric_sample *sample,
			   bool thinned, struct store_gap *gap)
{
	*gap = (struct store_gap){
		.reason = GAP_OVERRUN,
		.first_generation = track->generation + 1,
		.nr_lost = thinned ? 0 : sample->generation - track->generation - 1,
		.start_ns = track->tick_ns,
		.end_ns = sample->tick_ns,
	};
	if (track->generation)
		return gap->nr_lost;
	/* Each process has its own incarnation, so an application's sets never restart. */
	gap->start_ns = track->is_app ? 0 : track_predecessor_tick(track, sample->tick_ns);
	gap->reason = sample->wall_ns - sample->mono_ns > gap->start_ns ? GAP_REBOOT : GAP_RESTART;
	return gap->start_ns;
}

/* What the store's thread may be reading is never changed, only replaced. */
static void track_describe(struct track *track, const struct link_ring *ring)
{
	const struct kmetric_ring_desc *desc = &ring->desc;
	struct series *series = xzalloc(sizeof(*series));

	memcpy(series->node, desc->node, sizeof(series->node));
	memcpy(series->set, desc->name, sizeof(series->set));
	series->incarnation = desc->incarnation;
	series->component_id = desc->component_id;
	series->uid = desc->uid;
	series->source = desc->source;
	spool_release(track->sink->spool, track->series, NULL);
	track->series = series;
	track->component_id = desc->component_id;
	track->is_app = desc->source == KMETRIC_SOURCE_APP;
}

u64 track_put(struct track *track, const struct link_ring *ring,
	      const struct kmetric_sample *sample, bool thinned)
{
	struct sink *sink = track->sink;
	struct store_gap gap;
	bool has_gap;

	if (!track->series || track->component_id != ring->desc.component_id)
		track_describe(track, ring);
	if (track->schema != ring->schema) {
		spool_release(sink->spool, NULL, track->schema);
		track->schema = schema_get(ring->schema);
	}
	has_gap = (!track->generation || sample->generation != track->generation + 1) &&
		  track_find_gap(track, sample, thinned, &gap);
	if (!spool_put(sink->spool, track->series, track->schema, sample, has_gap ? &gap : NULL)) {
		track_wait(track);
		return 0;
	}
	track->generation = sample->generation;
	track->tick_ns = sample->tick_ns;
	sink->promised -= MIN(sink->promised, ring->desc.slot_size);
	return has_gap ? gap.nr_lost : 0;
}

static bool track_is_superseded(const struct track *track, const struct family *family)
{
	const struct track *other;

	LIST_FOREACH(other, &family->tracks, sibling)
		if (other->sink == track->sink && other->tick_ns > track->tick_ns)
			return true;
	return false;
}

/* Frees the tracks that @doomed picks. */
static void tracks_sweep(struct aggregator *aggregator,
			 bool (*doomed)(struct track *, const struct family *, void *),
			 void *context)
{
	struct family *family, *next_family;

	HASH_ITER(hh, aggregator->families, family, next_family) {
		for (struct track *track = LIST_FIRST(&family->tracks), *next; track;
		     track = next) {
			next = LIST_NEXT(track, sibling);
			if (doomed(track, family, context))
				track_free(track);
		}
		family_put(aggregator, family);
	}
}

static bool track_is_obsolete(struct track *track, const struct family *family, void *now)
{
	if (track->set)
		return false;
	return !track->generation || (*(u64 *)now - track->unclaimed_ns > STORE_CURSOR_KEEP_NS &&
				      (track->is_app || track_is_superseded(track, family)));
}

void tracks_prune(struct aggregator *aggregator)
{
	u64 now = clock_mono();

	tracks_sweep(aggregator, track_is_obsolete, &now);
}

static bool track_leaves_with_sink(struct track *track, const struct family *family, void *sink)
{
	(void)family;
	if (track->sink == sink && track->set)
		track_unclaim(track);
	return track->sink == sink;
}

static void sink_on_cursor(const struct store_cursor *cursor, void *context)
{
	struct sink *sink = context;
	struct family *family = family_get(sink->aggregator, cursor->node, cursor->set);
	/* No search: each comes once, and an application's family has one for every process. */
	struct track *track = track_new(sink, family, cursor->incarnation);

	track->is_app = set_name_is_app(cursor->set);
	track->generation = cursor->generation;
	track->tick_ns = cursor->tick_ns;
}

static char *sink_signature(const struct sink_settings *settings)
{
	char *signature = xasprintf("%llu", settings->queue_size);

	for (u32 i = 0; i < settings->rest.nr_entries; i++) {
		const struct config_entry *entry = &settings->rest.entries[i];
		char *longer = xasprintf("%s\n%s=%s", signature, entry->key, entry->value);

		free(signature);
		signature = longer;
	}
	return signature;
}

bool sink_has_settings(const struct sink *sink, const struct sink_settings *settings)
{
	char *signature = sink_signature(settings);
	bool same = !strcmp(sink->spec, settings->spec) && !strcmp(sink->signature, signature);

	free(signature);
	return same;
}

struct sink *sink_find(const struct aggregator *aggregator, const char *spec)
{
	for (u32 slot = 0; slot < MAX_STORES; slot++)
		if (aggregator->sinks[slot] && !strcmp(aggregator->sinks[slot]->spec, spec))
			return aggregator->sinks[slot];
	return NULL;
}

static int sink_start(struct sink *sink, const struct sink_settings *settings, struct error *error)
{
	struct store_config config = sink_settings_config(settings);
	struct store *store;
	int err = store_open(&config, &store, error);

	free((void *)config.options);
	if (err)
		return err;
	err = store->ops->cursors(store, sink_on_cursor, sink, error);
	if (err) {
		store->ops->close(store);
		return err;
	}
	sink->store = store;
	return spool_new(sink->aggregator->base, store, sink->spec, sink->limit, sink_on_drained,
			 sink, &sink->spool, error);
}

int sink_open(struct aggregator *aggregator, const struct sink_settings *settings,
	      struct sink **out, struct error *error)
{
	struct sink *sink;
	struct set *set;
	u32 slot = 0;
	int err;

	while (slot < MAX_STORES && aggregator->sinks[slot])
		slot++;
	if (slot == MAX_STORES)
		return error_set(error, -E2BIG, "more than %d stores", MAX_STORES);
	sink = xzalloc(sizeof(*sink));
	sink->aggregator = aggregator;
	sink->slot = slot;
	sink->spec = xstrdup(settings->spec);
	sink->signature = sink_signature(settings);
	sink->limit = settings->queue_size;
	TAILQ_INIT(&sink->waiting);
	timer_init(&sink->promise_timer, aggregator->base, sink_on_promise_timer, sink);
	err = sink_start(sink, settings, error);
	if (err) {
		sink_close(sink);
		return err;
	}
	aggregator->sinks[slot] = sink;
	for (struct family *family = aggregator->families; family; family = family->hh.next)
		LIST_FOREACH(set, &family->sets, sibling)
			sink_claim(sink, set);
	sink_admit(sink);
	*out = sink;
	return 0;
}

void sink_close(struct sink *sink)
{
	tracks_sweep(sink->aggregator, track_leaves_with_sink, sink);
	sink->aggregator->sinks[sink->slot] = NULL;
	timer_stop(&sink->promise_timer);
	if (sink->spool)
		spool_free(sink->spool);
	free(sink->spec);
	free(sink->signature);
	free(sink);
}
