/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A blocking client: keeps a private region filled with the latest samples of a daemon's sets. */
#ifndef KMETRIC_LIB_REMOTE_H
#define KMETRIC_LIB_REMOTE_H

#include "lib/key.h"
#include "lib/region.h"

struct remote;

struct remote_config {
	const char *address;   /* HOST or HOST:PORT */
	const struct key *key; /* or NULL */
	u64 timeout_ns;	       /* for silence from the daemon */
	/* Optional: which sets to fetch. */
	bool (*wants)(const struct kmetric_ring_desc *desc, void *context);
	void *context;
};

/* Connects, and returns once the region holds the latest sample of every set. */
int remote_open(const struct remote_config *config, struct remote **out, struct error *error);
/* Brings the region up to date, connecting again if need be. */
int remote_refresh(struct remote *remote, struct error *error);
const struct region *remote_region(const struct remote *remote);
void remote_close(struct remote *remote);

#endif
