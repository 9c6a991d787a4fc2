// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/rate.h"

#include "lib/counter.h"
#include "lib/xalloc.h"

/* Between files whose samples are more seconds apart, another may have been deleted. */
#define LONGEST_BRIDGE 7200

void rate_base_set(struct rate_base *base, const struct scan *scan,
		   const struct scan_sample *sample)
{
	struct scan_layout *layout = sample->run.is_wanted ? sample->layout : NULL;
	u32 count = layout ? layout->nr_rows * scan->query->nr_metrics : 0;

	if (base->layout != layout) {
		scan_layout_drop(base->layout);
		base->layout = scan_layout_hold(layout);
	}
	if (!layout)
		return;
	base->file = scan->file;
	base->incarnation = sample->run.incarnation;
	base->mono_ns = sample->mono_ns;
	if (count > base->capacity) {
		base->values = xrealloc(base->values, count, sizeof(*base->values));
		base->capacity = count;
	}
	if (count)
		memcpy(base->values, scan->values + sample->first_value,
		       count * sizeof(*base->values));
}

void rate_base_free(struct rate_base *base)
{
	scan_layout_drop(base->layout);
	free(base->values);
}

double rate_seconds(const struct rate_base *base, const struct scan *scan,
		    const struct scan_sample *sample)
{
	double seconds;

	if (!base->layout || base->incarnation != sample->run.incarnation ||
	    base->mono_ns >= sample->mono_ns)
		return 0;
	seconds = ((u64)sample->mono_ns - base->mono_ns) / 1e9;
	if (base->file == scan->file)
		return sample->previous_id ? seconds : 0;
	return seconds <= LONGEST_BRIDGE ? seconds : 0;
}

const long double *rate_find_row(const struct rate_base *base, const struct scan *scan,
				 const struct scan_sample *sample, u32 row)
{
	const struct scan_label *label = &sample->layout->rows[row];
	const struct scan_layout *layout = base->layout;
	size_t width = scan->query->nr_metrics;

	if (layout == sample->layout)
		return base->values + row * width;
	for (u32 i = 0; i < layout->nr_rows; i++) {
		u32 other = (row + i) % layout->nr_rows;

		if (layout->rows[other].nth == label->nth &&
		    !strcmp(layout->rows[other].instance, label->instance))
			return base->values + other * width;
	}
	return NULL;
}

double rate_rise(long double now, long double before, s64 top, bool after_gap)
{
	long double rise = now - before;

	if ((top && after_gap) || rise >= 0x1p62L ||
	    (!rise && now == (top ? (long double)top : UINT64_MAX)))
		return NAN;
	return rise >= 0 ? rise : counter_explain_fall(rise, before, top);
}
