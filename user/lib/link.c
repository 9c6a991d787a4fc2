// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/link_private.h"
#include "lib/rdma/pull.h"
#include "lib/xalloc.h"

#define SILENCE_GRACE_NS (5 * NSEC_PER_SEC)
#define RDMA_SETUP_NS	 (15 * NSEC_PER_SEC)

struct puller *puller_new(struct event_base *base)
{
	struct puller *puller = xzalloc(sizeof(*puller));

	puller->base = base;
	return puller;
}

void puller_free(struct puller *puller)
{
	if (!puller)
		return;
	puller_trim(puller);
	rdma_hub_free(puller->hub);
	free(puller);
}

bool puller_expects_more(struct puller *puller)
{
	bool expects_more = puller->expects_more;

	puller->expects_more = false;
	return expects_more;
}

static bool link_is_up(const struct link *link)
{
	return link->state.transport != TRANSPORT_AUTO;
}

static bool link_reads_by_rdma(const struct link *link, u32 id)
{
	return link->rdma && RING_REGION(id) == REGION_PUBLIC;
}

static u64 link_timeout(const struct link *link)
{
	if (!link_is_up(link))
		return RDMA_SETUP_NS;
	return link->config.timeout_ns ? link->config.timeout_ns :
					 3 * link->period_ns + SILENCE_GRACE_NS;
}

static void link_request(struct link *link, u64 period_ns)
{
	struct wire_stream request = {
		.period_ns = period_ns,
		.regions = 1 << REGION_PRIVATE | !link->rdma << REGION_PUBLIC,
		.heartbeat = !link->rdma,
	};

	link->period_ns = period_ns;
	if (link->config.heartbeat_only)
		request.regions = 0;
	conn_send(link->conn, (struct frame){ sizeof(request), FRAME_STREAM, 0, 0, ++link->serial },
		  &request);
	if (link->rdma)
		link_rdma_poll(link->rdma);
	/* Silence is counted afresh, by the new period. */
	link->last_heard = clock_mono();
	timer_set(&link->watchdog, link_timeout(link));
}

static u64 ring_period(const struct link_ring *ring)
{
	u64 sampled_every = MIN(ring->desc.interval_ns, MAX_PERIOD_NS / 16);
	u64 period = ring->interval_ns;

	if (!ring->latest && sampled_every)
		period = MIN(period, sampled_every * MIN(ring->desc.nr_slots, 1U << 16) / 3);
	return MAX(period, MIN_PERIOD_NS);
}

void link_want(struct link *link, struct link_ring *ring, u64 from, u64 interval_ns, bool latest)
{
	struct wire_want want;

	ring->next = from ? MAX(from, ring->desc.first_generation) : 0;
	ring->interval_ns = interval_ns;
	ring->latest = latest;
	ring->period_ns = ring_period(ring);
	ring->jump_checked = true;
	ring->due = 0;
	ring->scanned = 0;
	if (from && ring->period_ns < link->period_ns)
		link_request(link, ring->period_ns);
	if (link_reads_by_rdma(link, ring->id)) {
		ring->serial++;
		link_rdma_kick(link->rdma);
		return;
	}
	ring->serial = ++link->serial;
	want = (struct wire_want){
		.incarnation = ring->desc.incarnation,
		.first_generation = ring->desc.first_generation,
		.from = ring->next,
		.period_ns = ring->period_ns,
		.latest = latest,
	};
	conn_send(link->conn, (struct frame){ sizeof(want), FRAME_WANT, 0, ring->id, ring->serial },
		  &want);
}

static void link_want_again(struct link *link, struct link_ring *ring)
{
	link_want(link, ring, ring->next, ring->interval_ns, ring->latest);
}

/* Follows the rings' intervals, which change on the fly. Returns the period that the link needs. */
static u64 link_retime_rings(struct link *link)
{
	u64 period = link->config.interval_ns;

	for (u32 region = 0; region < NR_REGIONS; region++) {
		for (u32 i = 0; i < link->directories[region].capacity; i++) {
			struct link_ring *ring = link->directories[region].rings[i];

			if (!ring || !ring->next)
				continue;
			if (ring->period_ns != ring_period(ring))
				link_want_again(link, ring);
			period = MIN(period, ring->period_ns);
		}
	}
	return period;
}

void link_retime(struct link *link)
{
	u64 period = link_retime_rings(link);

	if (period != link->period_ns)
		link_request(link, period);
}

