/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Serves a region's latest samples at /metrics, from a thread that shares no lock with others. */
#ifndef KMETRIC_AGGREGATOR_PROMETHEUS_H
#define KMETRIC_AGGREGATOR_PROMETHEUS_H

#include "lib/error.h"
#include "lib/region.h"

#define PROMETHEUS_PORT 10414

struct prometheus;

/* With no @token_path it listens on loopback only. @region must outlive it. */
int prometheus_start(const struct region *region, const char *address, const char *token_path,
		     struct prometheus **out, struct error *error);
/* Accepts NULL. */
void prometheus_stop(struct prometheus *server);

#endif
