// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/error.h"

#include <stdarg.h>
#include <stdio.h>

static void error_vformat(struct error *error, const char *format, va_list args)
{
	struct error new;

	vsnprintf(new.text, sizeof(new.text), format, args);
	*error = new;
}

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_vformat(error, format, args);
	va_end(args);
}

int error_format_errno(struct error *error, const char *format, ...)
{
	int code = errno;
	va_list args;

	va_start(args, format);
	error_vformat(error, format, args);
	va_end(args);
	error_format(error, "%s: %s", error->text, strerror(code));
	return -code;
}