void link_poll(struct link *link, u64 interval_ns)
{
	link->config.interval_ns = interval_ns;
	if (link_is_up(link))
		link_request(link, link_retime_rings(link));
}

void link_ask_schema(struct link *link, u32 id)
{
	if (link_reads_by_rdma(link, id))
		link_rdma_ask_schema(link->rdma, id);
	else
		conn_send(link->conn, (struct frame){ .type = FRAME_SCHEMA_ASK, .ring = id }, NULL);
}

void link_deliver(struct link *link, struct link_ring *ring, const struct kmetric_sample *sample)
{
	struct trail *trail = link_trail(link);

	if (!trail->length) {
		trail_add(trail, link, offsetof(struct link, config));
		trail_add(trail, link->directories[RING_REGION(ring->id)].rings, CACHE_LINE);
	}
	trail_add(trail, ring, offsetof(struct link_ring, desc.node));
	ring->next = sample->generation + 1;
	ring->head = MAX(ring->head, sample->generation);
	ring->nr_tries = 0;
	ring->jump_checked = false;
	link->ops->sample(link->context, ring, sample);
}

static void link_on_sample(struct link *link, const struct frame *frame)
{
	const struct kmetric_sample *sample = (const void *)(frame + 1);
	struct link_ring *ring = link_find_ring(link, frame->ring);

	if (!ring || !ring->next || ring->serial != frame->serial)
		return;
	if (!sample_is_intact(sample, frame->size, &ring->desc)) {
		link->state.nr_torn++;
		if (ring->nr_tries < LINK_MAX_TRIES) {
			ring->nr_tries++;
			link_want_again(link, ring);
		} else {
			ring->jump_checked = true;
		}
		return;
	}
	if (sample->generation < ring->next)
		return;
	/* Frame headers have no checksum, so ask once more before we believe in a loss. */
	if (sample->generation > ring->next && !ring->jump_checked && !ring->latest &&
	    !(ring->desc.flags & KMETRIC_RING_THINNED))
		link_want_again(link, ring);
	else
		link_deliver(link, ring, sample);
}

static int link_on_ring(struct link *link, const struct frame *frame, struct error *error)
{
	const struct wire_ring *wire = frame_payload(frame, struct wire_ring);

	if (frame->size && (!wire || !desc_is_intact(&wire->desc, UINT64_MAX)))
		return error_set(error, -EBADMSG, "it sent a damaged descriptor");
	link_directory_set(link, frame->ring, wire ? &wire->desc : NULL, wire ? wire->head : 0);
	return 0;
}

void link_report_if_answered(struct link *link)
{
	for (u32 region = 0; region < NR_REGIONS; region++)
		if (link->directories[region].changed)
			return;
	if (link->ops->answered && link->serial_answered == link->serial &&
	    (!link->rdma || link_rdma_is_idle(link->rdma)))
		link->ops->answered(link->context);
}

static int link_on_round(struct link *link, const struct frame *frame, struct error *error)
{
	const struct wire_round *round = frame_payload(frame, struct wire_round);

	if (!round)
		return error_set(error, -EPROTO, "it sent a short frame");
	link->last_heard = clock_mono();
	link->serial_answered = frame->serial;
	link->state.nr_pulls += !link->rdma;
	link->state.skew_ns = round->wall_ns - clock_wall();
	for (u32 region = 0; region < NR_REGIONS; region++)
		if (link->directories[region].changed &&
		    !link_reads_by_rdma(link, RING_ID(region, 0)))
			link_directory_settle(link, region);
	link_report_if_answered(link);
	return 0;
}

static void link_start(struct link *link, enum transport transport)
{
	link->state.transport = transport;
	link_request(link, link->config.interval_ns);
	if (link->ops->up)
		link->ops->up(link->context);
}

void link_rdma_proven(struct link *link)
{
	if (!link_is_up(link))
		link_start(link, TRANSPORT_RDMA);
}

/* Goes on with TCP if that is allowed. Else returns an error, and @error says why. */
static int link_lose_rdma(struct link *link, int code, struct error *error)
{
	link->state.rdma_may_come = code != -EOPNOTSUPP;
	link_rdma_free(link->rdma);
	link->rdma = NULL;
	if (link_is_up(link) || link->config.transport == TRANSPORT_RDMA) {
		link->state.rdma_short_of_memory = code == -ENOMEM;
		return error_set(error, code, "RDMA: %s", error->text);
	}
	link->state.why_not_rdma = xstrdup(error->text);
	link_start(link, TRANSPORT_TCP);
	return 0;
}

