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

static bool is_taken(const struct fields *fields, u32 count, u32 index, u32 suffix)
{
	char *name = xasprintf("%.*s_%u", (int)fields->size, fields->first + index * fields->stride,
			       suffix);
	bool found = false;

	for (u32 i = 0; i < count && !found; i++)
		found = !strncmp(fields->first + i * fields->stride, name, fields->size);
	free(name);
	return found;
}

u32 *names_choose_suffixes(const char *first, size_t stride, size_t size, u32 count,
			   bool (*is_reserved)(const char *name))
{
	u32 *suffixes = names_count_repeats(first, stride, size, count);
	struct fields fields = { first, stride, size };

	for (u32 i = 0; i < count; i++) {
		suffixes[i] += is_reserved(first + i * stride);
		suffixes[i] += !!suffixes[i];
		/* In steps that keep the repeats of one name apart. */
		while (suffixes[i] && is_taken(&fields, count, i, suffixes[i]))
			suffixes[i] += count + 1;
	}
	return suffixes;
}
