// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/text.h"

#include <stdio.h>

/* The length of the printable UTF-8 character at @p, or 0. */
static size_t printable_length(const u8 *p, size_t left)
{
	static const u32 lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t length = p[0] >= 0xf0 ? 4 : p[0] >= 0xe0 ? 3 : 2;
	u32 code = p[0] & (0x7f >> length);

	if (p[0] < 0x80)
		return p[0] >= ' ' && p[0] != 0x7f;
	if (p[0] < 0xc0 || p[0] > 0xf4 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (p[i] & 0x3f);
	}
	if (code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

char *text_printable(char *out, size_t size, const char *bytes, size_t length)
{
	size_t used = 0;

	length = strnlen(bytes, length);
	for (size_t i = 0; i < length;) {
		size_t n = printable_length((const u8 *)bytes + i, length - i);

		if (used + (n ? n : 4) >= size)
			break;
		if (n) {
			memcpy(out + used, bytes + i, n);
			used += n;
			i += n;
		} else {
			used += snprintf(out + used, size - used, "\\x%02x", (u8)bytes[i++]);
		}
	}
	out[used] = '\0';
	return out;
}

bool text_is_utf8(const char *bytes, size_t length)
{
	const u8 *p = (const u8 *)bytes;

	for (size_t i = 0, n; i < length; i += n) {
		n = p[i] < 0x80 ? 1 : printable_length(p + i, length - i);
		if (!n)
			return false;
	}
	return true;
}

#define MAX_NAME_LENGTH 128

u32 text_distance(const char *a, const char *b)
{
	size_t length = strnlen(b, MAX_NAME_LENGTH);
	u32 row[MAX_NAME_LENGTH + 1];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		u32 diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			u32 best = MIN(diagonal + (*a != b[j - 1]), MIN(row[j], row[j - 1]) + 1);

			diagonal = row[j];
			row[j] = best;
		}
	}
	return row[length];
}
