/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How a sample travels:
 *
 *	producer (a link) -> feed -> set -> mirror -> exporter
 *	                                 -> track -> sink's spool -> store
 *
 * A set is one (node, name, incarnation). It has a feed from each producer that offers it, and a
 * track, with a cursor, for each store. Feeds ask for the oldest sample that the mirror or a track
 * lacks, and each of those drops what it has already. That one rule covers restarts, failover and
 * stores that fall behind.
 *
 * All of this belongs to the main thread. Only spool.c has others.
 */
#ifndef KMETRIC_AGGREGATOR_AGGREGATOR_H
#define KMETRIC_AGGREGATOR_AGGREGATOR_H

#include "aggregator/settings.h"
#include "lib/control.h"
#include "lib/link.h"
#include "lib/mirror.h"
#include "lib/paths.h"
#include "lib/timer.h"

struct aggregator {
	struct settings settings;
	int argc;
	char **argv;

	struct event_base *base;
	struct conn_config conn_config;
	struct key key;
	struct instance instance;
	struct control *control;
	struct resolver *resolver;
	struct puller *puller;
	struct listener *acceptor;
	struct mirror mirror;
	struct exporter *exporter; /* if it serves others */
	struct prometheus *prometheus;
	bool has_private_news;
	bool mirror_is_full;  /* it has refused a sample in this period of upkeep */
	bool mirror_was_full; /* or in the one before */

	LIST_HEAD(, group) groups;
	struct producer *producers; /* hashed by name */
	u32 nr_connected[TRANSPORT_RDMA + 1];
	bool connections_changed;
	bool has_fallen_back; /* some producer is on TCP, and waits to try RDMA again */
	u64 avoid_rdma_until; /* monotonic; for those that dial in, whom we cannot know in time */

	struct family *families;   /* hashed by node and name */
	TAILQ_HEAD(, set) orphans; /* sets with no feed, the oldest first */
	TAILQ_HEAD(, feed) stalled;
	struct timer stall_timer;
	u32 nr_sets;

	struct sink *sinks[MAX_STORES]; /* NULL where free */

	u64 bytes_this_turn; /* of samples, in this turn of the event loop */
	u64 upkeep_ns;	     /* monotonic: the last upkeep, a clock that costs a sample nothing */
	u64 started_ns;
};

/* apply.c: makes the producers, stores and choices those of the settings. */
int aggregator_apply(struct aggregator *aggregator, struct error *error);
/* Reads the configuration again. If it is refused, the old one stays. */
int aggregator_reload(struct aggregator *aggregator, struct error *error);
void aggregator_retime(struct aggregator *aggregator, u64 interval_ns);

/* commands.c */
extern const struct control_command aggregator_commands[];

/* status.c */
json_t *aggregator_status(struct aggregator *aggregator);

#endif
