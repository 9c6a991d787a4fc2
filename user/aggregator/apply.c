// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Brings a running aggregator in line with its settings, touching only what differs. */
#include "aggregator/producer.h"
#include "aggregator/set.h"
#include "aggregator/sink.h"
#include "lib/files_limit.h"
#include "lib/log.h"
#include "lib/rdma/pull.h"

/* Besides one for each producer: stores, listeners, strangers and lookups. */
#define SPARE_FILES 200

static bool settings_have_sink(const struct settings *settings, const struct sink *sink)
{
	for (u32 i = 0; i < settings->nr_sinks; i++)
		if (sink_has_settings(sink, &settings->sinks[i]))
			return true;
	return false;
}

/* Closes before it opens, since a store takes only one writer. */
static int apply_sinks(struct aggregator *aggregator, const struct settings *settings,
		       struct error *error)
{
	for (u32 slot = 0; slot < MAX_STORES; slot++) {
		struct sink *sink = aggregator->sinks[slot];

		if (sink && !sink->from_control && !settings_have_sink(settings, sink))
			sink_close(sink);
	}
	for (u32 i = 0; i < settings->nr_sinks; i++) {
		struct sink *sink = sink_find(aggregator, settings->sinks[i].spec);

		if (sink && !sink_has_settings(sink, &settings->sinks[i])) {
			sink_close(sink);
			sink = NULL;
		}
		if (!sink) {
			int err = sink_open(aggregator, &settings->sinks[i], &sink, error);

			if (err)
				return err;
			log_info("storing to %s", sink->spec);
		}
		sink->from_control = false;
	}
	return 0;
}

static void apply_group(struct aggregator *aggregator, const struct group_settings *settings)
{
	struct group *group = group_configure(aggregator, settings);
	struct string_list addresses = { 0 };
	struct error checked_before;

	group->is_configured = true;
	for (u32 i = 0; i < settings->hosts.count; i++)
		hostlist_expand(settings->hosts.items[i], &addresses, &checked_before);
	for (u32 i = 0; i < addresses.count; i++) {
		struct producer *producer = producer_add(group, addresses.items[i], FROM_CONFIG);

		producer->origin = FROM_CONFIG;
		producer->is_configured = true;
	}
	string_list_free(&addresses);
}

static void apply_producers(struct aggregator *aggregator)
{
	const struct settings *settings = &aggregator->settings;
	struct producer *producer, *next_producer;

	apply_group(aggregator, &settings->top_group);
	for (u32 i = 0; i < settings->nr_groups; i++)
		apply_group(aggregator, &settings->groups[i]);
	HASH_ITER(hh, aggregator->producers, producer, next_producer) {
		if ((producer->origin == FROM_CONFIG && !producer->is_configured) ||
		    !producer->group->is_configured)
			producer_free(producer);
		else
			producer->is_configured = false;
	}
	for (struct group *group = LIST_FIRST(&aggregator->groups), *next; group; group = next) {
		next = LIST_NEXT(group, node);
		if (group->is_configured)
			group->is_configured = false;
		else
			group_free(group);
	}
}

static void apply_files_limit(const struct aggregator *aggregator)
{
	u64 nr_producers = HASH_COUNT(aggregator->producers);
	u64 need = nr_producers + nr_producers / RDMA_GROUP_SIZE + SPARE_FILES;
	u64 limit = files_limit_raise();

	if (limit < need)
		log_warn(
			"%u producers need about %llu open files, but the limit is %llu: raise LimitNOFILE (ulimit -Hn)",
			HASH_COUNT(aggregator->producers), need, limit);
}

void aggregator_retime(struct aggregator *aggregator, u64 interval_ns)
{
	aggregator->settings.top_choice.interval_ns = interval_ns;
	sets_rechoose(aggregator);
	for (struct producer *producer = aggregator->producers; producer;
	     producer = producer->hh.next)
		if (producer->link)
			link_poll(producer->link, interval_ns);
}

int aggregator_apply(struct aggregator *aggregator, struct error *error)
{
	int err = apply_sinks(aggregator, &aggregator->settings, error);

	if (err)
		return err;
	apply_producers(aggregator);
	apply_files_limit(aggregator);
	aggregator_retime(aggregator, aggregator->settings.top_choice.interval_ns);
	return 0;
}

static int aggregator_switch(struct aggregator *aggregator, struct settings *settings,
			     struct error *error)
{
	struct settings old = aggregator->settings;
	struct error second;
	int err;

	aggregator->settings = *settings;
	err = aggregator_apply(aggregator, error);
	if (!err) {
		*settings = old;
		return 0;
	}
	aggregator->settings = old;
	if (apply_sinks(aggregator, &old, &second))
		log_error("%s", second.text);
	return err;
}

int aggregator_reload(struct aggregator *aggregator, struct error *error)
{
	struct settings settings = { 0 };
	int err = options_load(&aggregator_program, aggregator->argc, aggregator->argv, &settings,
			       &settings.options, error);

	if (!err) {
		err = settings_complete(&settings, error);
		if (!err)
			err = settings_check_reload(&aggregator->settings, &settings, error);
		if (!err)
			err = aggregator_switch(aggregator, &settings, error);
		settings_free(&settings);
	}
	if (err)
		log_error("the old configuration stays: %s", error->text);
	else
		log_info("reloaded the configuration");
	return err;
}
