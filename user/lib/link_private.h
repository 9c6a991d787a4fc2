/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What link.c shares with link_directory.c, and with link_rdma.c, which feeds both. */
#ifndef KMETRIC_LIB_LINK_PRIVATE_H
#define KMETRIC_LIB_LINK_PRIVATE_H

#include "lib/link.h"
#include "lib/timer.h"

/* How often a read that fails its check is repeated before the sample is given up. */
#define LINK_MAX_TRIES 3

struct puller {
	struct event_base *base;
	struct known_schema *schemas;
	struct rdma_hub *hub;
	struct error why_no_hub;
	u64 hub_retry; /* monotonic time before which we do not look for devices again */
	bool expects_more;
};

TAILQ_HEAD(link_ring_queue, link_ring);

enum {
	QUEUE_UNRESOLVED = 1,
	QUEUE_RESOLVED
};

/* Our copy of one region's directory. */
struct link_directory {
	struct link_ring **rings; /* by index; NULL where free */
	u32 capacity;
	bool changed; /* since it was last announced */
	bool asking;  /* for the schema of the first unresolved ring */
	/* Changed rings that may lack their schema, and those that do not. */
	struct link_ring_queue queues[QUEUE_RESOLVED + 1];
};

struct link {
	const struct link_ops *ops;
	void *context;
	u64 last_heard; /* monotonic */
	bool heard_since_round;
	u32 serial;
	u32 serial_answered;
	struct link_state state;
	struct link_directory directories[NR_REGIONS];
	struct link_rdma *rdma;
	struct puller *puller;
	struct conn *conn;
	struct link_config config;
	u64 period_ns; /* the shortest of the config's and the wanted rings' */
	struct timer watchdog;
};

static inline struct link_ring *link_find_ring(const struct link *link, u32 id)
{
	const struct link_directory *directory = &link->directories[RING_REGION(id) % NR_REGIONS];

	return RING_INDEX(id) < directory->capacity ? directory->rings[RING_INDEX(id)] : NULL;
}

/* link.c */
void link_deliver(struct link *link, struct link_ring *ring, const struct kmetric_sample *sample);
void link_ask_schema(struct link *link, u32 id);
void link_retime(struct link *link);
void link_report_if_answered(struct link *link);
void link_rdma_proven(struct link *link);
/* Frees link->rdma, and perhaps the link. */
void link_rdma_failed(struct link *link, int code, const char *reason);

/* link_directory.c */
void link_directory_init(struct link_directory *directory);
void link_directory_destroy(struct link *link, u32 region);
/* @desc is intact, or NULL for an entry that has become free. */
void link_directory_set(struct link *link, u32 id, const struct kmetric_ring_desc *desc, u64 head);
/* The entries set so far are a whole: fetches their schemas, then announces them. */
void link_directory_settle(struct link *link, u32 region);
/* Answers link_ask_schema(). */
void link_directory_on_schema(struct link *link, u32 id, const void *metrics, size_t size);

/* link_rdma.c */
int link_rdma_new(struct link *link, struct error *error);
int link_rdma_on_frame(struct link_rdma *rdma, const struct frame *frame, struct error *error);
void link_rdma_ask_schema(struct link_rdma *rdma, u32 id);
/* Starts a round soon. */
void link_rdma_kick(struct link_rdma *rdma);
/* The same, and makes every ring due. */
void link_rdma_poll(struct link_rdma *rdma);
/* Whether no round is under way, or has been asked for. */
bool link_rdma_is_idle(const struct link_rdma *rdma);
void link_rdma_free(struct link_rdma *rdma);

#endif
