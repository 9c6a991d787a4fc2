// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/names.h"

#include "lib/xalloc.h"

struct fields {
	const char *first;
	size_t stride;
	size_t size;
};

static int compare_names(const struct fields *fields, u32 a, u32 b)
{
	return strncmp(fields->first + a * fields->stride, fields->first + b * fields->stride,
		       fields->size);
}

static int compare_fields(const void *left, const void *right, void *context)
{
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	return compare_names(context, a, b) ?: (a > b) - (a < b);
}

u32 *names_count_repeats(const char *first, size_t stride, size_t size, u32 count)
{
	struct fields fields = { first, stride, size };
	u32 *repeats = xzalloc((count + 1) * sizeof(*repeats));
	u32 *order = xzalloc((count + 1) * sizeof(*order));

	for (u32 i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_fields, &fields);
	for (u32 i = 1; i < count; i++)
		if (!compare_names(&fields, order[i - 1], order[i]))
			repeats[order[i]] = repeats[order[i - 1]] + 1;
	free(order);
	return repeats;
}
