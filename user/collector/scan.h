/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Single-pass scanning of NUL-terminated text, for the parsers. Nothing here leaves the line,
 * except scan_line().
 */
#ifndef KMETRIC_COLLECTOR_SCAN_H
#define KMETRIC_COLLECTOR_SCAN_H

#include "collector/mset.h"

static inline bool scan_is_digit(char c)
{
	return (unsigned char)(c - '0') < 10;
}

/* Blanks, the line's end and the text's end all end a word. */
static inline bool scan_in_word(char c)
{
	return (unsigned char)c > ' ';
}

static inline const char *scan_blanks(const char *p)
{
	while (*p == ' ' || *p == '\t')
		p++;
	return p;
}

static inline const char *scan_word_end(const char *p)
{
	while (scan_in_word(*p))
		p++;
	return p;
}

/* The start of the next line, or the text's end. */
static inline const char *scan_line(const char *p)
{
	if (*p != '\n')
		p = strchrnul(p, '\n');
	return *p ? p + 1 : p;
}

/* Moves past @prefix if the text starts with it. */
static inline bool scan_prefix(const char **p, const char *prefix)
{
	const char *at = *p;

	for (; *prefix; prefix++, at++)
		if (*at != *prefix)
			return false;
	*p = at;
	return true;
}

/* The first @c in the line, or else the line's end. */
static inline const char *scan_until(const char *p, char c)
{
	while (*p && *p != c && *p != '\n')
		p++;
	return p;
}

static inline bool word_is(const char *word, size_t length, const char *name)
{
	return !strncmp(word, name, length) && !name[length];
}

/* What follows the last slash. */
static inline const char *path_leaf(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Reads decimal digits. False if there is none, or if they pass 64 bits. */
static inline bool scan_digits(const char **p, u64 *out)
{
	const char *start = *p, *end = start;
	u64 value = 0;

	while (scan_is_digit(*end))
		value = value * 10 + (*end++ - '0');
	*p = end;
	*out = value;
	if (end - start < 20)
		return end > start;
	return end - start == 20 && memcmp(start, "18446744073709551615", 20) <= 0;
}

/* Takes the next word, whatever it is, and says whether it was a whole number. */
static inline bool scan_u64(const char **p, u64 *value)
{
	*p = scan_blanks(*p);
	if (scan_digits(p, value) && !scan_in_word(**p))
		return true;
	*p = scan_word_end(*p);
	return false;
}

/* Takes the next word as the value of @metric. An odd word leaves only that value missing. */
static inline bool scan_metric(const char **p, struct mset *set, u32 metric)
{
	u64 value;

	if (!scan_u64(p, &value))
		return false;
	mset_store(set, metric, value);
	return true;
}

/* The same for @count metrics from @first on. Returns how many had a value. */
u32 scan_metrics(const char **p, struct mset *set, u32 first, u32 count);
/* Like scan_u64(), for a number such as -12.5. */
bool scan_f64(const char **p, double *value);
/* Takes the next range of a list such as "0-3,8". False at its end. */
bool scan_range(const char **p, u64 *first, u64 *last);
/* Copies the first line of @text, which may be NULL, cut to fit. False if that is empty. */
bool scan_copy_line(char *out, size_t size, const char *text);
/* Adds a metric whose name is not NUL-terminated. Fails as mset_add() does. */
int scan_add_metric(struct mset *set, const char *name, size_t length,
		    struct kmetric_metric_desc like);

/* Chooses the unit and kind of a name that is seen for the first time. @rest follows its value. */
typedef struct kmetric_metric_desc scan_describe_fn(const char *name, size_t length,
						    const char *rest);
/*
 * Lines of "name value" or "name: value", each after @nr_skipped other words, as metrics of those
 * names. Returns -EBADMSG if there is none.
 */
int scan_pairs(struct mset *set, const char *text, u32 nr_skipped, scan_describe_fn *describe);

#endif
