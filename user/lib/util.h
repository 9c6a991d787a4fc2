/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_LIB_UTIL_H
#define KMETRIC_LIB_UTIL_H

#include <region/env.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_SIZE(array)		(sizeof(array) / sizeof((array)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

#define PRINTF_LIKE(format_arg) __attribute__((format(printf, format_arg, (format_arg) + 1)))

/* Copies a name into a fixed field and pads it with NULs. Returns -ENAMETOOLONG if it is cut. */
static inline int name_copy(char *field, size_t size, const char *name)
{
	size_t length = strnlen(name, size - 1);

	memcpy(field, name, length);
	memset(field + length, 0, size - length);
	return name[length] ? -ENAMETOOLONG : 0;
}

#endif
