// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Two exporters' frames, into conn.c and link.c and on into an aggregator's sets and its mirror,
 * which must stay fit to read. The first byte chooses the aggregator's settings.
 */
#include "aggregator/producer.h"
#include "aggregator/set.h"
#include "specimen.h"
#include "wire.h"

#define MIRROR_BYTES (256 << 10)
#define NR_TRACKED   8 /* rings of a region whose frames are repaired */

#define KEEPS_SPAN  1
#define LATEST_ONLY 2

enum action {
	SEND,
	RECONNECT,
	UPKEEP,
	FORGET,
	RETIME,
	STATUS
};

struct peer {
	struct wire wire;
	struct conn *conn; /* until the aggregator takes it */
	struct kmetric_ring_desc descs[NR_REGIONS * NR_TRACKED];
	u32 serials[NR_REGIONS * NR_TRACKED];
	u32 serial;
};

static struct aggregator aggregator;

static void seed_round(struct buffer *seed, u8 flags)
{
	seed_frame(seed, flags, (struct frame){ .size = 8, .type = FRAME_ROUND }, &(u64){ 0 });
}

static void seed_region(struct buffer *seed, u8 flags, const struct region *region, u32 which)
{
	struct ring_view views[4];
	u32 count = region_nr_rings(region);

	for (u32 i = 0; i < count; i++) {
		require(!region_view(region, i, &views[i]));
		seed_frame(seed, flags,
			   (struct frame){ sizeof(struct wire_ring), FRAME_RING, 0,
					   RING_ID(which, i), 0 },
			   &(struct wire_ring){ ring_view_head(&views[i]), views[i].desc });
	}
	seed_round(seed, flags);
	for (u32 i = 0; i < count; i++)
		seed_frame(seed, flags,
			   (struct frame){ views[i].desc.nr_metrics *
						   sizeof(struct kmetric_metric_desc),
					   FRAME_SCHEMA, 0, RING_ID(which, i), 0 },
			   region->base + views[i].desc.schema_offset);
	for (u32 i = 0; i < count; i++) {
		for (u64 generation = 1; generation <= ring_view_head(&views[i]); generation++) {
			const struct kmetric_sample *sample = ring_view_slot(&views[i], generation);

			if (sample)
				seed_frame(seed, flags,
					   (struct frame){ sample->size, FRAME_SAMPLE, 0,
							   RING_ID(which, i), 0 },
					   sample);
		}
	}
	seed_round(seed, flags | STEP_SPLIT);
}

void fuzz_seeds(void)
{
	for (u8 mode = 0; mode < 8; mode++) {
		u8 second = mode & 4 ? STEP_OTHER : 0;
		struct buffer seed = { 0 };
		struct specimen specimen;

		specimen_init(&specimen);
		buffer_add(&seed, &mode, 1);
		seed_hello(&seed, 0, ROLE_EXPORTER, false);
		seed_hello(&seed, STEP_OTHER, ROLE_EXPORTER, false);
		seed_region(&seed, 0, &specimen.region, mode == 3);
		specimen_grow(&specimen, 3);
		for (u32 i = 0; i < 2 * mode + 2U; i++)
			specimen_publish(&specimen, i % SPECIMEN_SETS);
		seed_region(&seed, second, &specimen.region, REGION_PUBLIC);
		seed_frame(&seed, second, (struct frame){ .type = FRAME_RING, .ring = 1 }, NULL);
		seed_round(&seed, second);
		for (u8 action = STATUS; action > SEND; action--)
			seed_action(&seed, action);
		fuzz_seed(seed.data, seed.size);
		buffer_free(&seed);
		specimen_destroy(&specimen);
	}
}

static u32 slot_of(u32 ring)
{
	return RING_REGION(ring) % NR_REGIONS * NR_TRACKED + ring % NR_TRACKED;
}

/* Gives the descriptor the id of the next schema that the input has for its ring. */
static void repair_ring(struct frame *frame, struct input rest)
{
	struct kmetric_ring_desc *desc = &((struct wire_ring *)(frame + 1))->desc;
	bool found = false;

	repair_desc(desc, NULL);
	for (u32 i = 0; i < MAX_STEPS && rest.size && !found; i++) {
		struct frame *schema = step_frame(step_take(&rest));

		found = schema->type == FRAME_SCHEMA &&
			slot_of(schema->ring) == slot_of(frame->ring) &&
			schema->size == desc->nr_metrics * sizeof(struct kmetric_metric_desc);
		if (found)
			repair_desc(desc, (void *)(schema + 1));
		free(schema);
	}
}

static void peer_send(struct peer *peer, struct step step, struct input rest)
{
	struct frame *frame = step_frame(step);
	u32 slot = slot_of(frame->ring);

	frame->ring = RING_ID(slot / NR_TRACKED, slot % NR_TRACKED);
	if (frame->type == FRAME_RING && frame_payload(frame, struct wire_ring)) {
		repair_ring(frame, rest);
		peer->descs[slot] = ((struct wire_ring *)(frame + 1))->desc;
	} else if (frame->type == FRAME_SAMPLE && frame_payload(frame, struct kmetric_sample)) {
		frame->serial += peer->serials[slot];
		repair_sample((void *)(frame + 1), frame->size, &peer->descs[slot]);
	} else if (frame->type == FRAME_ROUND) {
		frame->serial += peer->serial;
	}
	wire_send(&peer->wire, step, frame);
	free(frame);
}

