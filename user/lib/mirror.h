/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Republishes pulled samples, unchanged, in regions of our own. */
#ifndef KMETRIC_LIB_MIRROR_H
#define KMETRIC_LIB_MIRROR_H

#include "lib/region_file.h"

struct mirror {
	struct region_file public;
	struct region_file private; /* unused in a mirror that has no file */
	bool keeps_span;	    /* else only the latest sample */
};

/* One set's place in a mirror. It starts zeroed. */
struct mirror_set {
	struct ring ring;      /* ring.generation is the newest sample's, and outlives the ring */
	struct layout *layout; /* NULL while it has no open ring */
	u64 schema_id;
};

/* With a @path, other users can read it, and PATH.private takes the sets that they may not. */
int mirror_open(struct mirror *mirror, const char *path, u64 size, bool keeps_span,
		struct error *error);
void mirror_close(struct mirror *mirror);
/* Frees the rings that were retired a span ago. */
void mirror_expire(struct mirror *mirror);

/*
 * Adds an intact sample from the ring @desc, unless the set has one as new. @flags are added to
 * those of a ring made for it. Fails as layout_add() does.
 */
int mirror_put(struct mirror *mirror, struct mirror_set *set, const struct kmetric_ring_desc *desc,
	       const struct schema *schema, const struct kmetric_sample *sample, u16 flags);
/* Passes on what may change in a ring's life. With no @desc, only whether it is stale. */
void mirror_update(struct mirror_set *set, const struct kmetric_ring_desc *desc, u16 flags);
/* Retires the set's ring, if it has one. A later sample opens another. */
void mirror_retire(struct mirror_set *set);

#endif
