/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that goes under one node's name and one set's name: its incarnations, and their cursors. */
#ifndef KMETRIC_AGGREGATOR_FAMILY_H
#define KMETRIC_AGGREGATOR_FAMILY_H

#include <uthash.h>

#include "aggregator/aggregator.h"

struct family_key {
	char node[KMETRIC_NODE_SIZE];
	char set[KMETRIC_SET_SIZE];
};

struct family {
	struct family_key key;
	LIST_HEAD(, set) sets;
	LIST_HEAD(, track) tracks; /* of all sinks */
	UT_hash_handle hh;
};

/* Finds or makes it. */
struct family *family_get(struct aggregator *aggregator, const char *node, const char *set);
/* Frees it if it has no set and no track. */
void family_put(struct aggregator *aggregator, struct family *family);

#endif
