// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "unit.h"

#include <stdio.h>

#include "lib/clock.h"
#include "lib/hostlist.h"
#include "lib/xalloc.h"

static struct error error;

TEST(durations_take_units_and_fractions)
{
	static const struct {
		const char *text;
		u64 ns;
	} cases[] = {
		{ "0", 0 },
		{ "10ms", 10 * NSEC_PER_MSEC },
		{ "1.5s", 1500 * NSEC_PER_MSEC },
		{ ".25 S", 250 * NSEC_PER_MSEC },
		{ "2m", 120 * NSEC_PER_SEC },
		{ "1h30m", 5400 * NSEC_PER_SEC },
		{ "7 days", 604800 * NSEC_PER_SEC },
	};
	static const char *const bad[] = { "", "s", "-1s", "1x", "1s2", "1..5s", "1e3s", "1,5s" };
	u64 ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(parse_duration(cases[i].text, &ns, &error));
		assert_int_equal(ns, cases[i].ns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_duration(bad[i], &ns, &error), -EINVAL);
	assert_int_equal(parse_duration("999999d", &ns, &error), -ERANGE);
	assert_int_equal(parse_duration("10", &ns, &error), -EINVAL);
	assert_contains(error.text, "10s or 10ms");
}

TEST(a_formatted_duration_reads_back)
{
	u64 seed = 1, back;

	assert_string_equal(duration_text(1500 * NSEC_PER_MSEC), "1.5s");
	assert_string_equal(duration_text(120 * NSEC_PER_SEC), "2m");
	assert_string_equal(duration_text(90 * NSEC_PER_SEC), "90s");
	for (int i = 0; i < 10000; i++) {
		u64 ns = ((u64)unit_random(&seed) << 31 | unit_random(&seed)) >> i % 64;

		assert_ok(parse_duration(duration_text(ns), &back, &error));
		assert_int_equal(back, ns);
	}
}

TEST(sizes_numbers_and_booleans_are_checked)
{
	bool flag;
	u64 value;

	assert_ok(parse_size("1.5M", &value, &error));
	assert_int_equal(value, 3 << 19);
	assert_ok(parse_size("2 GiB", &value, &error));
	assert_int_equal(value, 2ULL << 30);
	assert_int_equal(parse_size("1K1", &value, &error), -EINVAL);
	assert_int_equal(parse_size("99999999T", &value, &error), -ERANGE);
	assert_ok(parse_uint("010", 0, 10, &value, &error));
	assert_int_equal(value, 10);
	assert_int_equal(parse_uint("-1", 0, ~0ULL, &value, &error), -EINVAL);
	assert_int_equal(parse_uint("18446744073709551616", 0, ~0ULL, &value, &error), -ERANGE);
	assert_ok(parse_bool("On", &flag, &error));
	assert_true(flag);
	assert_int_equal(parse_bool("", &flag, &error), -EINVAL);
}

static void assert_expands(const char *text, const char *expected)
{
	struct string_list names = { 0 };
	char joined[256] = "", *end = joined;

	assert_ok(hostlist_expand(text, &names, &error));
	for (u32 i = 0; i < names.count; i++)
		end += sprintf(end, "%s%s", i ? " " : "", names.items[i]);
	assert_string_equal(joined, expected);
	string_list_free(&names);
}

TEST(host_lists_expand)
{
	assert_expands("node[008-010]:1", "node008:1 node009:1 node010:1");
	assert_expands("127.0.0.1:[9-10], b\tc,,", "127.0.0.1:9 127.0.0.1:10 b c");
	assert_expands("a[1-2, 7]b[1-2]", "a1b1 a1b2 a2b1 a2b2 a7b1 a7b2");
	assert_expands("[::1]:9000,[fe80::1%eth0]:[1-2]",
		       "[::1]:9000 [fe80::1%eth0]:1 [fe80::1%eth0]:2");
}

TEST(bad_or_huge_host_lists_are_refused)
{
	static const char *const bad[] = { "a[",   "a]",    "a[]",  "a[2-1]", "a[1-]",
					   "a[x]", "a[1,]", "[::1", "a[[1]]" };
	struct string_list names = { 0 };
	char *long_name = xasprintf("%0300d[1-2]", 0);

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(hostlist_expand(bad[i], &names, &error), -EINVAL);
	assert_ok(hostlist_check("a[1-1000]b[1-1000]", &error));
	assert_int_equal(hostlist_expand("x,a[1-1000]b[1-1000]", &names, &error), -E2BIG);
	assert_int_equal(hostlist_check("[0-999999999999999999][0-999999999999999999]", &error),
			 -E2BIG);
	assert_int_equal(hostlist_expand(long_name, &names, &error), -ENAMETOOLONG);
	assert_int_equal(names.count, 0);
	free(long_name);
}

TEST(membership_knows_ranges_and_wildcards)
{
	struct hostlist *list;

	assert_ok(hostlist_new("n[01-20],login*,r[1-2]c?", &list, &error));
	assert_true(hostlist_contains(list, "n07"));
	assert_true(hostlist_contains(list, "login-a"));
	assert_true(hostlist_contains(list, "r2c9"));
	assert_false(hostlist_contains(list, "n7"));
	assert_false(hostlist_contains(list, "r3c9"));
	hostlist_free(list);
}

static char *fold(struct string_list *names)
{
	hostlist_sort((const char **)names->items, names->count);
	return hostlist_fold((const char *const *)names->items, names->count);
}

TEST(folding_gives_ranges)
{
	struct string_list names = { 0 };
	char *text;

	assert_ok(hostlist_expand("x n[11,8-10,20]:7 127.0.0.1:[9000-9099] m[001-120]", &names,
				  &error));
	text = fold(&names);
	assert_string_equal(text, "127.0.0.1:[9000-9099],m[001-120],n[8-11,20]:7,x");
	free(text);
	string_list_free(&names);
}

TEST(a_folded_list_expands_to_the_same_names)
{
	u64 seed = 2;

	for (int round = 0; round < 300; round++) {
		struct string_list names = { 0 }, back = { 0 };
		char name[64], *text;

		for (int i = 0; i < 30; i++) {
			u32 r = unit_random(&seed);

			sprintf(name, r & 1 ? "n%0*u-%u" : "[::%0*u]:%u", r >> 1 & 3, (r >> 3) % 12,
				(r >> 12) % (round % 12 + 1));
			string_list_add(&names, name);
		}
		text = fold(&names);
		assert_ok(hostlist_expand(text, &back, &error));
		assert_int_equal(back.count, names.count);
		for (u32 i = 0; i < names.count; i++)
			assert_string_equal(back.items[i], names.items[i]);
		free(text);
		string_list_free(&names);
		string_list_free(&back);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_take_units_and_fractions),
		cmocka_unit_test(a_formatted_duration_reads_back),
		cmocka_unit_test(sizes_numbers_and_booleans_are_checked),
		cmocka_unit_test(host_lists_expand),
		cmocka_unit_test(bad_or_huge_host_lists_are_refused),
		cmocka_unit_test(membership_knows_ranges_and_wildcards),
		cmocka_unit_test(folding_gives_ranges),
		cmocka_unit_test(a_folded_list_expands_to_the_same_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
