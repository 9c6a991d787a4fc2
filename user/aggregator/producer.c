// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/producer.h"

#include "aggregator/set.h"
#include "lib/dialer.h"
#include "lib/exporter.h"
#include "lib/log.h"
#include "lib/xalloc.h"

/* A producer that dialled in is shown as down for this long. */
#define DIAL_IN_MEMORY_NS (3600 * NSEC_PER_SEC)

/* After "auto" has had to take TCP, it dials again for RDMA, each time waiting twice as long. */
#define MIN_RDMA_RETRY_NS (20 * NSEC_PER_SEC)
#define MAX_RDMA_RETRY_NS (3600 * NSEC_PER_SEC)

const char *transport_name(enum transport transport)
{
	static const char *const names[] = { "auto", "tcp", "rdma" };

	return names[transport];
}

struct producer *producer_find(const struct aggregator *aggregator, const char *name)
{
	struct producer *producer;

	HASH_FIND_STR(aggregator->producers, name, producer);
	return producer;
}

/* Takes the name. */
static void producer_enter(struct producer *producer, char *name)
{
	producer->name = name;
	HASH_ADD_KEYPTR(hh, producer->aggregator->producers, name, strlen(name), producer);
}

static void producer_leave(struct producer *producer)
{
	HASH_DEL(producer->aggregator->producers, producer);
	free(producer->name);
}

static void producer_set_transport(struct producer *producer, enum transport transport)
{
	struct aggregator *aggregator = producer->aggregator;

	if (producer->transport == transport)
		return;
	if (producer->transport)
		aggregator->nr_connected[producer->transport]--;
	if (transport)
		aggregator->nr_connected[transport]++;
	aggregator->connections_changed = true;
	producer->transport = transport;
	producer->since_ns = clock_mono();
}

static void producer_hang_up(struct producer *producer)
{
	struct link *link = producer->link;

	if (!link)
		return;
	producer->nr_torn += link_state(link)->nr_torn;
	producer->avoid_rdma = link_state(link)->rdma_short_of_memory;
	if (producer->avoid_rdma)
		producer->aggregator->avoid_rdma_until = clock_mono() + MIN_RDMA_RETRY_NS;
	/* First, so that the feeds can tell a lost link from sets that have ended. */
	producer->link = NULL;
	link_free(link);
	producer_set_transport(producer, TRANSPORT_AUTO);
}

void producer_free(struct producer *producer)
{
	producer_hang_up(producer);
	dialer_free(producer->dialer);
	producer_leave(producer);
	free(producer->reason);
	free(producer);
}

static void producer_on_failure(void *context, const char *reason)
{
	struct producer *producer = context;

	if (producer->reason && !strcmp(producer->reason, reason))
		return;
	if (!producer->reason)
		log_warn_limited("%s: %s", producer->name, reason);
	free(producer->reason);
	producer->reason = xstrdup(reason);
}

static void producer_on_down(void *context, const char *reason)
{
	struct producer *producer = context;

	producer_on_failure(producer, reason);
	producer_hang_up(producer);
	if (producer->dialer)
		dialer_redial(producer->dialer);
	else if (!producer->is_named)
		producer_free(producer);
}

static void producer_on_up(void *context)
{
	struct producer *producer = context;
	const struct link_state *state = link_state(producer->link);

	producer_set_transport(producer, state->transport);
	free(producer->reason);
	producer->reason = NULL;
	producer->newest_tick_ns = 0;
	if (state->rdma_may_come || producer->avoid_rdma)
		producer->rdma_retry_ns = MIN(MAX(2 * producer->rdma_retry_ns, MIN_RDMA_RETRY_NS),
					      MAX_RDMA_RETRY_NS);
	else
		producer->rdma_retry_ns = 0;
	producer->aggregator->has_fallen_back |= producer->rdma_retry_ns;
	if (state->why_not_rdma)
		log_info_limited("%s: connected over tcp (no RDMA: %s)", producer->name,
				 state->why_not_rdma);
	else
		log_info_limited("%s: connected over %s", producer->name,
				 transport_name(state->transport));
}

/* A peer's port changes with each connection, so it takes its first node's name. */
static void producer_name_by_node(struct producer *producer, const char *node)
{
	int host_length = strrchr(producer->name, ':') - producer->name;
	char *name = xasprintf("%s@%.*s", node, host_length, producer->name);
	struct producer *earlier = producer_find(producer->aggregator, name);

	if (earlier && earlier->link) {
		free(name);
		return;
	}
	if (earlier)
		producer_free(earlier);
	producer_leave(producer);
	producer_enter(producer, name);
	producer->is_named = true;
}

static void producer_on_ring(void *context, struct link_ring *ring)
{
	struct producer *producer = context;

	if (producer->origin == FROM_DIAL_IN && !producer->is_named)
		producer_name_by_node(producer, ring->desc.node);
	feed_on_ring(producer, ring);
}

static void producer_on_ring_gone(void *context, struct link_ring *ring)
{
	feed_on_ring_gone(context, ring);
}

static void producer_on_synced(void *context)
{
	feeds_on_synced(context);
}

