// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/parse.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "lib/clock.h"
#include "lib/xalloc.h"

struct unit {
	const char *names; /* separated by blanks */
	u64 scale;
};

static const struct unit time_units[] = {
	{ "d day days", 86400 * NSEC_PER_SEC },
	{ "h hr hour hours", 3600 * NSEC_PER_SEC },
	{ "m min mins minute minutes", 60 * NSEC_PER_SEC },
	{ "s sec secs second seconds", NSEC_PER_SEC },
	{ "ms msec", NSEC_PER_MSEC },
	{ "us usec", NSEC_PER_USEC },
	{ "ns nsec", 1 },
	{ 0 },
};

static const struct unit size_units[] = {
	{ "t tb tib", 1ULL << 40 }, { "g gb gib", 1ULL << 30 }, { "m mb mib", 1ULL << 20 },
	{ "k kb kib", 1ULL << 10 }, { "b byte bytes", 1 },	{ 0 },
};

static bool is_among(const char *word, size_t length, const char *names)
{
	while (*names) {
		size_t n = strcspn(names, " ");

		if (n == length && !strncasecmp(word, names, n))
			return true;
		names += n + !!names[n];
	}
	return false;
}

/* Adds one number and its unit to *@total, and moves *@text past them. */
static int parse_term(const char **text, const struct unit *unit, u64 *total)
{
	unsigned __int128 digits = 0, divisor = 1;
	const char *p = *text;
	bool fraction = false;
	size_t length = 0;

	if (!isdigit((u8)p[*p == '.']))
		return -EINVAL;
	for (; isdigit((u8)*p) || (*p == '.' && !fraction); p++) {
		if (*p == '.') {
			fraction = true;
			continue;
		}
		digits = digits * 10 + (*p - '0');
		divisor *= fraction ? 10 : 1;
		if (digits >> 72 || divisor >> 72)
			return -ERANGE;
	}
	p += strspn(p, " ");
	while (isalpha((u8)p[length]))
		length++;
	while (unit->names && !is_among(p, length, unit->names))
		unit++;
	if (!unit->names)
		return -EINVAL;
	digits = digits * unit->scale / divisor + *total;
	if (digits >> 63)
		return -ERANGE;
	*total = digits;
	*text = p + length + strspn(p + length, " ");
	return 0;
}

static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

int parse_duration(const char *text, u64 *ns, struct error *error)
{
	const char *rest = text;
	u64 total = 0;
	int err = 0;

	if (strcmp(text, "0")) {
		if (consists_of(text, "0123456789."))
			return error_set(error, -EINVAL,
					 "'%.40s' needs a unit, as in %.40ss or %.40sms", text,
					 text, text);
		do {
			err = parse_term(&rest, time_units, &total);
		} while (!err && *rest);
	}
	if (err)
		return error_set(error, err, "'%.80s' is %s", text,
				 err == -ERANGE ? "too long a duration" :
						  "not a duration such as 10ms, 1s or 2m");
	*ns = total;
	return 0;
}

int parse_size(const char *text, u64 *bytes, struct error *error)
{
	const char *rest = text;
	u64 total = 0;
	int err;

	if (consists_of(text, "0123456789"))
		return parse_uint(text, 0, ~0ULL >> 1, bytes, error);
	err = parse_term(&rest, size_units, &total);
	if (err == -ERANGE)
		return error_set(error, err, "'%.80s' is too large a size", text);
	if (err || *rest)
		return error_set(error, -EINVAL, "'%.80s' is not a size such as 64K, 8M or 1G",
				 text);
	*bytes = total;
	return 0;
}

int parse_uint(const char *text, u64 min, u64 max, u64 *value, struct error *error)
{
	u64 number;

	if (!consists_of(text, "0123456789"))
		return error_set(error, -EINVAL, "'%.80s' is not an unsigned whole number", text);
	errno = 0;
	number = strtoull(text, NULL, 10);
	if (errno || number < min || number > max)
		return error_set(error, -ERANGE, "%.80s is not between %llu and %llu", text, min,
				 max);
	*value = number;
	return 0;
}

int parse_bool(const char *text, bool *value, struct error *error)
{
	bool yes = is_among(text, strlen(text), "yes true on 1");

	if (!yes && !is_among(text, strlen(text), "no false off 0"))
		return error_set(error, -EINVAL, "'%.80s' is neither yes nor no", text);
	*value = yes;
	return 0;
}

void parse_list(const char *text, struct string_list *list)
{
	char *copy = xstrdup(text);

	for (char *rest = copy, *word; (word = strsep(&rest, ", \t\r\n"));)
		if (*word)
			string_list_add(list, word);
	free(copy);
}

char *format_duration(char out[DURATION_TEXT_SIZE], u64 ns)
{
	const struct unit *unit = time_units;
	int length;

	if (!ns)
		return memcpy(out, "0s", sizeof("0s"));
	/* Seconds and less are powers of ten, so their fractions are exact. */
	while (ns < unit->scale || (unit->scale > NSEC_PER_SEC && ns % unit->scale))
		unit++;
	length = sprintf(out, "%llu", ns / unit->scale);
	ns %= unit->scale;
	if (ns)
		out[length++] = '.';
	for (u64 place = unit->scale / 10; ns; ns %= place, place /= 10)
		out[length++] = '0' + ns / place;
	sprintf(out + length, "%.*s", (int)strcspn(unit->names, " "), unit->names);
	return out;
}
