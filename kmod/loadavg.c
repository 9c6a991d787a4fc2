// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/bitops.h>
#include <linux/sched/loadavg.h>

#include <metrics/loadavg.h>

#include "sampler.h"

#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023

/* The bits of the double nearest to @count / 100. The kernel has no floating point. */
static u64 double_of_hundredths(u64 count)
{
	int shift;
	u64 scaled;

	if (!count)
		return 0;
	/* Scaled so that the quotient has 53 bits, of which the first is implied. */
	shift = 59 - fls64(count);
	if (count << shift < 100ULL << FRACTION_BITS)
		shift++;
	scaled = ((count << shift) + 50) / 100;
	return ((u64)(EXPONENT_BIAS + FRACTION_BITS - shift - 1) << FRACTION_BITS) + scaled;
}

static u32 loadavg_sample(const struct sampler *sampler, char *row, u32 max_rows)
{
	const struct row_shape *shape = &sampler->ring.shape;
	u64 *loads = row_numbers(shape, row);
	int i;

	row_mark_all(shape, row, false);
	for (i = 0; i < NR_LOADAVG_METRICS; i++) {
		u64 load = READ_ONCE(avenrun[i]) + FIXED_1 / 200;

		loads[i] = double_of_hundredths(load * 100 >> FSHIFT);
	}
	return 1;
}

struct sampler loadavg_sampler = {
	.name = "loadavg",
	.metrics = loadavg_metrics,
	.nr_metrics = ARRAY_SIZE(loadavg_metrics),
	.sample = loadavg_sample,
};
