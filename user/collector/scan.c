// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/scan.h"

u32 scan_metrics(const char **p, struct mset *set, u32 first, u32 count)
{
	const char *at = *p;
	u32 nr_found = 0;

	for (u32 i = 0; i < count; i++)
		nr_found += scan_metric(&at, set, first + i);
	*p = at;
	return nr_found;
}

bool scan_f64(const char **p, double *value)
{
	const char *at = scan_blanks(*p);
	bool negative = *at == '-';
	double digits, scale = 1;
	u64 whole;
	bool valid;

	at += negative;
	valid = scan_digits(&at, &whole);
	digits = whole;
	/* One division at the end rounds as strtod() does, up to 15 digits. */
	if (*at == '.') {
		for (at++; scan_is_digit(*at); at++) {
			if (scale < 1e15) {
				digits = digits * 10 + (*at - '0');
				scale *= 10;
			}
		}
	}
	*value = (negative ? -digits : digits) / scale;
	*p = scan_word_end(at);
	return valid && *p == at;
}

bool scan_range(const char **p, u64 *first, u64 *last)
{
	if (!scan_digits(p, first))
		return false;
	*last = *first;
	if (scan_prefix(p, "-") && !scan_digits(p, last))
		return false;
	scan_prefix(p, ",");
	return true;
}

bool scan_copy_line(char *out, size_t size, const char *text)
{
	size_t length = text ? MIN(strcspn(text, "\r\n"), size - 1) : 0;

	if (length)
		memcpy(out, text, length);
	out[length] = 0;
	return length;
}

int scan_add_metric(struct mset *set, const char *name, size_t length,
		    struct kmetric_metric_desc like)
{
	if (length >= sizeof(like.name))
		return -EINVAL;
	memset(like.name, 0, sizeof(like.name));
	memcpy(like.name, name, length);
	return mset_add(set, &like);
}

static bool in_name(char c)
{
	return scan_in_word(c) && c != ':';
}

int scan_pairs(struct mset *set, const char *text, u32 nr_skipped, scan_describe_fn *describe)
{
	const char *end = text + strlen(text);
	int err = -EBADMSG;

	for (const char *p = text; *p; p = scan_line(p)) {
		const struct mset_step *step = mset_expected(set);
		int metric = -ENOENT;
		const char *name;
		size_t length;
		u64 value;

		for (u32 i = 0; i < nr_skipped; i++)
			p = scan_word_end(scan_blanks(p));
		name = p = scan_blanks(p);
		/* To look for the end of each name would cost a mispredicted branch a line. */
		if (step && step->length < end - p && !in_name(p[step->length]) &&
		    !memcmp(p, step->name, step->length)) {
			p += step->length;
			metric = mset_follow(set, step);
		}
		while (in_name(*p))
			p++;
		length = p - name;
		p += *p == ':';
		if (!scan_u64(&p, &value))
			continue;
		if (metric < 0)
			metric = mset_find(set, name, length);
		if (metric < 0)
			metric = scan_add_metric(set, name, length, describe(name, length, p));
		if (metric >= 0) {
			mset_store(set, metric, value);
			err = 0;
		}
	}
	return err;
}
