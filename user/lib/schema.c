// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/schema.h"

int schema_new(const struct kmetric_metric_desc *metrics, u32 nr_metrics, u32 label_size,
	       struct schema **out)
{
	struct schema *schema;
	int nr_texts;

	if (nr_metrics > KMETRIC_MAX_METRICS)
		return -EINVAL;
	schema = malloc(sizeof(*schema) + nr_metrics * sizeof(*metrics));
	if (!schema)
		return -ENOMEM;
	memcpy(schema->metrics, metrics, nr_metrics * sizeof(*metrics));
	nr_texts = metrics_check(schema->metrics, nr_metrics, label_size);
	if (nr_texts < 0) {
		free(schema);
		return nr_texts;
	}
	schema->id = metrics_id(schema->metrics, nr_metrics, label_size);
	schema->refs = 1;
	schema->shape = row_shape_of(nr_metrics, nr_texts, label_size);
	*out = schema;
	return 0;
}

struct schema *schema_get(struct schema *schema)
{
	__atomic_add_fetch(&schema->refs, 1, __ATOMIC_RELAXED);
	return schema;
}

void schema_put(struct schema *schema)
{
	if (schema && !__atomic_sub_fetch(&schema->refs, 1, __ATOMIC_ACQ_REL))
		free(schema);
}

bool schema_matches(const struct schema *schema, const struct kmetric_ring_desc *desc)
{
	struct row_shape shape = desc_shape(desc);

	return schema->id == desc->schema_id && !memcmp(&shape, &schema->shape, sizeof(shape));
}
