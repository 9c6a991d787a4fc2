/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts gathered samples into a region: the module's, or the collector's own. For the loop alone. */
#ifndef KMETRIC_COLLECTOR_PUBLISHER_H
#define KMETRIC_COLLECTOR_PUBLISHER_H

#include <sys/queue.h>

#include "collector/module.h"
#include "collector/mset.h"
#include "lib/region_file.h"

struct publisher_config {
	const char *node;
	u64 component_id;
	bool use_module;
	const char *path; /* of its own region; the private one is beside it in either case */
	u64 size;
	u32 history; /* 0: the default */
};

/* A set's place in a region. It starts zeroed. */
struct output {
	const void *owner; /* NULL while it is closed */
	const char *name;
	struct ring ring;
	struct layout *layout; /* NULL in the module's region */
	u64 interval_ns;
	u32 version;
	LIST_ENTRY(output) link;
};

struct publisher {
	struct module module;
	struct region_file own; /* unused with the module */
	struct region_file private;
	struct kmetric_ring_desc common; /* the node, the component id and the history */
	u64 job_id;
	u64 swept_ns; /* when rings were last freed */
	bool changed; /* set by each change to a region, for the caller to clear */
	LIST_HEAD(, output) outputs;
};

/* How a sample came about. */
struct publication {
	const void *owner;
	u8 source;
	u64 interval_ns;
	struct sample_moment moment; /* the publisher fills in the job id */
};

int publisher_open(struct publisher *publisher, const struct publisher_config *config,
		   struct error *error);
/* The module stays attached until the process ends: a blocked sampler may still use it. */
void publisher_close(struct publisher *publisher);

static inline bool publisher_has_module(const struct publisher *publisher)
{
	return publisher->module.fd >= 0;
}

static inline const struct region *publisher_region(const struct publisher *publisher)
{
	return publisher_has_module(publisher) ? &publisher->module.region : &publisher->own.region;
}

/* Publishes @set, in a new ring if its rows or metrics need one. */
int publisher_write(struct publisher *publisher, struct output *output, const struct mset *set,
		    const struct publication *how, struct error *error);
/* Whether a full region has cut this output's history short, and if so what to do. */
bool publisher_is_short(const struct publisher *publisher, const struct output *output,
			struct error *advice);
/* Marks an owner's sets stale. One that is written again within its span goes on as it was. */
void publisher_withdraw(struct publisher *publisher, const void *owner);
void publisher_set_job(struct publisher *publisher, u64 job_id);
/* Frees the rings that are due, and returns when the next one is, or LAYOUT_NEVER. */
u64 publisher_expire(struct publisher *publisher, u64 mono_now);

#endif
