/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The puller's side of a connection: follows an exporter's directory, and fetches the samples
 * that its owner wants, by RDMA or TCP. It passes on only what has proved intact.
 */
#ifndef KMETRIC_LIB_LINK_H
#define KMETRIC_LIB_LINK_H

#include <sys/queue.h>

#include "lib/conn.h"
#include "lib/region.h"

enum transport {
	TRANSPORT_AUTO,
	TRANSPORT_TCP,
	TRANSPORT_RDMA
};

struct link;
/* What a thread's links share: schemas, each fetched once, and RDMA devices. */
struct puller;

/* One of the exporter's rings. The owner reads these fields, and writes only "owner". */
struct link_ring {
	u64 next; /* the generation after the last one passed on; 0 while not wanted */
	u64 head; /* the exporter's, as last seen */
	struct schema *schema;
	void *owner;
	u32 serial;
	u32 id;
	bool latest;
	bool announced;
	bool jump_checked;
	u8 nr_tries;
	u8 queue; /* which of the directory's queues holds it, if any */
	struct kmetric_ring_desc desc;

	u64 interval_ns; /* as wanted */
	u64 period_ns;	 /* as asked for, which a short ring makes shorter */
	u64 due;	 /* RDMA: when to read it next */
	u64 scanned;	 /* RDMA: the last generation read in this round */
	TAILQ_ENTRY(link_ring) node;
};

/* Each may call link_want(). Only "down" may call link_free(), and it must. */
struct link_ops {
	/* Optional: the transport is settled. */
	void (*up)(void *context);
	/* A ring is new, or its flags or interval have changed. "synced" follows. */
	void (*ring)(void *context, struct link_ring *ring);
	/* The ring is about to be freed. Also called, for each, by link_free(). */
	void (*ring_gone)(void *context, struct link_ring *ring);
	/* Optional: the changes so far make a whole directory. */
	void (*synced)(void *context);
	/* In the order of generations. One that was passed over is not to be had here. */
	void (*sample)(void *context, struct link_ring *ring, const struct kmetric_sample *sample);
	/* Optional: all that was asked for has been answered. Also each heartbeat. */
	void (*answered)(void *context);
	void (*down)(void *context, const char *reason);
};

struct link_config {
	enum transport transport;
	u64 interval_ns;     /* how often to look at the directory, and to hear a heartbeat */
	u64 timeout_ns;	     /* for silence; 0 means three periods and five seconds */
	bool heartbeat_only; /* only watch that the exporter is alive, over TCP */
};

struct link_state {
	enum transport transport;  /* TRANSPORT_AUTO until it is settled */
	char *why_not_rdma;	   /* if "auto" took TCP */
	bool rdma_may_come;	   /* the cause can pass, as when a driver loads late */
	bool rdma_short_of_memory; /* the link went down for that, and TCP would do */
	s64 skew_ns; /* the exporter's clock less ours; under RDMA, only to within a period */
	u64 nr_pulls;
	u64 nr_torn; /* reads that failed their check and were tried again */
};

struct puller *puller_new(struct event_base *base);
/* Whether this machine has RDMA. While it has not, that is looked into again now and then. */
int puller_open_hub(struct puller *puller, struct error *error);
/* Whether, since the last call, a link has got part of a pass and waits for the rest. */
bool puller_expects_more(struct puller *puller);
/* Frees the schemas that nobody uses. */
void puller_trim(struct puller *puller);
void puller_free(struct puller *puller);

/* Takes over a connection that has finished its handshake. */
struct link *link_new(struct puller *puller, struct conn *conn, const struct link_config *config,
		      const struct link_ops *ops, void *context);
void link_free(struct link *link);
const struct link_state *link_state(const struct link *link);
/* For ops->sample: see conn_trail(). */
struct trail *link_trail(struct link *link);

/*
 * Asks for the ring's samples from generation @from on (0: none), every @interval_ns or three
 * times a span, whichever is more often. With @latest, only for the newest each time. Samples
 * under way for an earlier request are dropped.
 */
void link_want(struct link *link, struct link_ring *ring, u64 from, u64 interval_ns, bool latest);
/* Changes link_config.interval_ns, and asks for whatever is new now. */
void link_poll(struct link *link, u64 interval_ns);

#endif
