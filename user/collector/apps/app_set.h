/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One application's set: its memory, which is never trusted, and its ring in the private region. */
#ifndef KMETRIC_APPS_APP_SET_H
#define KMETRIC_APPS_APP_SET_H

#include <region/layout.h>

#include "collector/apps/quota.h"
#include "lib/app_format.h"

/* Where sets go. */
struct app_home {
	struct layout *layout;
	struct kmetric_ring_desc common; /* the node, the history and the flags */
	u64 interval_ns;
	struct quota quota;
};

struct app_set {
	const char *memory; /* NULL until the set is open */
	/* Private copies, which have been checked. */
	struct kmetric_app_header header;
	struct kmetric_metric_desc *metrics;
	char *labels;

	struct ring ring;
	u32 uid;
	u64 job_id;
	u64 period; /* of the last sample, counted in the set's intervals */
	struct usage charged;
	u64 region_bytes; /* that its rings have taken */
};

/* Checks and maps @memfd, which stays the caller's, and charges the user. */
int app_set_open(struct app_set *set, struct app_home *home, int memfd, u32 uid, u64 job_id,
		 struct error *error);
/* Takes a sample if this is one of the set's ticks, or its first. */
void app_set_tick(struct app_set *set, struct app_home *home, u64 tick_ns);
/* Takes the last sample. The ring, and the charge for it, remain for a span. */
void app_set_close(struct app_set *set, struct app_home *home);

#endif
