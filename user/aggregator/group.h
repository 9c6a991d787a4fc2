/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Producers that are pulled alike, and perhaps only while another aggregator is not doing so. */
#ifndef KMETRIC_AGGREGATOR_GROUP_H
#define KMETRIC_AGGREGATOR_GROUP_H

#include "aggregator/aggregator.h"

enum group_mode {
	GROUP_AUTO,
	GROUP_TAKE_OVER,
	GROUP_STAND_BY
};

struct group {
	bool is_pulled;
	LIST_ENTRY(group) node;
	struct aggregator *aggregator;
	char *name; /* empty for the top level's */
	enum transport transport;
	bool standby;	      /* with no primary to watch */
	enum group_mode mode; /* as set by hand */
	bool is_configured;   /* scratch, for a reload */

	char *primary;
	u64 takeover_ns;
	struct dialer *dialer;
	struct link *link;
	struct timer silence;
	bool primary_is_lost;
	u64 back_since_ns; /* monotonic; 0 unless a lost primary is being heard again */
	struct error why_lost;
};

struct group *group_find(const struct aggregator *aggregator, const char *name);
/* Makes the group, or changes it. */
struct group *group_configure(struct aggregator *aggregator, const struct group_settings *settings);
/* It must have no producers. */
void group_free(struct group *group);

static inline bool group_is_standby(const struct group *group)
{
	return group->standby || group->primary;
}

void group_set_mode(struct group *group, enum group_mode mode);

#endif
