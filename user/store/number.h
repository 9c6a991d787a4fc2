/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers as decimal text, fast. Each call needs NUMBER_ROOM bytes at @p, and returns the end. */
#ifndef KMETRIC_STORE_NUMBER_H
#define KMETRIC_STORE_NUMBER_H

#include "lib/clock.h"
#include "lib/schema.h"

#define NUMBER_ROOM 32

/* The eight digits of @value < 10^8, one a byte, the first in the lowest. */
static inline u64 number_digits(u32 value)
{
	u64 fours = value / 10000 | (u64)(value % 10000) << 32;
	u64 hundreds = (fours * 10486 >> 20) & 0x7f0000007f;
	u64 twos = hundreds | (fours - 100 * hundreds) << 16;
	u64 tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return tens | (twos - 10 * tens) << 8;
}

/* The last @width digits, with leading zeros. */
static inline char *number_padded(char *p, u32 value, u32 width)
{
	u64 text = (number_digits(value) | 0x3030303030303030) >> (64 - 8 * width);

	memcpy(p, &text, sizeof(text));
	return p + width;
}

/* With no branch on the length, which varies too much to predict. */
static inline char *number_short(char *p, u32 value)
{
	u64 digits = number_digits(value);
	u32 nr_zeros = __builtin_ctzll(digits | 1ULL << 56) / 8;
	u64 text = (digits | 0x3030303030303030) >> 8 * nr_zeros;

	memcpy(p, &text, sizeof(text));
	return p + 8 - nr_zeros;
}

static inline char *number_u64(char *p, u64 value)
{
	const u64 e8 = 100000000;

	if (value < 10) {
		*p = '0' + value;
		return p + 1;
	}
	if (value < e8)
		return number_short(p, value);
	if (value < e8 * e8)
		p = number_short(p, value / e8);
	else
		p = number_padded(number_short(p, value / e8 / e8), value / e8 % e8, 8);
	return number_padded(p, value % e8, 8);
}

/* To the microsecond. */
static inline char *number_seconds(char *p, u64 ns)
{
	p = number_u64(p, ns / NSEC_PER_SEC);
	*p++ = '.';
	return number_padded(p, ns % NSEC_PER_SEC / NSEC_PER_USEC, 6);
}

char *number_s64(char *p, s64 value);
/* Text that reads back as the same value. */
char *number_f64(char *p, double value);
/* @bits as a number of @type, which is not KMETRIC_TEXT. */
char *number_typed(char *p, u8 type, u64 bits);

#endif
