// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <region/format.h>

int metrics_check(const struct kmetric_metric_desc *metrics, u32 nr_metrics, u32 label_size)
{
	int nr_texts = 0;
	u32 i;

	if (!nr_metrics || nr_metrics > KMETRIC_MAX_METRICS)
		return -EINVAL;
	if (label_size % 8 || label_size > KMETRIC_MAX_LABEL_SIZE)
		return -EINVAL;
	for (i = 0; i < nr_metrics; i++) {
		const struct kmetric_metric_desc *metric = &metrics[i];

		if (!name_is_valid(metric->name, sizeof(metric->name)) ||
		    !memchr(metric->unit, 0, sizeof(metric->unit)))
			return -EINVAL;
		if (metric->type < KMETRIC_U64 || metric->type > KMETRIC_TEXT ||
		    metric->wrap_bits > 63)
			return -EINVAL;
		if (metric->type == KMETRIC_TEXT)
			nr_texts++;
		else if (nr_texts)
			return -EINVAL;
	}
	return nr_texts;
}
