// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/stream.h"

#include "lib/xalloc.h"

/* One write takes at most this much, which also bounds what is copied when the socket is full. */
#define BATCH_FRAMES 128
#define BATCH_BYTES  (256 << 10)

/* Just what a pass needs of a ring: a mirror has hundreds of thousands, for each puller. */
struct stream_ring {
	u64 stamp; /* as sent; 0 if the puller has no such ring */
	u64 next;  /* the generation to send next; 0 if unwanted */
	u64 due;
	u64 period_ns;
	const char *slots;
	u64 first_generation;
	u64 incarnation;
	u32 slot_size;
	u32 nr_slots;
	u32 serial;
	bool latest;
};

/* Frames whose payloads stay where they are, in the region, until the write. */
struct batch {
	struct conn *conn;
	int count;
	size_t size;
	struct frame frames[BATCH_FRAMES];
	struct iovec iov[BATCH_FRAMES * 2];
};

static void batch_flush(struct batch *batch)
{
	if (batch->count)
		conn_writev(batch->conn, batch->iov, batch->count * 2);
	batch->count = 0;
	batch->size = 0;
}

static void batch_add(struct batch *batch, struct frame frame, const void *payload)
{
	size_t i = batch->count++;

	batch->frames[i] = frame;
	batch->iov[2 * i] = (struct iovec){ &batch->frames[i], sizeof(frame) };
	batch->iov[2 * i + 1] = (struct iovec){ (void *)payload, frame.size };
	batch->size += frame.size;
	if (batch->count == BATCH_FRAMES || batch->size >= BATCH_BYTES)
		batch_flush(batch);
}

static u64 clamp_period(u64 period_ns)
{
	return MIN(MAX(period_ns, MIN_PERIOD_NS), MAX_PERIOD_NS);
}

static struct stream_region *stream_region(struct stream *stream, u32 number)
{
	if (number >= NR_REGIONS || !(stream->request.regions >> number & 1) ||
	    !stream->regions[number].region)
		return NULL;
	return &stream->regions[number];
}

static struct stream_ring *stream_ring(struct stream *stream, u32 id)
{
	struct stream_region *source = stream_region(stream, RING_REGION(id));

	if (!source || RING_INDEX(id) >= source->nr_rings || !source->rings[RING_INDEX(id)].stamp)
		return NULL;
	return &source->rings[RING_INDEX(id)];
}

static void stream_send_ring(struct stream *stream, u32 id, struct stream_ring *ring,
			     const struct ring_view *view)
{
	struct frame frame = { .type = FRAME_RING, .ring = id };
	struct wire_ring wire;

	if (!view || ring->incarnation != view->desc.incarnation ||
	    ring->first_generation != view->desc.first_generation || ring->slots != view->slots)
		memset(ring, 0, sizeof(*ring));
	if (view) {
		wire = (struct wire_ring){ ring_view_head(view), view->desc };
		frame.size = sizeof(wire);
		ring->stamp = view->desc.stamp;
		ring->slots = view->slots;
		ring->first_generation = view->desc.first_generation;
		ring->incarnation = view->desc.incarnation;
		ring->slot_size = view->desc.slot_size;
		ring->nr_slots = view->desc.nr_slots;
	}
	conn_send(stream->conn, frame, &wire);
	stream->pass_has_news = true;
}

static void stream_send_directory(struct stream *stream, u32 number)
{
	struct stream_region *source = stream_region(stream, number);
	u64 generation = source ? region_generation(source->region) : 0;

	if (!source || generation == source->generation)
		return;
	source->generation = generation;
	source->nr_rings = MAX(source->nr_rings, region_nr_rings(source->region));
	source->rings = xgrow(source->rings, &source->capacity, source->nr_rings,
			      sizeof(*source->rings));
	for (u32 i = 0; i < source->nr_rings; i++) {
		struct stream_ring *ring = &source->rings[i];
		struct ring_view view;

		if (region_stamp(source->region, i) == ring->stamp)
			continue;
		if (region_view(source->region, i, &view)) {
			if (ring->stamp)
				stream_send_ring(stream, RING_ID(number, i), ring, NULL);
		} else if (view.desc.stamp <= generation) {
			/* A newer change waits, lest it overtake one that this scan has passed. */
			stream_send_ring(stream, RING_ID(number, i), ring, &view);
		}
	}
}

