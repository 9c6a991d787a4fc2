/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A collector or an aggregator that we pull: its connection, whoever dialled, and its figures. */
#ifndef KMETRIC_AGGREGATOR_PRODUCER_H
#define KMETRIC_AGGREGATOR_PRODUCER_H

#include <uthash.h>

#include "aggregator/group.h"

enum producer_origin {
	FROM_CONFIG,
	FROM_CONTROL,
	FROM_DIAL_IN
};

struct producer {
	u64 nr_samples;
	u64 newest_tick_ns;
	u64 last_sample_ns; /* monotonic, and coarse */
	u64 nr_gaps;
	u64 nr_lost;
	struct link *link;
	struct group *group;
	struct aggregator *aggregator;
	LIST_HEAD(, feed) feeds;
	SLIST_HEAD(, feed) changed;

	char *name; /* the address; for one that dialled in, NODE@HOST once that is known */
	enum producer_origin origin;
	bool is_configured;	  /* scratch, for a reload */
	bool is_named;		  /* by its node */
	bool owes_answer;	  /* to producers_poll() */
	bool avoid_rdma;	  /* for the next connection */
	enum transport asked;	  /* of the current link */
	enum transport transport; /* in use; TRANSPORT_AUTO unless it is connected */
	struct dialer *dialer;
	char *reason;	   /* why it is down; NULL until the first attempt has ended */
	u64 since_ns;	   /* monotonic: when it came up, went down or began to be pulled */
	u64 rdma_retry_ns; /* how long to stay on TCP; 0 for good */
	u64 nr_torn;	   /* on earlier links */
	UT_hash_handle hh;
};

struct producer *producer_find(const struct aggregator *aggregator, const char *name);
/* Starts dialling, or moves an existing producer to the group. */
struct producer *producer_add(struct group *group, const char *address,
			      enum producer_origin origin);
void producer_free(struct producer *producer);
void producer_restart_feeds(struct producer *producer);

/* A listener_fn, for producers that dial in. */
void producer_accept(void *aggregator, struct conn *conn);
/* Forgets producers that dialled in once and have long been gone, and sums up in the log. */
void producers_upkeep(struct aggregator *aggregator);

/* Asks the producers for all that they have now, and says whether each has answered. */
void producers_poll(struct aggregator *aggregator);
bool producers_have_answered(const struct aggregator *aggregator);

const char *transport_name(enum transport transport);

static inline bool producer_is_pulled(const struct producer *producer)
{
	return producer->group->is_pulled;
}

static inline void producer_count_sample(struct producer *producer,
					 const struct kmetric_sample *sample, u64 nr_lost)
{
	producer->nr_samples++;
	producer->last_sample_ns = producer->aggregator->upkeep_ns;
	producer->newest_tick_ns = MAX(producer->newest_tick_ns, sample->tick_ns);
	producer->nr_gaps += !!nr_lost;
	producer->nr_lost += nr_lost;
}

#endif
