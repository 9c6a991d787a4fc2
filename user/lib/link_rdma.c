// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Follows a region with one-sided READs, unseen by its exporter. A round reads the header and the
 * marks, then any descriptors and schemas that are new, then the samples that are wanted.
 */
#include <assert.h>

#include "lib/link_private.h"
#include "lib/rdma/pull.h"
#include "lib/xalloc.h"

/* A round starts this long after the tick, or half a period if that is less. */
#define LAG_NS (20 * NSEC_PER_MSEC)
/* A batch is two rounds' worth of bytes, within these limits, but never less than one item. */
#define MIN_BATCH    (32 << 10)
#define MAX_BATCH    (1 << 20)
#define HUB_RETRY_NS (10 * NSEC_PER_SEC)

enum phase {
	CONNECTING,
	IDLE,
	MARKS,
	DESCS,
	SCHEMA,
	SAMPLES
};

/* Consecutive descriptors, or consecutive slots of one ring. */
struct item {
	u32 index;
	u32 count;
	u32 serial;
	u64 generation;
};

struct link_rdma {
	struct link *link;
	struct rdma_pull *pull;
	struct timer timer;
	enum phase phase;
	bool kicked;
	bool schema_asked;
	u32 schema_ring;
	u64 round_time; /* wall */
	u64 previous_round_time;
	const struct link_ring *fresh; /* one whose head has moved between the two */
	u32 batch_limit;

	struct kmetric_region_header header;
	struct kmetric_mark *marks;
	u32 nr_marks;
	u32 capacity;

	u32 position; /* the first index that this phase may not have finished with */
	u32 nr_items;
	struct item items[PULL_DEPTH];
};

static struct link_ring *rdma_ring(const struct link_rdma *rdma, u32 index)
{
	return link_find_ring(rdma->link, RING_ID(REGION_PUBLIC, index));
}

/* How many things of this size the batch has room for. */
static u32 rdma_room(const struct link_rdma *rdma, u32 size)
{
	u32 used = rdma_pull_batch_size(rdma->pull);

	return MAX(used < rdma->batch_limit ? (rdma->batch_limit - used) / size : 0, !used);
}

static int rdma_add_item(struct link_rdma *rdma, struct item item, u64 offset, u32 size)
{
	int err = item.count ? rdma_pull_add(rdma->pull, offset, item.count * size) : -ENOBUFS;

	if (!err)
		rdma->items[rdma->nr_items++] = item;
	return err;
}

static bool rdma_entry_is_new(const struct link_rdma *rdma, u32 index)
{
	const struct link_ring *ring = rdma_ring(rdma, index);
	u64 stamp = index < rdma->nr_marks ? rdma->marks[index].stamp : 0;

	/* A newer change waits, lest it overtake one that this round has missed. */
	return stamp && stamp <= rdma->header.generation && (!ring || ring->desc.stamp != stamp);
}

static void rdma_plan_descs(struct link_rdma *rdma)
{
	const u32 size = sizeof(struct kmetric_ring_desc);

	while (rdma->position < rdma->nr_marks) {
		struct item item = { .index = rdma->position };
		u32 room = rdma_room(rdma, size);

		if (!rdma_entry_is_new(rdma, item.index)) {
			rdma->position++;
			continue;
		}
		while (item.count < room && rdma_entry_is_new(rdma, item.index + item.count))
			item.count++;
		if (rdma_add_item(rdma, item, rdma->header.descs_offset + (u64)item.index * size,
				  size))
			return;
		rdma->position += item.count;
	}
}

static void rdma_take_descs(struct link_rdma *rdma, const struct kmetric_ring_desc *desc)
{
	for (const struct item *item = rdma->items; item < rdma->items + rdma->nr_items; item++) {
		for (u32 i = item->index; i < item->index + item->count; i++, desc++) {
			if (desc->stamp == rdma->marks[i].stamp &&
			    desc_is_intact(desc, rdma->header.size))
				link_directory_set(rdma->link, RING_ID(REGION_PUBLIC, i), desc,
						   rdma->marks[i].head);
		}
	}
}