static void peer_listen(struct peer *peer)
{
	for (const struct frame *frame; (frame = wire_receive(&peer->wire));) {
		require(frame->size <= FRAME_MAX_REQUEST);
		if (frame->type == FRAME_WANT)
			peer->serials[slot_of(frame->ring)] = frame->serial;
		peer->serial = MAX(peer->serial, frame->serial);
	}
}

/* A socketpair has no address, and producers are told apart by theirs. */
static void on_ready(void *context, struct conn *conn)
{
	struct peer *peer = context;

	((union net_address *)conn_peer(conn))->v4 =
		(struct sockaddr_in){ .sin_family = AF_INET, .sin_port = peer->wire.fd };
	peer->conn = NULL;
	producer_accept(&aggregator, conn);
}

static void on_closed(void *context, const char *reason)
{
	struct peer *peer = context;

	(void)reason;
	conn_free(peer->conn);
	peer->conn = NULL;
}

static void peer_open(struct peer *peer)
{
	static const struct conn_ops ops = { .ready = on_ready, .closed = on_closed };

	*peer = (struct peer){ 0 };
	peer->conn = conn_new(&aggregator.conn_config, wire_open(&peer->wire, aggregator.base),
			      false, &ops, peer);
}

static void peer_close(struct peer *peer)
{
	on_closed(peer, "");
	wire_close(&peer->wire);
}

static void act(struct peer *peer, struct step step, struct input rest)
{
	switch (step.flags & STEP_ACTION) {
	case SEND:
		peer_send(peer, step, rest);
		break;
	case RECONNECT:
		peer_close(peer);
		peer_open(peer);
		break;
	case UPKEEP:
		producers_upkeep(&aggregator);
		sets_expire(&aggregator, false);
		layout_expire(&aggregator.mirror.public.layout, LAYOUT_NEVER - 1);
		puller_trim(aggregator.puller);
		break;
	case FORGET:
		sets_expire(&aggregator, true);
		break;
	case RETIME:
		aggregator_retime(&aggregator, (1 + step.bytes.size) * NSEC_PER_SEC);
		break;
	case STATUS:
		json_decref(xcheck(aggregator_status(&aggregator)));
		break;
	}
}

static void check_mirror(const struct region *region, bool is_public)
{
	for (u32 i = 0; i < region_nr_rings(region); i++) {
		const struct kmetric_sample *sample;
		struct ring_view view;
		struct schema *schema;
		int err = region_view(region, i, &view);

		if (err == -ENOENT)
			continue;
		require(!err && !region_schema(region, &view, &schema));
		schema_put(schema);
		require(!is_public || !(view.desc.flags & KMETRIC_RING_PRIVATE));
		sample = ring_view_slot(&view, ring_view_head(&view));
		require(!sample || sample_is_intact(sample, view.desc.slot_size, &view.desc));
	}
}

static void aggregator_open(u8 mode)
{
	char *argv[] = { "aggregator", "--transport=tcp", "--accept=1", "--key=unused",
			 "--latest" };
	char *path = xasprintf("%s/mirror", fuzz_folder());
	struct settings *settings = &aggregator.settings;
	struct event_base *base = aggregator.base ?: xcheck(event_base_new());
	struct error error;

	/* The settings only keep it from dialling a default producer. It opens no endpoint. */
	aggregator = (struct aggregator){
		.base = base,
		.conn_config = { base, NULL, ROLE_PULLER },
		.puller = puller_new(base),
	};
	require(!options_load(&aggregator_program, ARRAY_SIZE(argv) - !(mode & LATEST_ONLY), argv,
			      settings, &settings->options, &error));
	require(!settings_complete(settings, &error));
	require(!settings->top_group.hosts.count && !settings->nr_sinks);
	sets_init(&aggregator);
	require(!mirror_open(&aggregator.mirror, path, MIRROR_BYTES, mode & KEEPS_SPAN, &error));
	group_configure(&aggregator, &settings->top_group);
	free(path);
}

static void aggregator_close(void)
{
	while (aggregator.producers)
		producer_free(aggregator.producers);
	group_free(LIST_FIRST(&aggregator.groups));
	sets_expire(&aggregator, true);
	require(!aggregator.nr_sets && !aggregator.families);
	timer_stop(&aggregator.stall_timer);
	mirror_close(&aggregator.mirror);
	puller_free(aggregator.puller);
	settings_free(&aggregator.settings);
}

void fuzz_one(struct input input)
{
	struct peer peers[2];

	aggregator_open(input_byte(&input));
	peer_open(&peers[0]);
	peer_open(&peers[1]);
	for (u32 i = 0; i < MAX_STEPS && input.size; i++) {
		struct step step = step_take(&input);

		act(&peers[!!(step.flags & STEP_OTHER)], step, input);
		if (step.flags & STEP_HURRY)
			continue;
		wire_turn(aggregator.base);
		peer_listen(&peers[0]);
		peer_listen(&peers[1]);
	}
	check_mirror(&aggregator.mirror.public.region, true);
	check_mirror(&aggregator.mirror.private.region, false);
	peer_close(&peers[0]);
	peer_close(&peers[1]);
	aggregator_close();
}