void link_rdma_failed(struct link *link, int code, const char *reason)
{
	struct error error;

	error_format(&error, "%s", reason);
	if (link_lose_rdma(link, code, &error))
		link->ops->down(link->context, error.text);
}

static int link_on_frame(void *context, const struct frame *frame, struct error *error)
{
	struct link *link = context;
	int err;

	link->heard_since_round = frame->type != FRAME_ROUND;
	switch (frame->type) {
	case FRAME_SAMPLE:
		link_on_sample(link, frame);
		return 0;
	case FRAME_ROUND:
		return link_on_round(link, frame, error);
	case FRAME_RING:
	case FRAME_SCHEMA:
		if (!link_is_up(link) || link->config.heartbeat_only ||
		    RING_REGION(frame->ring) >= NR_REGIONS ||
		    RING_INDEX(frame->ring) >= KMETRIC_MAX_RINGS ||
		    link_reads_by_rdma(link, frame->ring))
			return error_set(error, -EPROTO, "it sent a ring that was not asked for");
		if (frame->type == FRAME_RING)
			return link_on_ring(link, frame, error);
		link_directory_on_schema(link, frame->ring, frame + 1, frame->size);
		/* If nothing is wanted of the new rings, no ROUND is coming. */
		link_report_if_answered(link);
		return 0;
	default:
		err = link->rdma ? link_rdma_on_frame(link->rdma, frame, error) : 0;
		return err ? link_lose_rdma(link, err, error) : 0;
	}
}

static void link_on_idle(void *context)
{
	struct link *link = context;

	link->puller->expects_more |= link->heard_since_round;
}

static void link_on_closed(void *context, const char *reason)
{
	struct link *link = context;

	link->ops->down(link->context, reason);
}

static const struct conn_ops link_conn_ops = {
	.frame = link_on_frame,
	.idle = link_on_idle,
	.closed = link_on_closed,
};

/* The timer is not moved for each message, but catches up when it fires. */
static void link_on_watchdog(void *context)
{
	struct link *link = context;
	struct error error;
	u64 silence;

	/* A long pass has no ROUND in it, and reading the clock for every frame would cost. */
	if (link->heard_since_round)
		link->last_heard = clock_mono();
	link->heard_since_round = false;
	silence = clock_mono() - link->last_heard;
	if (silence < link_timeout(link)) {
		timer_set(&link->watchdog, link_timeout(link) - silence);
		return;
	}
	error_format(&error, "silent for %.1f s", (double)silence / NSEC_PER_SEC);
	if (link_is_up(link))
		link->ops->down(link->context, error.text);
	else
		link_rdma_failed(link, -ETIMEDOUT, error.text);
}

static void link_on_first_turn(void *context)
{
	struct link *link = context;
	struct error error;
	int err;

	timer_init(&link->watchdog, link->puller->base, link_on_watchdog, link);
	if (link->config.transport == TRANSPORT_TCP) {
		link_start(link, TRANSPORT_TCP);
		return;
	}
	timer_set(&link->watchdog, link_timeout(link));
	err = link_rdma_new(link, &error);
	if (err)
		link_rdma_failed(link, err, error.text);
}

struct link *link_new(struct puller *puller, struct conn *conn, const struct link_config *config,
		      const struct link_ops *ops, void *context)
{
	struct link *link = xzalloc(sizeof(*link));

	link->ops = ops;
	link->context = context;
	link->puller = puller;
	link->conn = conn;
	link->config = *config;
	link->last_heard = clock_mono();
	for (u32 region = 0; region < NR_REGIONS; region++)
		link_directory_init(&link->directories[region]);
	conn_adopt(conn, &link_conn_ops, link);
	/* The owner hears nothing until it has the link in hand. */
	timer_init(&link->watchdog, puller->base, link_on_first_turn, link);
	timer_set(&link->watchdog, 0);
	return link;
}

void link_free(struct link *link)
{
	if (!link)
		return;
	for (u32 region = 0; region < NR_REGIONS; region++)
		link_directory_destroy(link, region);
	timer_stop(&link->watchdog);
	link_rdma_free(link->rdma);
	conn_free(link->conn);
	free(link->state.why_not_rdma);
	free(link);
}

struct trail *link_trail(struct link *link)
{
	return conn_trail(link->conn);
}

const struct link_state *link_state(const struct link *link)
{
	return &link->state;
}