/* Returns false if the batch is full. */
static bool rdma_plan_ring(struct link_rdma *rdma, struct link_ring *ring, u32 index)
{
	const struct kmetric_ring_desc *desc = &ring->desc;
	u64 head = rdma->marks[index].head;
	u64 from = MAX(ring->next, ring->latest ? head : desc_oldest(desc, head));

	if (ring->scanned >= head || from > head) {
		ring->due = clock_next_tick(rdma->round_time, ring->period_ns, 0);
		return true;
	}
	from = MAX(from, ring->scanned + 1);
	for (u64 left = head - from + 1; left;) {
		u32 slot = from % desc->nr_slots;
		struct item item = { index, MIN(left, desc->nr_slots - slot), ring->serial, from };
		int err;

		item.count = MIN(item.count, rdma_room(rdma, desc->slot_size));
		err = rdma_add_item(rdma, item, desc->slots_offset + (u64)slot * desc->slot_size,
				    desc->slot_size);
		if (err)
			return err == -EAGAIN;
		from += item.count;
		left -= item.count;
	}
	return true;
}

static void rdma_plan_samples(struct link_rdma *rdma)
{
	for (u32 i = rdma->position; i < rdma->nr_marks; i++) {
		struct link_ring *ring = rdma_ring(rdma, i);

		if (ring && ring->next && ring->desc.stamp == rdma->marks[i].stamp &&
		    clock_is_due(ring->due, ring->period_ns, rdma->round_time) &&
		    !rdma_plan_ring(rdma, ring, i))
			break;
	}
	if (rdma->nr_items)
		rdma->position = rdma->items[0].index;
}

/* The sample was published between two of our looks, so its time bounds the clocks' skew. */
static void rdma_bound_skew(struct link_rdma *rdma, const struct kmetric_sample *sample)
{
	u64 published = sample->wall_ns + sample->duration_ns;
	s64 *skew = &rdma->link->state.skew_ns;

	*skew = MIN(*skew, (s64)(published - rdma->previous_round_time));
	*skew = MAX(*skew, (s64)(published - clock_wall()));
}

/* Returns false if the slot is to be read again. */
static bool rdma_take_slot(struct link_rdma *rdma, struct link_ring *ring, u64 generation,
			   const struct kmetric_sample *slot)
{
	bool intact = sample_is_intact(slot, ring->desc.slot_size, &ring->desc);

	if (!intact && (slot->generation || !(ring->desc.flags & KMETRIC_RING_THINNED))) {
		rdma->link->state.nr_torn += slot->generation == generation;
		if (ring->nr_tries < LINK_MAX_TRIES) {
			ring->nr_tries++;
			return false;
		}
	}
	/* Only a sample moves ring->next, so that a damaged head cannot. */
	ring->scanned = generation;
	if (!intact || slot->generation != generation)
		return true;
	if (ring == rdma->fresh && generation == ring->head)
		rdma_bound_skew(rdma, slot);
	link_deliver(rdma->link, ring, slot);
	return true;
}

static void rdma_take_samples(struct link_rdma *rdma, const char *data)
{
	const struct link_ring *torn = NULL;

	for (const struct item *item = rdma->items; item < rdma->items + rdma->nr_items; item++) {
		struct link_ring *ring = rdma_ring(rdma, item->index);

		/* Only this file removes the public region's rings, and not in this phase. */
		assert(ring);
		for (u32 i = 0; i < item->count; i++, data += ring->desc.slot_size) {
			if (ring != torn && ring->serial == item->serial &&
			    !rdma_take_slot(rdma, ring, item->generation + i, (const void *)data))
				torn = ring;
		}
	}
}

static void rdma_plan_marks(struct link_rdma *rdma)
{
	rdma->phase = MARKS;
	rdma_pull_add(rdma->pull, 0, sizeof(rdma->header) + rdma->nr_marks * sizeof(*rdma->marks));
}

static int rdma_take_marks(struct link_rdma *rdma, const struct kmetric_region_header *header,
			   struct error *error)
{
	u64 round_size = 0;

