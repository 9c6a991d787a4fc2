/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* cmocka, with the headers that it expects before it. */
#ifndef KMETRIC_TESTS_UNIT_H
#define KMETRIC_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/util.h"

#define assert_ok(call) assert_int_equal(call, 0)
#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("\"%s\" lacks \"%s\"", text, part); \
	} while (0)

/* A test's state starts as NULL and is seldom used. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Seeded numbers for property tests (a 64-bit LCG, of which only the high half is returned). */
static inline u32 unit_random(u64 *seed)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return *seed >> 32;
}

#endif
