/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Serves regions to aggregators and other pullers, over TCP and RDMA. It only ever reads them. */
#ifndef KMETRIC_LIB_EXPORTER_H
#define KMETRIC_LIB_EXPORTER_H

#include "lib/key.h"
#include "lib/region.h"

#define COLLECTOR_PORT	10411
#define AGGREGATOR_PORT 10412
#define ACCEPT_PORT	10413 /* where an aggregator accepts producers that dial in */

#define EXPORTER_MAX_PULLERS 512

struct event_base;
struct exporter;

struct exporter_config {
	/* Mapped writable and shared, or it cannot be registered for RDMA. */
	const struct region *region;
	/* Optional: the sets that only key holders and this user may read. Sent over TCP only. */
	const struct region *private_region;
	/* The region's owner is the module, so that all of it is in memory, and it changes unseen. */
	bool whole;
	/* NULL allows only loopback. */
	const struct key *key;
	/* Offer RDMA to pullers that ask for it. */
	bool rdma;
	/*
	 * How long after a multiple of its period a TCP puller is served, unless
	 * exporter_notify() comes first. 0 means half of the period.
	 */
	u64 lag_ns;
};

/* The regions and the key must outlive the exporter. */
struct exporter *exporter_new(struct event_base *base, const struct exporter_config *config);
/* Sends TCP pullers what they still lack, without waiting, and closes all. */
void exporter_free(struct exporter *exporter);

/* @address is HOST:PORT, HOST, :PORT (every interface) or PORT (loopback). Port 0 picks one. */
int exporter_listen(struct exporter *exporter, const char *address, u16 default_port,
		    struct error *error);
/* Where it listens, as HOST:PORT. */
const char *exporter_address(const struct exporter *exporter);

/* Keeps a connection open to an aggregator that accepts producers, and serves it. Needs a key. */
int exporter_dial(struct exporter *exporter, const char *address, struct error *error);

/*
 * Call this after publishing a tick's samples, or changing a directory. Pullers that are due
 * are served at once, in the same wake-up.
 */
void exporter_notify(struct exporter *exporter);
void exporter_set_lag(struct exporter *exporter, u64 lag_ns);

/* Whether samples wait for TLS, which sends only a little in each turn of the loop. */
bool exporter_is_encrypting(const struct exporter *exporter);

struct exporter_stats {
	u32 nr_tcp;
	u32 nr_rdma;
};

struct exporter_stats exporter_stats(const struct exporter *exporter);

#endif