static void producer_on_sample(void *context, struct link_ring *ring,
			       const struct kmetric_sample *sample)
{
	(void)context;
	feed_on_sample(ring, sample);
}

static void producer_on_answered(void *context)
{
	((struct producer *)context)->owes_answer = false;
}

static const struct link_ops producer_link_ops = {
	.up = producer_on_up,
	.ring = producer_on_ring,
	.ring_gone = producer_on_ring_gone,
	.synced = producer_on_synced,
	.sample = producer_on_sample,
	.answered = producer_on_answered,
	.down = producer_on_down,
};

static void producer_on_connected(void *context, struct conn *conn)
{
	struct producer *producer = context;
	struct aggregator *aggregator = producer->aggregator;
	struct link_config config = {
		.transport = producer->group->transport,
		.interval_ns = aggregator->settings.top_choice.interval_ns,
	};

	producer->asked = config.transport;
	if (config.transport == TRANSPORT_AUTO && producer->avoid_rdma)
		config.transport = TRANSPORT_TCP;
	producer->link = link_new(aggregator->puller, conn, &config, &producer_link_ops, producer);
}

static const struct dialer_ops producer_dialer_ops = {
	.connected = producer_on_connected,
	.failed = producer_on_failure,
};

static struct producer *producer_new(struct group *group, const char *name,
				     enum producer_origin origin)
{
	struct producer *producer = xzalloc(sizeof(*producer));

	producer->aggregator = group->aggregator;
	producer->group = group;
	producer->origin = origin;
	producer->since_ns = clock_mono();
	producer_enter(producer, xstrdup(name));
	return producer;
}

void producer_restart_feeds(struct producer *producer)
{
	producer->since_ns = clock_mono();
	feeds_restart(producer);
}

struct producer *producer_add(struct group *group, const char *address, enum producer_origin origin)
{
	struct aggregator *aggregator = group->aggregator;
	struct producer *producer = producer_find(aggregator, address);

	if (!producer) {
		producer = producer_new(group, address, origin);
		producer->dialer = dialer_new(&aggregator->conn_config, aggregator->resolver,
					      address, COLLECTOR_PORT, &producer_dialer_ops,
					      producer);
	} else if (producer->dialer && producer->link && producer->asked != group->transport) {
		producer->group = group;
		producer_on_down(producer, "its transport was changed");
	} else if (producer->group != group) {
		producer->group = group;
		producer_restart_feeds(producer);
	}
	return producer;
}

void producer_accept(void *context, struct conn *conn)
{
	struct aggregator *aggregator = context;
	struct producer *producer;
	char name[NET_TEXT_SIZE];
	struct producer *earlier = producer_find(aggregator, net_format(conn_peer(conn), name));

	/* The same address and port again: the earlier connection is dead. */
	if (earlier && !earlier->dialer)
		producer_free(earlier);
	producer = producer_new(group_find(aggregator, ""), name, FROM_DIAL_IN);
	producer->avoid_rdma = clock_mono() < aggregator->avoid_rdma_until;
	producer_on_connected(producer, conn);
}

static void producers_retry_rdma(struct aggregator *aggregator, u64 now)
{
	struct error no_device;

	if (!aggregator->has_fallen_back || puller_open_hub(aggregator->puller, &no_device))
		return;
	aggregator->has_fallen_back = false;
	for (struct producer *producer = aggregator->producers; producer;
	     producer = producer->hh.next) {
		if (!producer->dialer || !producer->rdma_retry_ns ||
		    producer->transport != TRANSPORT_TCP || producer->asked != TRANSPORT_AUTO)
			continue;
		aggregator->has_fallen_back = true;
		if (now - producer->since_ns >= producer->rdma_retry_ns) {
			producer_hang_up(producer);
			dialer_redial(producer->dialer);
		}
	}
}

void producers_upkeep(struct aggregator *aggregator)
{
	const u32 *connected = aggregator->nr_connected;
	struct producer *producer, *next;
	u64 now = clock_mono();

	producers_retry_rdma(aggregator, now);
	if (aggregator->acceptor)
		HASH_ITER(hh, aggregator->producers, producer, next)
			if (!producer->dialer && !producer->link &&
			    now - producer->since_ns > DIAL_IN_MEMORY_NS)
				producer_free(producer);
	if (aggregator->connections_changed && HASH_COUNT(aggregator->producers) > 1)
		log_info("%u of %u producers are connected: %u over rdma, %u over tcp",
			 connected[TRANSPORT_TCP] + connected[TRANSPORT_RDMA],
			 HASH_COUNT(aggregator->producers), connected[TRANSPORT_RDMA],
			 connected[TRANSPORT_TCP]);
	aggregator->connections_changed = false;
}

void producers_poll(struct aggregator *aggregator)
{
	for (struct producer *each = aggregator->producers; each; each = each->hh.next) {
		each->owes_answer = each->transport && producer_is_pulled(each);
		if (each->owes_answer)
			link_poll(each->link, aggregator->settings.top_choice.interval_ns);
	}
}

bool producers_have_answered(const struct aggregator *aggregator)
{
	for (const struct producer *each = aggregator->producers; each; each = each->hh.next)
		if (each->owes_answer && each->link)
			return false;
	return true;
}
