// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/group.h"

#include "aggregator/producer.h"
#include "aggregator/set.h"
#include "lib/dialer.h"
#include "lib/exporter.h"
#include "lib/log.h"
#include "lib/xalloc.h"

static void group_update(struct group *group)
{
	bool by_itself = group->primary ? group->primary_is_lost : !group->standby;
	bool is_pulled = group->mode == GROUP_AUTO ? by_itself : group->mode == GROUP_TAKE_OVER;

	if (is_pulled == group->is_pulled)
		return;
	group->is_pulled = is_pulled;
	for (struct producer *producer = group->aggregator->producers; producer;
	     producer = producer->hh.next)
		if (producer->group == group)
			producer_restart_feeds(producer);
}

void group_set_mode(struct group *group, enum group_mode mode)
{
	group->mode = mode;
	group_update(group);
}

static void watch_on_silence(void *context)
{
	struct group *group = context;

	group->back_since_ns = 0;
	if (group->primary_is_lost)
		return;
	log_warn_limited("primary %s is lost (%s)%s", group->primary, group->why_lost.text,
			 group->mode == GROUP_AUTO ? ": taking over" : "");
	group->primary_is_lost = true;
	group_update(group);
}

/* The primary gets as long to refill from the rings as it would get to answer. */
static void watch_on_heartbeat(void *context)
{
	struct group *group = context;
	u64 now = clock_mono();

	timer_set(&group->silence, group->takeover_ns);
	error_format(&group->why_lost, "silent");
	if (!group->primary_is_lost)
		return;
	if (!group->back_since_ns)
		group->back_since_ns = now;
	if (now - group->back_since_ns < group->takeover_ns)
		return;
	log_info_limited("primary %s is back%s", group->primary,
			 group->mode == GROUP_AUTO ? ": handing back" : "");
	group->primary_is_lost = false;
	group_update(group);
}

static void watch_on_failure(void *context, const char *reason)
{
	struct group *group = context;

	error_format(&group->why_lost, "%s", reason);
	group->back_since_ns = 0;
}

static void watch_on_down(void *context, const char *reason)
{
	struct group *group = context;

	watch_on_failure(group, reason);
	link_free(group->link);
	group->link = NULL;
	dialer_redial(group->dialer);
}

static const struct link_ops watch_link_ops = {
	.answered = watch_on_heartbeat,
	.down = watch_on_down,
};

static void watch_on_connected(void *context, struct conn *conn)
{
	struct group *group = context;
	const struct link_config config = {
		.transport = TRANSPORT_TCP,
		.interval_ns = group->takeover_ns / 4,
		.heartbeat_only = true,
	};

	group->link = link_new(group->aggregator->puller, conn, &config, &watch_link_ops, group);
}

static const struct dialer_ops watch_dialer_ops = {
	.connected = watch_on_connected,
	.failed = watch_on_failure,
};

static void watch_stop(struct group *group)
{
	timer_stop(&group->silence);
	link_free(group->link);
	dialer_free(group->dialer);
	free(group->primary);
	group->link = NULL;
	group->dialer = NULL;
	group->primary = NULL;
}

static void watch_configure(struct group *group, const char *primary, u64 takeover_ns)
{
	struct aggregator *aggregator = group->aggregator;
	u64 interval_ns = aggregator->settings.top_choice.interval_ns;

	if (!takeover_ns)
		takeover_ns = MIN(MAX(3 * interval_ns, NSEC_PER_SEC), 30 * NSEC_PER_SEC);
	if (primary && group->primary && !strcmp(primary, group->primary) &&
	    takeover_ns == group->takeover_ns)
		return;
	watch_stop(group);
	if (!primary)
		return;
	group->primary = xstrdup(primary);
	group->takeover_ns = takeover_ns;
	watch_on_failure(group, "silent");
	group->dialer = dialer_new(&aggregator->conn_config, aggregator->resolver, primary,
				   AGGREGATOR_PORT, &watch_dialer_ops, group);
	timer_set(&group->silence, takeover_ns);
}

struct group *group_find(const struct aggregator *aggregator, const char *name)
{
	struct group *group;

	LIST_FOREACH(group, &aggregator->groups, node)
		if (!strcmp(group->name, name))
			break;
	return group;
}

struct group *group_configure(struct aggregator *aggregator, const struct group_settings *settings)
{
	struct group *group = group_find(aggregator, settings->name);

	if (!group) {
		group = xzalloc(sizeof(*group));
		group->aggregator = aggregator;
		group->name = xstrdup(settings->name);
		timer_init(&group->silence, aggregator->base, watch_on_silence, group);
		LIST_INSERT_HEAD(&aggregator->groups, group, node);
	}
	group->transport = settings->transport;
	group->standby = settings->standby;
	watch_configure(group, settings->standby_for, settings->takeover_ns);
	if (!group_is_standby(group))
		group->mode = GROUP_AUTO;
	group_update(group);
	return group;
}

void group_free(struct group *group)
{
	watch_stop(group);
	LIST_REMOVE(group, node);
	free(group->name);
	free(group);
}