static void stream_send_schema(struct stream *stream)
{
	u32 number = __builtin_ctz(stream->schema_asked);
	struct frame frame = { .type = FRAME_SCHEMA, .ring = stream->schema_rings[number] };
	const struct stream_region *source = stream_region(stream, RING_REGION(frame.ring));
	const char *metrics = NULL;
	struct ring_view view;

	if (stream_ring(stream, frame.ring) &&
	    !region_view(source->region, RING_INDEX(frame.ring), &view)) {
		metrics = source->region->base + view.desc.schema_offset;
		frame.size = view.desc.nr_metrics * sizeof(struct kmetric_metric_desc);
	}
	conn_send(stream->conn, frame, metrics);
	stream->schema_asked &= ~(1U << number);
}

/*
 * Returns false if the socket filled up first. A slot that is overwritten before the kernel has
 * copied it fails its checksum at the puller.
 */
static bool stream_send_samples(struct stream *stream, struct batch *batch, u32 id,
				struct stream_ring *ring, const struct kmetric_mark *mark)
{
	u64 head = __atomic_load_n(&mark->head, __ATOMIC_ACQUIRE);
	u32 nr_held = ring->latest ? 1 : ring->nr_slots;

	if (head < ring->next)
		return true;
	/* A head that leads to no sample is damaged, and must not move the position. */
	if (env_load(*(const u64 *)(ring->slots + head % ring->nr_slots * ring->slot_size)) != head)
		return true;
	for (u64 left = MIN(head - ring->next, nr_held - 1) + 1; left; left--) {
		u64 generation = head - left + 1;
		const struct kmetric_sample *slot =
			(const void *)(ring->slots + generation % ring->nr_slots * ring->slot_size);
		u32 size = env_load(slot->size);

		if (conn_has_backlog(stream->conn))
			return false;
		ring->next = generation + 1;
		if (env_load(slot->generation) != generation || size > ring->slot_size || size % 8)
			continue;
		batch_add(batch, (struct frame){ size, FRAME_SAMPLE, 0, id, ring->serial }, slot);
		stream->pass_has_news = true;
	}
	return true;
}

static void stream_arm(struct stream *stream, u64 now)
{
	u64 period = stream->request.period_ns;
	u64 lag = *stream->lag_ns ? *stream->lag_ns % period : period / 2;

	timer_set(&stream->timer, MAX(stream->due + lag, now) - now);
}

static bool stream_send_region(struct stream *stream, struct batch *batch, u64 now)
{
	struct stream_region *source = stream_region(stream, RING_REGION(stream->pass_position));

	for (; source && RING_INDEX(stream->pass_position) < source->nr_rings;
	     stream->pass_position++) {
		u32 index = RING_INDEX(stream->pass_position);
		const struct kmetric_mark *mark = region_mark(source->region, index);
		struct stream_ring *ring = &source->rings[index];

		if (!ring->next || env_load(mark->stamp) != ring->stamp)
			continue;
		if (!clock_is_due(ring->due, ring->period_ns, now)) {
			/* These may be the last news, so that nothing else starts another pass. */
			if (!stream->request.heartbeat && env_load(mark->head) >= ring->next &&
			    !timer_is_set(&stream->timer))
				stream_arm(stream, now);
			continue;
		}
		if (!stream_send_samples(stream, batch, stream->pass_position, ring, mark))
			return false;
		ring->due = clock_next_tick(now, ring->period_ns, 0);
	}
	return true;
}

static void stream_start_pass(struct stream *stream)
{
	stream->pass_asked = false;
	stream->in_pass = true;
	stream->pass_position = 0;
	stream->pass_has_news = stream->request.heartbeat || stream->pass_serial != stream->serial;
	stream->pass_serial = stream->serial;
	for (u32 number = 0; number < NR_REGIONS; number++)
		stream_send_directory(stream, number);
}

static void stream_continue_pass(struct stream *stream)
{
	struct wire_round round = { clock_wall() };
	struct batch batch;

	batch.conn = stream->conn;
	batch.count = 0;
	batch.size = 0;
	while (RING_REGION(stream->pass_position) < NR_REGIONS &&
	       stream_send_region(stream, &batch, round.wall_ns))
		stream->pass_position = RING_ID(RING_REGION(stream->pass_position) + 1, 0);
	stream->in_pass = RING_REGION(stream->pass_position) < NR_REGIONS;
	if (!stream->in_pass && stream->pass_has_news)
		batch_add(&batch,
			  (struct frame){ sizeof(round), FRAME_ROUND, 0, 0, stream->pass_serial },
			  &round);
	batch_flush(&batch);
}

