// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/search.h"

#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/task.h"
#include "lib/xalloc.h"

struct search {
	struct search *next;
	char *pattern;
	glob_t found;
	char **paths; /* those of "found", without the root */
};

static int compare_paths(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Most patterns are for hardware that the node lacks, and glob() would try each of their braces. */
static bool top_folder_exists(const char *pattern)
{
	const char *end = memrchr(pattern, '/', strcspn(pattern, "\\*?[{"));
	char folder[PATH_MAX];

	if (!end || end - pattern >= PATH_MAX - 1)
		return true;
	*(char *)mempcpy(folder, pattern, end + 1 - pattern) = 0;
	return !access(folder, F_OK);
}

/* A folder that cannot be read has no match. */
static void search_glob(const char *pattern, glob_t *found)
{
	*found = (glob_t){ 0 };
	if (top_folder_exists(pattern))
		glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, found);
	if (found->gl_pathc)
		qsort(found->gl_pathv, found->gl_pathc, sizeof(char *), compare_paths);
}

static struct search *search_new(const struct sampler *sampler, const char *format, va_list args)
{
	struct search *search = xzalloc(sizeof(*search));
	size_t root_length = strlen(sampler->root);
	char pattern[PATH_MAX];
	char *end;

	vsnprintf(pattern, sizeof(pattern), format, args);
	end = search->pattern = xzalloc(2 * root_length + strlen(pattern) + 1);
	for (const char *c = sampler->root; *c; c++) {
		if (strchr("\\*?[]{},", *c))
			*end++ = '\\';
		*end++ = *c;
	}
	stpcpy(end, pattern);

	search_glob(search->pattern, &search->found);
	search->paths = xzalloc((search->found.gl_pathc + 1) * sizeof(char *));
	for (size_t i = 0; i < search->found.gl_pathc; i++)
		search->paths[i] = search->found.gl_pathv[i] + root_length;
	return search;
}

static void search_free_chain(struct search *search)
{
	while (search) {
		struct search *next = search->next;

		globfree(&search->found);
		free(search->paths);
		free(search->pattern);
		free(search);
		search = next;
	}
}

char *const *sampler_find(struct sampler *sampler, const char *format, ...)
{
	struct search *search;
	va_list args;

	va_start(args, format);
	search = search_new(sampler, format, args);
	va_end(args);
	search->next = sampler->searches;
	sampler->searches = search;
	return search->paths;
}

char *const *sampler_list(struct sampler *sampler, const char *format, ...)
{
	struct search *search;
	va_list args;

	va_start(args, format);
	search = search_new(sampler, format, args);
	va_end(args);
	search_free_chain(sampler->listing);
	sampler->listing = search;
	return search->paths;
}

bool search_has_changed(const struct sampler *sampler)
{
	bool changed = false;

	for (struct search *search = sampler->searches; search && !changed; search = search->next) {
		glob_t now;

		search_glob(search->pattern, &now);
		changed = now.gl_pathc != search->found.gl_pathc;
		for (size_t i = 0; i < now.gl_pathc && !changed; i++)
			changed = strcmp(now.gl_pathv[i], search->found.gl_pathv[i]);
		globfree(&now);
	}
	return changed;
}

void search_forget_all(struct sampler *sampler)
{
	search_free_chain(sampler->searches);
	search_free_chain(sampler->listing);
	sampler->searches = NULL;
	sampler->listing = NULL;
}
