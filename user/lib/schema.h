/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A checked, private and unchanging copy of a set's list of metrics. */
#ifndef KMETRIC_LIB_SCHEMA_H
#define KMETRIC_LIB_SCHEMA_H

#include <region/format.h>

struct schema {
	u64 id;
	u32 refs;
	struct row_shape shape;
	struct kmetric_metric_desc metrics[];
};

/* Copies first and checks then, so @metrics may be in a region. -EINVAL or -ENOMEM on failure. */
int schema_new(const struct kmetric_metric_desc *metrics, u32 nr_metrics, u32 label_size,
	       struct schema **out);
/* References may be taken and dropped in any thread. */
struct schema *schema_get(struct schema *schema);
void schema_put(struct schema *schema);

/* Whether this is the schema of that ring. */
bool schema_matches(const struct schema *schema, const struct kmetric_ring_desc *desc);

#endif
