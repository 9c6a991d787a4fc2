/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What each user's applications may take of the collector, and what all of them may. */
#ifndef KMETRIC_APPS_QUOTA_H
#define KMETRIC_APPS_QUOTA_H

#include <sys/queue.h>

#include "lib/error.h"

enum resource {
	QUOTA_CONNECTIONS,
	QUOTA_SETS,
	QUOTA_BYTES,
	QUOTA_VALUES, /* a tick, on average */
	NR_RESOURCES
};

struct usage {
	u64 of[NR_RESOURCES];
};

/* It starts zeroed, but for the limits. */
struct quota {
	struct usage user_limit;
	struct usage node_limit;
	struct usage used;
	LIST_HEAD(, account) accounts;
};

/* Takes all of @amount, or none and gives -EDQUOT. "now" is any monotonic time. */
int quota_take(struct quota *quota, u32 uid, const struct usage *amount, u64 now,
	       struct error *error);
void quota_give(struct quota *quota, u32 uid, const struct usage *amount);
/* Gives it back at @when, and after what the user was to give earlier. That takes no timer. */
void quota_give_later(struct quota *quota, u32 uid, const struct usage *amount, u64 when);
void quota_destroy(struct quota *quota);

#endif
