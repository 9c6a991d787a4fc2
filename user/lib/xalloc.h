/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Allocation for the programs, not for libkmetric: it ends the process when memory runs out.
 * Nothing is lost by that, since a restarted daemon catches up from the rings. Sizes that come
 * from a peer or a file are checked against a limit first.
 */
#ifndef KMETRIC_LIB_XALLOC_H
#define KMETRIC_LIB_XALLOC_H

#include <stdarg.h>

#include "lib/util.h"

/* For what another library has allocated. */
__attribute__((returns_nonnull)) void *xcheck(void *ptr);
__attribute__((returns_nonnull)) void *xzalloc(size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *ptr, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *xasprintf(const char *format, ...);
__attribute__((returns_nonnull)) char *xvasprintf(const char *format, va_list args);

/* Returns @array with room for @count elements, the new ones zeroed. Growth is geometric. */
__attribute__((returns_nonnull)) void *xgrow(void *array, u32 *capacity, u32 count, size_t size);

#endif
