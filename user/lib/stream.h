/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The exporter's side of one puller's standing request: what it has been sent, and what is due. */
#ifndef KMETRIC_LIB_STREAM_H
#define KMETRIC_LIB_STREAM_H

#include "lib/conn.h"
#include "lib/region.h"
#include "lib/timer.h"

struct stream_ring;

struct stream_region {
	const struct region *region; /* NULL if this puller may not read it */
	struct stream_ring *rings;   /* by directory index */
	u32 nr_rings;
	u32 capacity;
	u64 generation; /* of the directory, as sent */
};

struct stream {
	struct conn *conn;
	const u64 *lag_ns;
	struct stream_region regions[NR_REGIONS];
	struct wire_stream request;
	struct timer timer;
	u64 due;		      /* wall time of the next regular pass */
	u32 serial;		      /* of the newest request */
	u32 schema_rings[NR_REGIONS]; /* a puller asks for one schema at a time in each region */
	u32 schema_asked;	      /* a bit for each */
	bool pass_asked;

	/* A pass stops while the socket is full, and goes on from here. */
	bool in_pass;
	bool pass_has_news;
	u32 pass_serial;
	u32 pass_position; /* a RING_ID() */
};

/* The caller then fills regions[].region. */
void stream_init(struct stream *stream, struct event_base *base, struct conn *conn,
		 const u64 *lag_ns);
void stream_destroy(struct stream *stream);

/* Takes STREAM, WANT and SCHEMA_ASK, and skips other frames. */
int stream_on_frame(struct stream *stream, const struct frame *frame, struct error *error);
/* Sends what is owed, as far as the socket takes it. */
void stream_serve(struct stream *stream);
/* There are new samples: serves the puller if its period has come. */
void stream_notify(struct stream *stream, u64 wall_ns);
/* Serves it now, whatever its period. */
void stream_flush(struct stream *stream);

#endif
