/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What an exporter and a puller say over TCP. Either may have dialled.
 *
 * Everything is a frame: a struct frame, then "size" bytes, a multiple of 8. Little-endian.
 * Frames of unknown type are skipped and payloads may grow, so most additions need no new version.
 *
 *	both		HELLO
 *	dialler		PROOF			only with a key
 *	listener	PROOF			only after a good one
 *
 *	puller		RDMA_ASK		optional
 *	exporter	EXTENTS, RDMA_OFFER	or RDMA_REFUSAL
 *
 *	puller		STREAM			the standing request
 *	exporter	RING... ROUND
 *	puller		SCHEMA_ASK, WANT...
 *	exporter	SCHEMA, SAMPLE... ROUND	at once, and from then on once a period
 *
 * The puller can only read. With RDMA it reads the public region by itself, and asks only for the
 * private one to be streamed; the exporter is then silent while that has nothing new.
 */
#ifndef KMETRIC_LIB_PROTOCOL_H
#define KMETRIC_LIB_PROTOCOL_H

#include <uapi/kmetric_region.h>

#include "lib/util.h"

#define PROTOCOL_MAGIC 0x3150495254454d4bULL /* "KMETRIP1" */
/* 1: the first. */
#define PROTOCOL_VERSION 1

/* The largest payloads: before the handshake ends and towards an exporter; towards a puller. */
#define FRAME_MAX_REQUEST 512
#define FRAME_MAX_REPLY	  KMETRIC_MAX_SAMPLE_SIZE

#define MIN_PERIOD_NS 1000000ULL
#define MAX_PERIOD_NS (86400 * 1000000000ULL)

enum frame_type {
	FRAME_HELLO = 1,
	FRAME_PROOF,
	FRAME_REFUSAL, /* text; the sender then closes */
	FRAME_STREAM,
	FRAME_RING,
	FRAME_SCHEMA_ASK, /* no payload: the schema of frame.ring */
	FRAME_SCHEMA,	  /* its metric descriptors, or none if the ring has gone */
	FRAME_WANT,
	FRAME_SAMPLE, /* a struct kmetric_sample and its rows, under the serial of the WANT */
	FRAME_ROUND,
	FRAME_RDMA_ASK,
	FRAME_RDMA_OFFER,
	FRAME_RDMA_REFUSAL, /* text; TCP still works */
	FRAME_EXTENTS,	    /* an array of struct wire_extent, added to those sent before */
};

struct frame {
	u32 size;
	u16 type;
	u16 reserved;
	u32 ring;   /* RING_ID() */
	u32 serial; /* counts the puller's STREAM and WANT frames */
};

enum {
	REGION_PUBLIC,
	REGION_PRIVATE,
	NR_REGIONS
};

#define RING_ID(region, index) ((u32)(region) << 24 | (index))
#define RING_REGION(id)	       ((id) >> 24)
#define RING_INDEX(id)	       ((id) & 0xffffff)

enum role {
	ROLE_EXPORTER = 1,
	ROLE_PULLER
};

struct wire_hello {
	u64 magic;
	u32 version;
	u8 role;
	u8 has_key;
	u16 reserved;
	u8 nonce[32];
};

/* HMAC-SHA-512/256 of a byte (1 from the dialler, 0 from the listener) and both hellos. */
struct wire_proof {
	u8 mac[32];
};

/* May be sent again. Each one is answered at once with all that is new. */
struct wire_stream {
	u64 period_ns;
	u32 regions;   /* a bit for each */
	u32 heartbeat; /* send a ROUND each period, even with nothing new */
};

/* A directory entry is new or has changed. With no payload, it is free. */
struct wire_ring {
	u64 head;
	struct kmetric_ring_desc desc;
};

/* Replaces what was wanted of the ring. Ignored if the entry holds another ring by now. */
struct wire_want {
	u64 incarnation;
	u64 first_generation;
	u64 from; /* the first generation to send; 0 for none at all */
	u64 period_ns;
	u32 latest; /* each period, only the newest sample */
	u32 reserved;
};

/* Ends a pass: the directory sent so far is whole, and requests up to frame.serial are served. */
struct wire_round {
	u64 wall_ns;
};

#define RDMA_TOKEN_SIZE 16

/* Connect to this port, at the TCP connection's address, with the token as private data. Once. */
struct wire_rdma_offer {
	u8 token[RDMA_TOKEN_SIZE];
	u32 port;
	u32 reserved;
};

/* A registered range of the public region. It stays valid while the connection lasts. */
struct wire_extent {
	u64 offset;
	u64 size;
	u64 address;
	u32 rkey;
	u32 reserved;
};

/* The payload, if the frame is long enough for a @type. */
#define frame_payload(frame, type) \
	((frame)->size >= sizeof(type) ? (const type *)((frame) + 1) : NULL)

#endif