	if (header_check(header) || header->nr_rings > header->max_rings)
		return error_set(error, -EBADMSG, "its region's header is damaged");
	rdma->header = *header;
	rdma->marks = xgrow(rdma->marks, &rdma->capacity, header->nr_rings, sizeof(*rdma->marks));
	if (header->nr_rings > rdma->nr_marks) {
		rdma->nr_marks = header->nr_rings;
		rdma_plan_marks(rdma);
		return 0;
	}
	memcpy(rdma->marks, header + 1, rdma->nr_marks * sizeof(*rdma->marks));
	rdma->link->state.nr_pulls++;
	link_rdma_proven(rdma->link);
	for (u32 i = 0; i < rdma->nr_marks; i++) {
		struct link_ring *ring = rdma_ring(rdma, i);

		if (ring && !rdma->marks[i].stamp) {
			link_directory_set(rdma->link, ring->id, NULL, 0);
		} else if (ring && ring->desc.stamp == rdma->marks[i].stamp) {
			/* A mirror's samples bear other nodes' times. */
			if (rdma->marks[i].head > ring->head &&
			    !(header->flags & KMETRIC_REGION_MIRROR))
				rdma->fresh = ring;
			ring->head = rdma->marks[i].head;
			ring->scanned = 0;
			round_size += ring->desc.slot_size;
		}
	}
	rdma->batch_limit = MIN(MAX(2 * round_size, MIN_BATCH), MAX_BATCH);
	rdma->phase = DESCS;
	rdma->position = 0;
	return 0;
}

static u32 rdma_schema_size(const struct link_rdma *rdma)
{
	return link_find_ring(rdma->link, rdma->schema_ring)->desc.nr_metrics *
	       sizeof(struct kmetric_metric_desc);
}

static void rdma_end_round(struct link_rdma *rdma)
{
	u64 period = MAX(rdma->link->period_ns, MIN_PERIOD_NS);
	u64 next = clock_next_tick(rdma->round_time, period, MIN(LAG_NS, period / 2));
	u64 now = clock_wall();

	rdma->phase = IDLE;
	timer_set(&rdma->timer, rdma->kicked || next < now ? 0 : MIN(next - now, period));
	link_report_if_answered(rdma->link);
}

/*
 * Plans the next batch, going on to later phases until one has something to read. What the
 * exporter has not registered yet ends the round; its keys will start another.
 */
static void rdma_plan(struct link_rdma *rdma)
{
	const struct link_ring *ring;

	rdma->nr_items = 0;
	if (rdma->phase == DESCS) {
		rdma_plan_descs(rdma);
		if (rdma->position < rdma->nr_marks || rdma->nr_items)
			return;
		link_directory_settle(rdma->link, REGION_PUBLIC);
		rdma->phase = SCHEMA;
	}
	while (rdma->phase == SCHEMA && rdma->schema_asked) {
		ring = link_find_ring(rdma->link, rdma->schema_ring);
		if (ring) {
			rdma_pull_add(rdma->pull, ring->desc.schema_offset, rdma_schema_size(rdma));
			return;
		}
		rdma->schema_asked = false;
		link_directory_on_schema(rdma->link, rdma->schema_ring, NULL, 0);
	}
	if (rdma->phase == SCHEMA) {
		rdma->phase = SAMPLES;
		rdma->position = 0;
		/* This phase serves all that was wanted before it. */
		rdma->kicked = false;
	}
	if (rdma->phase == SAMPLES)
		rdma_plan_samples(rdma);
}

static void rdma_on_failed(void *context, int code, const char *reason)
{
	struct link_rdma *rdma = context;

	link_rdma_failed(rdma->link, code, reason);
}

static void rdma_post(struct link_rdma *rdma)
{
	struct error error;
	int err;

	if (!rdma_pull_batch_size(rdma->pull)) {
		rdma->kicked &= rdma->phase == SAMPLES;
		rdma_end_round(rdma);
		return;
	}
	err = rdma_pull_post(rdma->pull, &error);
	if (err)
		rdma_on_failed(rdma, err, error.text);
}

static void rdma_on_done(void *context, const char *data)
{
	struct link_rdma *rdma = context;
	bool has_samples = rdma->phase == SAMPLES;
	struct error error;
	int err = 0;

	if (rdma->phase == MARKS) {
		err = rdma_take_marks(rdma, (const void *)data, &error);
	} else if (rdma->phase == DESCS) {
		rdma_take_descs(rdma, (const void *)data);
	} else if (rdma->phase == SCHEMA) {
		rdma->schema_asked = false;
		link_directory_on_schema(rdma->link, rdma->schema_ring, data,
					 rdma_schema_size(rdma));
	} else {
		rdma_take_samples(rdma, data);
	}
	if (err) {
		rdma_on_failed(rdma, err, error.text);
		return;
	}
	rdma->link->last_heard = clock_mono();
	rdma_plan(rdma);
	rdma->link->puller->expects_more |= has_samples && rdma->nr_items;
	rdma_post(rdma);
}

