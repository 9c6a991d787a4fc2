// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Host lists: a list holds each of its names, and folds into one that expands to the same. */
#include <ctype.h>

#include "fuzz.h"
#include "lib/hostlist.h"

/* More would only be slow. */
#define MAX_NAMES_FOLDED 2000

void fuzz_seeds(void)
{
	static const char *const seeds[] = { "node[008-012]:10411", "a[1-3,7]b[1-2], c* d?",
					     "[::1]:[98-101]", "n9 n10 n010 n11x",
					     "n[1-99999999999]" };

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}

static void check_folding(struct string_list *names)
{
	struct string_list again = { 0 };
	struct error error;
	char *folded;

	hostlist_sort((const char **)names->items, names->count);
	folded = hostlist_fold((const char **)names->items, names->count);
	require(!hostlist_expand(folded, &again, &error));
	require(again.count == names->count);
	for (u32 i = 0; i < again.count; i++)
		require(!strcmp(again.items[i], names->items[i]));
	string_list_free(&again);
	free(folded);
}

/* The product of all its ranges, which is more than enough to tell a slow one. */
static double rough_count(const char *text)
{
	double count = 1;

	for (char *end; *text; text = end) {
		u64 first = strtoull(text + strcspn(text, "0123456789"), &end, 10);

		if (*end == '-' && isdigit((u8)end[1]))
			count *= 1.0 + (strtoull(end + 1, &end, 10) - first);
	}
	return count;
}

void fuzz_one(struct input input)
{
	struct string_list names = { 0 };
	char *text = input_text(input);
	struct hostlist *list;
	struct error error;

	if (!hostlist_check(text, &error) && rough_count(text) <= MAX_NAMES_FOLDED) {
		require(!hostlist_expand(text, &names, &error));
		if (names.count && names.count <= MAX_NAMES_FOLDED) {
			require(!hostlist_new(text, &list, &error));
			for (u32 i = 0; i < names.count; i++)
				require(hostlist_contains(list, names.items[i]) ||
					strpbrk(names.items[i], "*?"));
			hostlist_free(list);
			check_folding(&names);
		}
	}
	string_list_free(&names);
	free(text);
}
