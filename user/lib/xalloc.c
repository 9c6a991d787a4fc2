// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/xalloc.h"

#include <stdio.h>
#include <unistd.h>

#include "lib/log.h"

void *xcheck(void *ptr)
{
	if (!ptr) {
		log_error("out of memory");
		_exit(EXIT_FAILURE);
	}
	return ptr;
}

void *xzalloc(size_t size)
{
	return xcheck(calloc(1, MAX(size, 1)));
}

void *xrealloc(void *ptr, size_t count, size_t size)
{
	return xcheck(reallocarray(ptr, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
	return xcheck(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return xcheck(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void *xgrow(void *array, u32 *capacity, u32 count, size_t size)
{
	u32 old = *capacity;

	if (array && count <= old)
		return array;
	*capacity = MAX(count, old * 2);
	array = xrealloc(array, *capacity, size);
	memset((char *)array + old * size, 0, (*capacity - old) * size);
	return array;
}
