// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/fold.h>
#include <stdio.h>

#include "lib/xalloc.h"
#include "unit.h"

#define NR_CPUS 1100

TEST(rows_follow_the_online_cpus_and_stay_within_their_room)
{
	static unsigned long online[NR_CPUS / 64 + 1];
	static u64 array[NR_CPUS][8];
	struct fold fold = { array[0], NR_CPUS, 8, 1, KMETRIC_FOLD_PER_CPU, online };
	struct row_shape shape = row_shape_of(1, 0, fold_label_size(&fold));
	char *rows = xzalloc((size_t)1000 / 3 * shape.size), label[16];

	for (u32 cpu = 100; cpu < NR_CPUS - 1; cpu += 3) {
		online[cpu / 64] |= 1UL << cpu % 64;
		array[cpu][0] = 7ULL * cpu;
	}
	assert_int_equal(fold_rows(&fold, &shape, rows, 1000 / 3), 1000 / 3);
	for (u32 i = 0; i < 1000 / 3; i++) {
		const char *row = rows + (size_t)i * shape.size;

		snprintf(label, sizeof(label), "cpu%u", 100 + 3 * i);
		assert_string_equal(row, label);
		assert_int_equal(row_numbers(&shape, row)[0], 7 * (100 + 3 * i));
	}
	online[0] = 3;
	assert_int_equal(fold_rows(&fold, &shape, rows, 1000 / 3), 1000 / 3 + 2);
	free(rows);
}

TEST(the_largest_key_fits_its_label)
{
	u64 array[3][2] = { { 0, 1 }, { ~0ULL, 2 }, { 10, KMETRIC_FOLD_MISSING } };
	struct fold fold = { array[0], 3, 2, 1, KMETRIC_FOLD_KEYED, NULL };
	struct row_shape shape = row_shape_of(1, 0, fold_label_size(&fold));
	char *rows = xzalloc(2UL * shape.size);

	assert_int_equal(fold_rows(&fold, &shape, rows, 2), 2);
	assert_string_equal(rows, "18446744073709551615");
	assert_false(row_is_missing(&shape, rows, 0));
	assert_string_equal(rows + shape.size, "10");
	assert_true(row_is_missing(&shape, rows + shape.size, 0));
	free(rows);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_follow_the_online_cpus_and_stay_within_their_room),
		cmocka_unit_test(the_largest_key_fits_its_label),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