void stream_serve(struct stream *stream)
{
	while (!conn_has_backlog(stream->conn)) {
		if (stream->schema_asked)
			stream_send_schema(stream);
		else if (stream->in_pass)
			stream_continue_pass(stream);
		else if (stream->pass_asked)
			stream_start_pass(stream);
		else
			break;
	}
}

static void stream_tick(struct stream *stream, u64 now)
{
	stream->due = clock_next_tick(now, stream->request.period_ns, 0);
	stream->pass_asked = true;
	if (stream->request.heartbeat)
		stream_arm(stream, now);
}

static void stream_on_timer(void *context)
{
	struct stream *stream = context;
	u64 now = clock_wall();

	/* The loop's clock is coarse, and is not the wall's. */
	if (!clock_is_due(stream->due, stream->request.period_ns, now)) {
		stream_arm(stream, now);
		return;
	}
	stream_tick(stream, now);
	stream_serve(stream);
}

void stream_notify(struct stream *stream, u64 wall_ns)
{
	if (!stream->request.period_ns)
		return;
	if (clock_is_due(stream->due, stream->request.period_ns, wall_ns)) {
		stream_tick(stream, wall_ns);
		stream_serve(stream);
	} else if (!timer_is_set(&stream->timer) && stream->regions[REGION_PRIVATE].region &&
		   region_nr_rings(stream->regions[REGION_PRIVATE].region)) {
		stream_arm(stream, wall_ns);
	}
}

static void stream_make_all_due(struct stream *stream)
{
	for (u32 number = 0; number < NR_REGIONS; number++)
		for (u32 i = 0; i < stream->regions[number].nr_rings; i++)
			stream->regions[number].rings[i].due = 0;
	stream->pass_asked = true;
}

void stream_flush(struct stream *stream)
{
	stream_make_all_due(stream);
	/* A pass stops at whatever is queued, such as a changed ring, and no loop may follow. */
	do {
		stream_serve(stream);
		conn_flush(stream->conn);
	} while ((stream->pass_asked || stream->in_pass) && !conn_has_backlog(stream->conn));
}

static void stream_on_want(struct stream *stream, const struct frame *frame,
			   const struct wire_want *want)
{
	struct stream_ring *ring = stream_ring(stream, frame->ring);

	if (!ring || ring->incarnation != want->incarnation ||
	    ring->first_generation != want->first_generation)
		return;
	ring->next = want->from ? MAX(want->from, ring->first_generation) : 0;
	ring->due = 0;
	ring->period_ns = clamp_period(want->period_ns);
	ring->serial = frame->serial;
	ring->latest = want->latest;
}

int stream_on_frame(struct stream *stream, const struct frame *frame, struct error *error)
{
	const struct wire_stream *request = frame_payload(frame, struct wire_stream);
	const struct wire_want *want = frame_payload(frame, struct wire_want);

	switch (frame->type) {
	case FRAME_STREAM:
		if (!request)
			break;
		stream->request = *request;
		stream->request.period_ns = clamp_period(request->period_ns);
		stream->serial = frame->serial;
		stream_make_all_due(stream);
		stream_tick(stream, clock_wall());
		return 0;
	case FRAME_WANT:
		if (!want)
			break;
		stream_on_want(stream, frame, want);
		stream->serial = frame->serial;
		stream->pass_asked = true;
		return 0;
	case FRAME_SCHEMA_ASK:
		stream->schema_rings[RING_REGION(frame->ring) % NR_REGIONS] = frame->ring;
		stream->schema_asked |= 1U << RING_REGION(frame->ring) % NR_REGIONS;
		return 0;
	default:
		return 0;
	}
	return error_set(error, -EPROTO, "a frame of type %u is too short", frame->type);
}

void stream_init(struct stream *stream, struct event_base *base, struct conn *conn,
		 const u64 *lag_ns)
{
	*stream = (struct stream){ .conn = conn, .lag_ns = lag_ns };
	timer_init(&stream->timer, base, stream_on_timer, stream);
}

void stream_destroy(struct stream *stream)
{
	timer_stop(&stream->timer);
	for (u32 number = 0; number < NR_REGIONS; number++)
		free(stream->regions[number].rings);
}
