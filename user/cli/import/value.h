/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers and times as programs and spreadsheets write them. */
#ifndef KMETRIC_CLI_IMPORT_VALUE_H
#define KMETRIC_CLI_IMPORT_VALUE_H

#include <uapi/kmetric_region.h>

#include "lib/util.h"

/* Beside those of enum kmetric_type. */
enum {
	VALUE_MISSING = 0,
	VALUE_AMBIGUOUS = 0xff, /* 1,234 */
};

struct value {
	u8 type;
	union {
		u64 bits;
		double real;
	};
	const char *text;
};

/* Takes nearly every value that there is: digits, and nothing else. */
static inline bool value_parse_digits(const char *text, struct value *value)
{
	const char *p = text;
	u64 number = 0;

	for (; *p >= '0' && *p <= '9'; p++)
		number = number * 10 + (*p - '0');
	*value = (struct value){ .type = KMETRIC_U64, .bits = number, .text = text };
	return !*p && p > text && p - text <= 19;
}

/* What is no number is text. With @is_count, 1,234 is not ambiguous. It writes to @text. */
struct value value_parse(char *text, bool is_count);

/* The two are an hour apart for a local time in the hour that repeats when summer time ends. */
struct moment {
	u64 early_ns;
	u64 late_ns;
	u32 nr_decimals;
};

/* Takes Unix seconds, or a date and a time, which is local unless a zone follows. */
bool moment_parse(const char *text, struct moment *moment);

#endif
