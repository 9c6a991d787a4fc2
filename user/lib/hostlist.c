// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/hostlist.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "lib/xalloc.h"

#define SEPARATORS ", \t\r\n"
#define DIGITS	   "0123456789"
#define MAX_DIGITS 18

struct range {
	u64 first, last;
	int width;
};

struct hostlist {
	struct string_list names; /* sorted */
	struct string_list globs;
};

static const char *read_number(const char *p, u64 *value, int *width)
{
	p += strspn(p, " ");
	*width = strspn(p, DIGITS);
	if (!*width || *width > MAX_DIGITS)
		return NULL;
	*value = strtoull(p, NULL, 10);
	return p + *width + strspn(p + *width, " ");
}

/* Reads N or N-M. Returns the comma or the bracket after it, or NULL. */
static const char *read_range(const char *p, struct range *range)
{
	int width;

	p = read_number(p, &range->first, &range->width);
	if (!p)
		return NULL;
	range->last = range->first;
	if (*p == '-')
		p = read_number(p + 1, &range->last, &width);
	return p && (*p == ',' || *p == ']') && range->first <= range->last ? p : NULL;
}

/* How much at @p stands for itself. */
static size_t literal_length(const char *p)
{
	size_t length = strcspn(p + (*p == '['), SEPARATORS "[]");

	if (*p != '[')
		return length;
	return p[length + 1] == ']' && memchr(p, ':', length + 1) ? length + 2 : 0;
}

static bool ends_name(char c)
{
	return strchr(SEPARATORS, c);
}

/* Checks the item at *@text, adds its names to *@total, and moves past it. */
static int measure_item(const char **text, u64 *total, struct error *error)
{
	const char *p = *text;
	size_t length = 0;
	u64 count = 1;

	while (!ends_name(*p) && count <= HOSTLIST_MAX_NAMES) {
		size_t literal = literal_length(p);
		struct range range;
		u64 choices = 0;
		int width = 0;

		p += literal;
		length += literal;
		if (literal)
			continue;
		do {
			p = *p == ']' ? NULL : read_range(p + 1, &range);
			if (!p)
				return error_set(
					error, -EINVAL,
					"bad range in '%.60s': expected rising numbers, as in node[01-16,20]",
					*text);
			choices = MIN(choices + range.last - range.first + 1,
				      HOSTLIST_MAX_NAMES + 1);
			width = MAX(width, snprintf(NULL, 0, "%0*llu", range.width, range.last));
		} while (*p == ',');
		p++;
		count *= choices;
		length += width;
	}
	*total += count;
	if (*total > HOSTLIST_MAX_NAMES)
		return error_set(error, -E2BIG, "'%.60s' takes the list past its limit of %u names",
				 *text, HOSTLIST_MAX_NAMES);
	if (length > HOSTLIST_MAX_LENGTH)
		return error_set(error, -ENAMETOOLONG, "'%.60s...' is longer than %u characters",
				 *text, HOSTLIST_MAX_LENGTH);
	*text = p;
	return 0;
}

/* @name has its first @used bytes; @p is the rest of a checked item. */
static void expand_item(const char *p, char *name, size_t used, struct string_list *names)
{
	struct range range;
	const char *after;

	for (size_t n; (n = literal_length(p)); p += n, used += n)
		memcpy(name + used, p, n);
	if (ends_name(*p)) {
		name[used] = '\0';
		string_list_add(names, name);
		return;
	}
	after = strchr(p, ']') + 1;
	while (*p != ']' && (p = read_range(p + 1, &range)))
		for (u64 n = range.first; n <= range.last; n++)
			expand_item(after, name,
				    used + sprintf(name + used, "%0*llu", range.width, n), names);
}

static int walk(const char *text, struct string_list *names, struct error *error)
{
	char name[HOSTLIST_MAX_LENGTH + 1];
	u64 total = 0;

	while (*(text += strspn(text, SEPARATORS))) {
		const char *item = text;
		int err = measure_item(&text, &total, error);

		if (err)
			return err;
		if (names)
			expand_item(item, name, 0, names);
	}
	return 0;
}

int hostlist_check(const char *text, struct error *error)
{
	return walk(text, NULL, error);
}

int hostlist_expand(const char *text, struct string_list *names, struct error *error)
{
	int err = hostlist_check(text, error);

	return err ? err : walk(text, names, error);
}

static int compare_bytes(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int hostlist_new(const char *text, struct hostlist **out, struct error *error)
{
	struct string_list names = { 0 };
	int err = hostlist_expand(text, &names, error);
	struct hostlist *list;

	if (err)
		return err;
	list = xzalloc(sizeof(*list));
	for (u32 i = 0; i < names.count; i++)
		if (strpbrk(names.items[i], "*?"))
			string_list_add(&list->globs, names.items[i]);
	if (names.count)
		qsort(names.items, names.count, sizeof(*names.items), compare_bytes);
	list->names = names;
	*out = list;
	return 0;
}

bool hostlist_contains(const struct hostlist *list, const char *name)
{
	if (list->names.count &&
	    bsearch(&name, list->names.items, list->names.count, sizeof(name), compare_bytes))
		return true;
	for (u32 i = 0; i < list->globs.count; i++)
		if (!fnmatch(list->globs.items[i], name, FNM_NOESCAPE))
			return true;
	return false;
}

void hostlist_free(struct hostlist *list)
{
	if (!list)
		return;
	string_list_free(&list->names);
	string_list_free(&list->globs);
	free(list);
}

static int compare_versions(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void hostlist_sort(const char **names, size_t count)
{
	if (count)
		qsort(names, count, sizeof(*names), compare_versions);
}

/* The number in @name if that is @model with other digits at @start, else -1. */
static s64 number_at(const char *name, const char *model, size_t start)
{
	size_t width;

	if (strncmp(name, model, start))
		return -1;
	width = strspn(name + start, DIGITS);
	if (!width || width > MAX_DIGITS ||
	    strcmp(name + start + width, model + start + strspn(model + start, DIGITS)))
		return -1;
	return strtoll(name + start, NULL, 10);
}

/* Folds the names that differ from the first in one number only. Returns how many there are. */
static size_t fold_group(FILE *out, const char *const *names, size_t count)
{
	const char *model = names[0];
	size_t start = 0, i = 0;

	while (count > 1 && model[start] && model[start] == names[1][start])
		start++;
	while (start && isdigit((u8)model[start - 1]))
		start--;
	if (count == 1 || strchr(model + start, ']') || number_at(model, model, start) < 0 ||
	    number_at(names[1], model, start) < 0) {
		fputs(model, out);
		return 1;
	}
	fprintf(out, "%.*s[", (int)start, model);
	for (s64 first; i < count && (first = number_at(names[i], model, start)) >= 0;) {
		int width = strspn(names[i] + start, DIGITS);
		s64 last = first;

		fprintf(out, "%s%0*lld", i ? "," : "", width, first);
		for (i++; i < count && number_at(names[i], model, start) == last + 1; i++, last++)
			if ((int)strspn(names[i] + start, DIGITS) !=
			    snprintf(NULL, 0, "%0*lld", width, last + 1))
				break;
		if (last > first)
			fprintf(out, "-%0*lld", width, last);
	}
	fprintf(out, "]%s", model + start + strspn(model + start, DIGITS));
	return i;
}

char *hostlist_fold(const char *const *names, size_t count)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; out && i < count;) {
		if (i)
			fputc(',', out);
		i += fold_group(out, names + i, count - i);
	}
	if (out)
		fclose(out);
	return text ? text : xstrdup("");
}
