// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/import/value.h"

#include <ctype.h>
#include <math.h>

#include "cli/import/input.h"
#include "lib/clock.h"

#define DIGITS "0123456789"
/* In the year 2255, well before nanoseconds overflow. */
#define MAX_SECONDS 9000000000ULL

static bool is_missing(const char *text)
{
	static const char *const words[] = { "", "-", "NA", "N/A", "#N/A", "NULL", "nan", "-nan" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(text, words[i]))
			return true;
	return false;
}

/* Returns how many groups of thousands, as in 1,234,567, follow the first digits. */
static u32 count_groups(const char *text, char mark, const char **end)
{
	size_t first = strspn(text, DIGITS);
	u32 count = 0;

	if (!first || first > 3 || *text == '0')
		return 0;
	for (text += first; *text == mark && strspn(text + 1, DIGITS) == 3; text += 4)
		count++;
	*end = text;
	return count;
}

/* Copies a number without its thousands marks, and with a decimal point. */
static bool number_normalise(char *out, const char *text, bool is_count)
{
	const char *digits = text + (*text == '-' || *text == '+'), *end;
	char mark = '\0';

	for (const char *try = ",. '"; *try && !mark; try++) {
		u32 count = count_groups(digits, *try, &end);

		if (count == 1 && !*end && !is_count && *try == ',')
			return false;
		if (count > 1 || (count && (*end || is_count || *try != '.')))
			mark = *try;
	}
	for (; *text; text++)
		if (*text != mark)
			*out++ = *text == ',' ? '.' : *text;
	*out = '\0';
	return true;
}

/* Spreadsheets round a large number to six digits and an exponent: 3.43597E+10. */
static bool has_all_digits(const char *text, double number)
{
	double limit = 1;

	for (; *text && tolower((u8)*text) != 'e'; text++)
		limit *= isdigit((u8)*text) ? 10 : 1;
	return number < MAX(limit, 1e6) && number < 1e15;
}

static struct value value_parse_rare(char *field, bool is_count)
{
	struct value value = { .type = KMETRIC_TEXT, .text = input_trim(field) };
	char number[400], *end;

	if (is_missing(value.text))
		return (struct value){ .type = VALUE_MISSING, .text = value.text };
	if (strlen(value.text) >= sizeof(number))
		return value;
	if (!number_normalise(number, value.text, is_count))
		return (struct value){ .type = VALUE_AMBIGUOUS, .text = value.text };
	errno = 0;
	value.bits = number[0] == '-' ? (u64)strtoll(number, &end, 10) : strtoull(number, &end, 10);
	if (!errno && end > number && (!*end || (*end == '.' && !end[1 + strspn(end + 1, "0")]))) {
		value.type = number[0] == '-' && value.bits ? KMETRIC_S64 : KMETRIC_U64;
		return value;
	}
	value.real = strtod(number, &end);
	if (!*end && !strpbrk(number, "xX"))
		value.type = KMETRIC_F64;
	if (value.type == KMETRIC_F64 && is_count && value.real >= 0 &&
	    value.real == floor(value.real) && has_all_digits(number, value.real))
		return (struct value){ KMETRIC_U64, .bits = (u64)value.real, .text = value.text };
	return value;
}

struct value value_parse(char *text, bool is_count)
{
	struct value value;

	return value_parse_digits(text, &value) ? value : value_parse_rare(text, is_count);
}

static const char *fraction_parse(const char *text, struct moment *moment, u64 *ns)
{
	u64 worth = NSEC_PER_SEC;

	*ns = moment->nr_decimals = 0;
	if (*text != '.' && *text != ',')
		return text;
	for (text++; isdigit((u8)*text); text++, moment->nr_decimals++) {
		worth /= 10;
		*ns += worth * (*text - '0');
	}
	return text;
}

/*
 * The moment at which local clocks show @shown, if the zone's offset is that of @days later; else
 * -1. mktime() does this for a given tm_isdst, but searches for years if the zone has no such time.
 */
static time_t local_seconds(time_t shown, time_t days)
{
	time_t seconds = shown + days * 86400;
	struct tm tm;

	if (!localtime_r(&seconds, &tm))
		return -1;
	seconds = shown - tm.tm_gmtoff;
	return localtime_r(&seconds, &tm) && seconds + tm.tm_gmtoff == shown ? seconds : -1;
}

/* Dates such as 01/02/2024 are read two ways around the world, and so are not among these. */
static const char *date_parse(const char *text, struct tm *tm)
{
	static const char *const dates[] = { "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y",
					     "%b %d, %Y" };

	for (size_t i = 0; i < ARRAY_SIZE(dates); i++) {
		const char *rest = strptime(text, dates[i], memset(tm, 0, sizeof(*tm)));

		if (rest && tm->tm_year >= 70 && (*rest == 'T' || *rest == ' '))
			return strptime(rest + 1, "%H:%M:%S", tm) ?:
								    strptime(rest + 1, "%H:%M", tm);
	}
	return NULL;
}

/* With thousands marks or an exponent. */
static bool seconds_parse(const char *text, struct moment *moment)
{
	char number[64], *end;
	double seconds;

	if (strlen(text) >= sizeof(number) || !number_normalise(number, text, false))
		return false;
	seconds = strtod(number, &end);
	if (*end || end == number || !(seconds >= 0 && seconds < MAX_SECONDS) ||
	    !has_all_digits(number, seconds))
		return false;
	moment->early_ns = moment->late_ns = llround(seconds * 1e6) * NSEC_PER_USEC;
	moment->nr_decimals = 0;
	return true;
}

bool moment_parse(const char *text, struct moment *moment)
{
	struct tm tm, zone = { 0 };
	time_t early, late;
	const char *rest;
	char *end;
	u64 ns;

	early = late = strtoll(text, &end, 10);
	rest = fraction_parse(end, moment, &ns);
	if (end == text || *rest) {
		rest = date_parse(text, &tm);
		if (!rest)
			return seconds_parse(text, moment);
		rest = fraction_parse(rest, moment, &ns);
		if (*rest) {
			rest = strcmp(rest, " UTC") ? strptime(rest, " %z", &zone) : "";
			if (!rest || *rest)
				return false;
			early = late = timegm(&tm) - zone.tm_gmtoff;
		} else {
			early = local_seconds(timegm(&tm), -1);
			late = local_seconds(timegm(&tm), 1);
		}
	}
	if (early < 0 || late < 0)
		early = late = MAX(early, late);
	moment->early_ns = (u64)MIN(early, late) * NSEC_PER_SEC + ns;
	moment->late_ns = (u64)MAX(early, late) * NSEC_PER_SEC + ns;
	return (u64)late < MAX_SECONDS;
}
