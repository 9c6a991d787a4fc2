/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Looks names up in the background, through the system's own name services. */
#ifndef KMETRIC_LIB_RESOLVER_H
#define KMETRIC_LIB_RESOLVER_H

#include "lib/net.h"

#define RESOLVER_MAX_ADDRESSES 4

struct event_base;
struct lookup;
struct resolver;

struct resolver *resolver_new(struct event_base *base);
/* Spends memory on an index of the hosts file, for resolver_find_now(). */
void resolver_expect_many(struct resolver *resolver);
/* Its lookups must have ended or been cancelled. */
void resolver_free(struct resolver *resolver);

/* Returns how many addresses it knows at once. If none, start a lookup. */
int resolver_find_now(struct resolver *resolver, const char *host, u16 port,
		      union net_address addresses[RESOLVER_MAX_ADDRESSES]);

/* @count is negative, with @reason set, on failure. The lookup is gone when this is called. */
typedef void lookup_fn(void *context, const union net_address *addresses, int count,
		       const char *reason);

/* A name that failed last time is @doubtful: such names never take all of the threads. */
struct lookup *lookup_start(struct resolver *resolver, const char *host, u16 port, bool doubtful,
			    lookup_fn *done, void *context);
void lookup_cancel(struct lookup *lookup);

#endif
