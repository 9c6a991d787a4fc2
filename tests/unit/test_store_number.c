// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "store/number.h"

static void check_integer(u64 value)
{
	char ours[NUMBER_ROOM + 1], libc[NUMBER_ROOM];

	*number_u64(ours, value) = '\0';
	snprintf(libc, sizeof(libc), "%llu", value);
	assert_string_equal(ours, libc);
	*number_s64(ours, value) = '\0';
	snprintf(libc, sizeof(libc), "%lld", (s64)value);
	assert_string_equal(ours, libc);
}

static u64 random_bits(u64 *seed)
{
	u64 high = unit_random(seed);

	return high << 32 | unit_random(seed);
}

TEST(integers_print_as_libc_prints_them)
{
	u64 seed = 1;

	for (u64 i = 0, power = 1; i < 20; i++, power *= 10)
		for (int near = -1; near <= 1; near++)
			check_integer(power + near);
	check_integer(~0ULL);
	check_integer(1ULL << 63);
	for (u32 i = 0; i < 10000; i++)
		check_integer(i * 10001ULL);
	for (u32 i = 0; i < 50000; i++)
		check_integer(random_bits(&seed) >> i % 64);
}

TEST(reals_are_short_and_read_back_the_same)
{
	static const char *const texts[] = { "0",   "0.85",  "-12.000001",
					     "100", "1e-07", "1e+300",
					     "inf", "nan",   "0.30000000000000004" };
	char text[NUMBER_ROOM + 1];
	u64 seed = 2;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		*number_f64(text, strtod(texts[i], NULL)) = '\0';
		assert_string_equal(text, texts[i]);
	}
	for (u32 i = 0; i < 20000; i++) {
		double value = (double)(s64)random_bits(&seed) / pow(10, i % 30);

		if (i % 2)
			value = round(value * 100) / 100;
		*number_f64(text, value) = '\0';
		assert_true(strtod(text, NULL) == value);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_print_as_libc_prints_them),
		cmocka_unit_test(reals_are_short_and_read_back_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
