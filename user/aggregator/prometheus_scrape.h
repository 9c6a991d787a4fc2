/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A region's latest samples in Prometheus's text format, a piece at a time. */
#ifndef KMETRIC_AGGREGATOR_PROMETHEUS_SCRAPE_H
#define KMETRIC_AGGREGATOR_PROMETHEUS_SCRAPE_H

#include "lib/hostlist.h"
#include "lib/region.h"
#include "store/buffer.h"

/* What is empty or NULL takes everything. */
struct scrape_choice {
	struct string_list sets;
	struct string_list metrics;
	struct hostlist *nodes;
};

struct scrape;

struct scrape *scrape_new(const struct region *region, const struct scrape_choice *choice);
/* Adds lines until @out holds @enough bytes. Returns whether there may be more. */
bool scrape_next(struct scrape *scrape, struct buffer *out, size_t enough);
void scrape_free(struct scrape *scrape);

#endif
