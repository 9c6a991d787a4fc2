// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A puller's frames, into conn.c and stream.c, while the regions change. The first byte says
 * whether the exporter has a key, which the input cannot prove to hold, and a private region.
 */
#include "lib/stream.h"
#include "specimen.h"
#include "wire.h"

#define HAS_KEY		 1
#define MAY_READ_PRIVATE 2
#define IS_DIALLER	 4

enum action {
	SEND,
	PUBLISH,
	OVERRUN,
	GROW,
	EXPIRE,
	GO_STALE,
	NOTIFY,
	FLUSH
};

struct session {
	u8 mode;
	struct wire wire;
	struct conn *conn;
	struct stream stream;
	bool is_streaming;
	struct specimen specimens[NR_REGIONS];
};

void fuzz_seeds(void)
{
	struct wire_stream request = { NSEC_PER_SEC, 3, true };

	for (u8 mode = 0; mode < 8; mode++) {
		struct buffer seed = { 0 };

		buffer_add(&seed, &mode, 1);
		seed_hello(&seed, 0, ROLE_PULLER, mode & HAS_KEY);
		seed_frame(&seed, 0, (struct frame){ 32, FRAME_PROOF, 0, 0, 0 }, (u8[32]){ 0 });
		seed_frame(&seed, 0, (struct frame){ sizeof(request), FRAME_STREAM, 0, 0, 1 },
			   &request);
		for (u32 i = 0; i < 2 * SPECIMEN_SETS; i++) {
			struct wire_want want = { 1 + i % 2, 1, 1, NSEC_PER_SEC, .latest = i == 2 };
			u32 ring = RING_ID(i / 2, i % 2);

			seed_frame(&seed, 0, (struct frame){ 0, FRAME_SCHEMA_ASK, 0, ring, 0 },
				   NULL);
			seed_frame(&seed, STEP_SPLIT,
				   (struct frame){ sizeof(want), FRAME_WANT, 0, ring, 2 + i },
				   &want);
		}
		for (int action = PUBLISH; action <= FLUSH; action++) {
			seed_action(&seed, action);
			seed_action(&seed, FLUSH);
		}
		fuzz_seed(seed.data, seed.size);
		buffer_free(&seed);
	}
}

static void on_ready(void *context, struct conn *conn)
{
	static const u64 lag_ns;
	struct session *session = context;

	require(!(session->mode & HAS_KEY));
	stream_init(&session->stream, session->wire.base, conn, &lag_ns);
	for (u32 i = 0; i < (session->mode & MAY_READ_PRIVATE ? NR_REGIONS : 1); i++)
		session->stream.regions[i].region = &session->specimens[i].region;
	session->is_streaming = true;
}

static int on_frame(void *context, const struct frame *frame, struct error *error)
{
	return stream_on_frame(&((struct session *)context)->stream, frame, error);
}

static void on_idle(void *context)
{
	struct session *session = context;

	if (session->is_streaming)
		stream_serve(&session->stream);
}

static void on_closed(void *context, const char *reason)
{
	struct session *session = context;

	(void)reason;
	if (session->is_streaming)
		stream_destroy(&session->stream);
	session->is_streaming = false;
	conn_free(session->conn);
	session->conn = NULL;
}

static void act(struct session *session, struct step step)
{
	struct specimen *specimen = &session->specimens[!!(step.flags & STEP_OTHER)];
	enum action action = step.flags & STEP_ACTION;

	if (action == SEND) {
		struct frame *frame = step_frame(step);

		wire_send(&session->wire, step, frame);
		free(frame);
	} else if (action == PUBLISH || action == OVERRUN) {
		for (u32 i = 0; i < (action == OVERRUN ? 7 : 1) * SPECIMEN_SETS; i++)
			specimen_publish(specimen, i % SPECIMEN_SETS);
	} else if (action == GROW) {
		specimen_grow(specimen, specimen->rings[1].max_rows + 1);
	} else if (action == EXPIRE) {
		layout_expire(&specimen->layout, LAYOUT_NEVER - 1);
	} else if (action == GO_STALE) {
		layout_set_stale(&specimen->layout, specimen->rings[0].index, !step.bytes.size);
	} else if (action == NOTIFY && session->is_streaming) {
		stream_notify(&session->stream, clock_wall());
	} else if (action == FLUSH && session->is_streaming) {
		stream_flush(&session->stream);
	}
}

static void check_replies(struct session *session)
{
	for (const struct frame *frame; (frame = wire_receive(&session->wire));) {
		bool tells = frame->size &&
			     (frame->type == FRAME_RING || frame->type == FRAME_SCHEMA ||
			      frame->type == FRAME_SAMPLE);

		if (session->mode & HAS_KEY)
			require(!tells);
		if (!(session->mode & MAY_READ_PRIVATE))
			require(!tells || RING_REGION(frame->ring) == REGION_PUBLIC);
		if (frame->type == FRAME_RING && frame->size)
			require(desc_is_intact(&((const struct wire_ring *)(frame + 1))->desc,
					       SPECIMEN_SIZE));
	}
}

void fuzz_one(struct input input)
{
	static const struct conn_ops ops = { on_ready, on_frame, on_idle, on_closed };
	static const struct key key = { { 1 } };
	static struct event_base *base;
	struct session session = { .mode = input_byte(&input) };
	struct conn_config config;

	base = base ?: xcheck(event_base_new());
	config = (struct conn_config){ base, session.mode & HAS_KEY ? &key : NULL, ROLE_EXPORTER };
	for (u32 i = 0; i < NR_REGIONS; i++)
		specimen_init(&session.specimens[i]);
	session.conn = conn_new(&config, wire_open(&session.wire, base), session.mode & IS_DIALLER,
				&ops, &session);
	for (u32 i = 0; i < MAX_STEPS && input.size && session.conn; i++) {
		struct step step = step_take(&input);

		act(&session, step);
		if (step.flags & STEP_HURRY)
			continue;
		wire_turn(base);
		check_replies(&session);
	}
	on_closed(&session, "");
	wire_close(&session.wire);
	for (u32 i = 0; i < NR_REGIONS; i++)
		specimen_destroy(&session.specimens[i]);
}
