/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names come from users and peers as bytes. This makes text of them. */
#ifndef KMETRIC_LIB_TEXT_H
#define KMETRIC_LIB_TEXT_H

#include "lib/util.h"

/*
 * Copies @bytes, up to a NUL or @length, into @out as UTF-8 that a terminal only displays:
 * control characters and bytes that are not UTF-8 become \xNN. Four times the length, plus one,
 * is always room enough; with less the text is cut. Returns @out.
 */
char *text_printable(char *out, size_t size, const char *bytes, size_t length);

/* Whether all of it is ASCII or printable UTF-8. */
bool text_is_utf8(const char *bytes, size_t length);

/* How many bytes must be added, removed or changed to make one name of the other. */
u32 text_distance(const char *a, const char *b);

#endif
