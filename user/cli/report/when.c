// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/when.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "lib/clock.h"
#include "lib/parse.h"

/* A smaller number is more likely a year or a count of seconds, and a larger one milliseconds. */
#define FIRST_UNIX_TIME 1e8
#define LAST_UNIX_TIME	1e11

static struct tm local_time(double seconds)
{
	time_t whole = floor(fmin(fmax(seconds, -LAST_UNIX_TIME), LAST_UNIX_TIME));
	struct tm tm = { 0 };

	localtime_r(&whole, &tm);
	return tm;
}

static bool parse_ago(const char *text, double now, double *seconds)
{
	struct error unused;
	char duration[64];
	size_t length;
	u64 ns;

	text += strncasecmp(text, "now-", 4) ? text[0] == '-' : 4;
	length = strlen(text);
	if (length > 4 && !strcasecmp(text + length - 4, " ago"))
		length -= 4;
	if (length >= sizeof(duration))
		return false;
	snprintf(duration, sizeof(duration), "%.*s", (int)length, text);
	if (parse_duration(duration, &ns, &unused))
		return false;
	*seconds = now - ns / 1e9;
	return true;
}

/* Returns the rest of the text, or NULL. The day stays as it is if there is only a time. */
static const char *parse_day(const char *text, struct tm *tm)
{
	static const char *const forms[] = { "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d" };

	if (!strncasecmp(text, "today", 5))
		return text + 5;
	if (!strncasecmp(text, "yesterday", 9)) {
		tm->tm_mday--;
		return text + 9;
	}
	if (strspn(text, "0123456789") != 4 && strspn(text, "0123456789") != 8)
		return text;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct tm day = *tm;
		const char *rest = strptime(text, forms[i], &day);

		if (!rest || isdigit((u8)*rest))
			continue;
		*tm = day;
		/* The 30th of February would become a day in March. */
		timegm(&day);
		return day.tm_mon == tm->tm_mon ? rest : NULL;
	}
	return NULL;
}

static bool parse_calendar(const char *text, double now, double *seconds)
{
	struct tm tm = local_time(now);
	const char *p = parse_day(text, &tm);
	double fraction = 0;
	char *end;

	tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
	tm.tm_isdst = -1;
	if (p && *p)
		p = strptime(p + (p != text && strchr("Tt ", *p)), "%H:%M", &tm);
	if (p && *p == ':')
		p = strptime(p, ":%S", &tm);
	if (p && *p == '.' && isdigit((u8)p[1])) {
		fraction = strtod(p, &end);
		p = end;
	}
	if (!p || p == text)
		return false;
	p += strspn(p, " ");
	if (!*p) {
		*seconds = mktime(&tm) + fraction;
		return true;
	}
	tm.tm_gmtoff = 0;
	p += strncasecmp(p, "UTC", 3) ? *p == 'z' : 3;
	if (*p && (!(p = strptime(p, "%z", &tm)) || *p))
		return false;
	*seconds = fraction - tm.tm_gmtoff;
	*seconds += timegm(&tm);
	return true;
}

static bool parse_unix(const char *text, double *seconds)
{
	const char *digits = text + (text[0] == '@');
	char *end;

	*seconds = strtod(digits, &end);
	return isdigit((u8)*digits) && !*end && *seconds < LAST_UNIX_TIME &&
	       (*seconds >= FIRST_UNIX_TIME || !*seconds || digits != text);
}

int when_parse(const char *text, double now, double *seconds, struct error *error)
{
	if (!strcasecmp(text, "now"))
		*seconds = now;
	else if (!parse_unix(text, seconds) && !parse_calendar(text, now, seconds) &&
		 !parse_ago(text, now, seconds))
		return error_set(error, -EINVAL,
				 "'%s' is not a time; write it as 2027-01-31, '2027-01-31 08:30', "
				 "08:30, -2h or Unix seconds",
				 text);
	return 0;
}

int when_check(const char *text, struct error *error)
{
	double seconds;

	return when_parse(text, time(NULL), &seconds, error);
}

char *when_format(char out[WHEN_TEXT_SIZE], double seconds)
{
	double ms = round(seconds * 1000);
	struct tm tm = local_time(ms / 1000);
	size_t length = strftime(out, WHEN_TEXT_SIZE, "%F %T", &tm);

	if (fmod(ms, 1000) > 0)
		snprintf(out + length, WHEN_TEXT_SIZE - length, ".%03.0f", fmod(ms, 1000));
	return out;
}

long when_zone(char out[WHEN_TEXT_SIZE], double seconds)
{
	long east = local_time(seconds).tm_gmtoff;

	snprintf(out, WHEN_TEXT_SIZE, east ? "UTC%c%02ld:%02ld" : "UTC", east < 0 ? '-' : '+',
		 labs(east) / 3600, labs(east) / 60 % 60);
	return east;
}