static void rdma_start_round(void *context)
{
	struct link_rdma *rdma = context;

	rdma->previous_round_time = rdma->round_time;
	rdma->round_time = clock_wall();
	rdma->fresh = NULL;
	rdma_plan_marks(rdma);
	rdma_post(rdma);
}

static const struct rdma_pull_ops pull_ops = {
	.connected = rdma_start_round,
	.done = rdma_on_done,
	.failed = rdma_on_failed,
};

void link_rdma_kick(struct link_rdma *rdma)
{
	rdma->kicked = true;
	if (rdma->phase == IDLE)
		timer_set(&rdma->timer, 0);
}

void link_rdma_poll(struct link_rdma *rdma)
{
	for (u32 i = 0; i < rdma->nr_marks; i++) {
		struct link_ring *ring = rdma_ring(rdma, i);

		if (ring)
			ring->due = 0;
	}
	link_rdma_kick(rdma);
}

bool link_rdma_is_idle(const struct link_rdma *rdma)
{
	return rdma->phase == IDLE && !rdma->kicked;
}

void link_rdma_ask_schema(struct link_rdma *rdma, u32 id)
{
	rdma->schema_asked = true;
	rdma->schema_ring = id;
}

int link_rdma_on_frame(struct link_rdma *rdma, const struct frame *frame, struct error *error)
{
	const struct wire_rdma_offer *offer = frame_payload(frame, struct wire_rdma_offer);
	const struct wire_extent *extents = (const void *)(frame + 1);

	switch (frame->type) {
	case FRAME_RDMA_REFUSAL:
		return error_set(error, -ECONNREFUSED, "at the producer, %.*s",
				 MIN((int)frame->size, 200), (const char *)(frame + 1));
	case FRAME_RDMA_OFFER:
		if (!offer)
			return error_set(error, -EPROTO, "it sent a short offer");
		return rdma_pull_connect(rdma->pull, rdma->link->conn, offer, error);
	case FRAME_EXTENTS:
		for (size_t i = 0; i < frame->size / sizeof(*extents); i++)
			if (rdma_pull_add_extent(rdma->pull, &extents[i]))
				return error_set(error, -E2BIG, "it sent too many keys");
		link_rdma_kick(rdma);
		return 0;
	default:
		return 0;
	}
}

int puller_open_hub(struct puller *puller, struct error *error)
{
	if (!puller->hub && clock_mono() >= puller->hub_retry &&
	    rdma_hub_new(puller->base, &puller->hub, &puller->why_no_hub))
		puller->hub_retry = clock_mono() + HUB_RETRY_NS;
	return puller->hub ? 0 : error_set(error, -ENODEV, "%s", puller->why_no_hub.text);
}

int link_rdma_new(struct link *link, struct error *error)
{
	struct link_rdma *rdma;
	int err;

	if (conn_has_tls(link->conn))
		return error_set(error, -EOPNOTSUPP, "it would not be encrypted");
	if (net_is_loopback(conn_peer(link->conn)))
		return error_set(error, -EOPNOTSUPP, "loopback has no RDMA");
	err = puller_open_hub(link->puller, error);
	if (err)
		return err;
	rdma = xzalloc(sizeof(*rdma));
	rdma->link = link;
	rdma->pull = rdma_pull_new(link->puller->hub, &pull_ops, rdma);
	timer_init(&rdma->timer, link->puller->base, rdma_start_round, rdma);
	link->rdma = rdma;
	conn_send(link->conn, (struct frame){ .type = FRAME_RDMA_ASK }, NULL);
	return 0;
}

void link_rdma_free(struct link_rdma *rdma)
{
	if (!rdma)
		return;
	timer_stop(&rdma->timer);
	rdma_pull_free(rdma->pull);
	free(rdma);
}
