// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The reply to "status", in the shape that lib/control.h describes. */
#include <unistd.h>

#include "aggregator/producer.h"
#include "aggregator/set.h"
#include "aggregator/sink.h"
#include "lib/exporter.h"

/* A producer is late after three of its shortest intervals, and this. */
#define LATE_GRACE_NS (5 * NSEC_PER_SEC)

static void put_count(json_t *object, const char *key, u64 count)
{
	json_object_set_new(object, key, json_integer(MIN(count, INT64_MAX)));
}

static void put_seconds(json_t *object, const char *key, bool known, s64 ns)
{
	s64 ms = ns / (s64)NSEC_PER_MSEC;

	json_object_set_new(object, key, known ? json_real((double)ms / 1000) : json_null());
}

/* How soon its next sample should come, at the most; 0 if none is to be expected. */
static u64 producer_rhythm(const struct producer *producer, u32 *nr_sets)
{
	const struct feed *feed;
	u64 rhythm = 0;

	*nr_sets = 0;
	LIST_FOREACH(feed, &producer->feeds, of_producer) {
		const struct link_ring *ring = feed->active;
		u64 every = ring ? MAX(ring->desc.interval_ns, ring->period_ns) : 0;

		*nr_sets += feed->set->chosen;
		if (ring && !(ring->desc.flags & KMETRIC_RING_STALE) &&
		    ring->desc.source != KMETRIC_SOURCE_APP)
			rhythm = rhythm ? MIN(rhythm, every) : every;
	}
	return MIN(rhythm, MAX_PERIOD_NS);
}

static json_t *producer_state(const struct producer *producer, u64 rhythm)
{
	u64 limit = 3 * rhythm + LATE_GRACE_NS;
	const char *name = producer->name;

	if (!producer->transport)
		return control_status_member(name, producer->reason ? "down" : "connecting", false,
					     producer->reason);
	if (!producer_is_pulled(producer))
		return control_status_member(name, "standby", true, NULL);
	if (rhythm && clock_mono() - MAX(producer->since_ns, producer->last_sample_ns) > limit)
		return control_status_member(name, "late", false,
					     "connected, but no new samples come");
	return control_status_member(name, "connected", true,
				     link_state(producer->link)->why_not_rdma);
}

static json_t *producer_status(const struct producer *producer)
{
	const struct link_state *state = producer->transport ? link_state(producer->link) : NULL;
	s64 skew = state ? state->skew_ns : 0;
	s64 lag = clock_wall() + skew - producer->newest_tick_ns;
	u32 nr_sets;
	json_t *member = producer_state(producer, producer_rhythm(producer, &nr_sets));

	json_object_set_new(member, "transport",
			    state ? json_string(transport_name(state->transport)) : json_null());
	put_seconds(member, "lag_s", producer->newest_tick_ns && producer_is_pulled(producer), lag);
	put_count(member, "gaps", producer->nr_gaps);
	put_count(member, "lost", producer->nr_lost);
	put_count(member, "torn", producer->nr_torn + (state ? state->nr_torn : 0));
	put_seconds(member, "skew_s", state, skew);
	put_count(member, "sets", nr_sets);
	put_count(member, "pulls", state ? state->nr_pulls : 0);
	put_count(member, "samples", producer->nr_samples);
	return member;
}

static json_t *sink_status(const struct sink *sink)
{
	struct spool_stats stats;
	json_t *member;

	spool_stats(sink->spool, &stats);
	if (stats.failing)
		member = control_status_member(sink->spec, "failing", false, stats.error.text);
	else if (sink->nr_waiting)
		member = control_status_member(sink->spec, "behind", false,
					       "catching up from the producers' rings");
	else
		member = control_status_member(sink->spec, "running", true, NULL);
	put_count(member, "samples", stats.nr_stored);
	put_count(member, "gaps", stats.nr_gaps);
	put_count(member, "queued_bytes", stats.queued_bytes);
	put_count(member, "sets_behind", sink->nr_waiting);
	return member;
}

static json_t *group_status(const struct group *group)
{
	const char *name = group->primary ? group->primary : *group->name ? group->name : "all";
	bool lost = group->primary && group->primary_is_lost;
	json_t *member = control_status_member(name, group->is_pulled ? "active" : "standby", !lost,
					       lost ? group->why_lost.text : NULL);

	json_object_set_new(member, "switched",
			    json_string(group->mode == GROUP_AUTO ? "auto" : "by hand"));
	return member;
}

/* Returns whether the member is healthy. */
static bool append(json_t *array, json_t *member)
{
	bool healthy = json_is_true(json_object_get(member, "healthy"));

	json_array_append_new(array, member);
	return healthy;
}

json_t *aggregator_status(struct aggregator *aggregator)
{
	json_t *producers = json_array(), *stores = json_array(), *standby = json_array();
	bool mirror_is_full = aggregator->mirror_is_full || aggregator->mirror_was_full;
	const struct exporter *exporter = aggregator->exporter;
	bool healthy = !mirror_is_full;
	char host[KMETRIC_NODE_SIZE] = "";
	const struct group *group;
	json_t *status;

	for (const struct producer *producer = aggregator->producers; producer;
	     producer = producer->hh.next)
		healthy &= append(producers, producer_status(producer));
	for (u32 slot = 0; slot < MAX_STORES; slot++)
		if (aggregator->sinks[slot])
			healthy &= append(stores, sink_status(aggregator->sinks[slot]));
	LIST_FOREACH(group, &aggregator->groups, node)
		if (group_is_standby(group))
			healthy &= append(standby, group_status(group));

	gethostname(host, sizeof(host) - 1);
	status = json_pack("{ss so ss sb so}", "program", aggregator_program.name, "name",
			   control_string(aggregator->settings.name ? aggregator->settings.name :
								      host),
			   "version", KMETRIC_VERSION, "healthy", healthy, "region",
			   control_string(aggregator->mirror.public.path));
	if (mirror_is_full)
		json_object_set_new(status, "reason", json_string("the mirror is out of room"));
	put_seconds(status, "uptime_s", true, clock_mono() - aggregator->started_ns);
	put_seconds(status, "interval_s", true, aggregator->settings.top_choice.interval_ns);
	put_count(status, "sets", aggregator->nr_sets);
	if (exporter) {
		struct exporter_stats stats = exporter_stats(exporter);

		json_object_set_new(status, "listen", control_string(exporter_address(exporter)));
		put_count(status, "pullers", stats.nr_tcp + stats.nr_rdma);
	}
	json_object_set_new(status, "producers", producers);
	json_object_set_new(status, "stores", stores);
	if (json_array_size(standby))
		json_object_set(status, "standby", standby);
	json_decref(standby);
	return status;
}
