/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The cause of a failure in words, for whoever ends up reporting it. */
#ifndef KMETRIC_LIB_ERROR_H
#define KMETRIC_LIB_ERROR_H

#include "lib/util.h"

struct error {
	char text[512];
};

PRINTF_LIKE(2) void error_format(struct error *error, const char *format, ...);
/* Appends ": " and the text of errno, and returns -errno. */
PRINTF_LIKE(2) int error_format_errno(struct error *error, const char *format, ...);

/*
 *	return error_set(error, -EINVAL, "%s is not a port", text);
 *	return error_errno(error, "cannot open %s", path);
 *
 * The arguments may include error->text, to put a context before it. As macros, they let static
 * analysis see that the result is a failure.
 */
#define error_set(error, code, ...) (error_format(error, __VA_ARGS__), (code))
#define error_errno(error, ...)	    error_negative(error_format_errno(error, __VA_ARGS__))

static inline int error_negative(int code)
{
	return code < 0 ? code : -EIO;
}

#endif
