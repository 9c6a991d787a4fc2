/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A store's own thread, and the bounded queue that feeds it. These calls are for the main thread. */
#ifndef KMETRIC_AGGREGATOR_SPOOL_H
#define KMETRIC_AGGREGATOR_SPOOL_H

#include "store/store.h"

struct event_base;
struct spool;

struct spool_stats {
	u64 nr_stored;
	u64 nr_gaps;
	u64 queued_bytes;
	bool failing;
	struct error error; /* if failing */
};

/* Takes the store. @drained is called from the event loop after each commit. */
int spool_new(struct event_base *base, struct store *store, const char *name, u64 limit,
	      void (*drained)(void *context), void *context, struct spool **out,
	      struct error *error);
/* Writes what is queued, unless the store fails, and closes it. */
void spool_free(struct spool *spool);

/*
 * Queues a copy of the sample, after @gap if there is one. It stays queued until it is committed.
 * Returns false if the queue is full.
 */
bool spool_put(struct spool *spool, struct series *series, const struct schema *schema,
	       const struct kmetric_sample *sample, const struct store_gap *gap);
/* Frees the series and drops the reference, once what is queued is written. Either may be NULL. */
void spool_release(struct spool *spool, struct series *series, struct schema *schema);

u64 spool_queued(const struct spool *spool);
void spool_stats(struct spool *spool, struct spool_stats *stats);
/* Gives back the memory that has not been needed since the last call. */
void spool_trim(struct spool *spool);

#endif
