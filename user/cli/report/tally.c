// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/tally.h"

#include <stdlib.h>

struct ranking {
	tally_key_fn *key;
	const void *context;
};

static int compare_numbers(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double tally_median(double *values, u32 count)
{
	if (!count)
		return NAN;
	qsort(values, count, sizeof(*values), compare_numbers);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static int compare_keys(const void *a, const void *b, void *context)
{
	const struct ranking *ranking = context;
	u32 x = *(const u32 *)a, y = *(const u32 *)b;
	double keys[] = { ranking->key(x, ranking->context), ranking->key(y, ranking->context) };

	return compare_numbers(&keys[1], &keys[0]) ?: (x > y) - (x < y);
}

void tally_rank(u32 *indexes, u32 count, tally_key_fn *key, const void *context)
{
	qsort_r(indexes, count, sizeof(*indexes), compare_keys, &(struct ranking){ key, context });
}
