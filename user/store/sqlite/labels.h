/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A layout is the list of a sample's labels. It is stored once, however many samples and nodes
 * have it, so a row costs only its values. An application's layout lists every value.
 */
#ifndef KMETRIC_STORE_SQLITE_LABELS_H
#define KMETRIC_STORE_SQLITE_LABELS_H

#include "lib/clock.h"
#include "lib/schema.h"
#include "store/sqlite/db.h"

/* No sample is newer than its layout's last_time by more than this. */
#define LAYOUT_LEASE_NS (3600 * NSEC_PER_SEC)

/* What a series remembers of its last layout. Starts as zeros. */
struct labels {
	XXH128_hash_t hash;
	s64 id;
	u64 leased_ns;
};

/* Makes @layout that of @sample. */
void labels_update(struct db *db, struct labels *layout, const struct schema *schema,
		   const struct kmetric_sample *sample, bool is_app);

#endif
