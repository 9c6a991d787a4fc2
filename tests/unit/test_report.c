// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What kmetric report reads from people: times and files of coordinates. And its bins. */
#include <math.h>
#include <time.h>

#include "cli/report/coordinates.h"
#include "cli/report/grid.h"
#include "cli/report/when.h"
#include "unit.h"

#define MIDNIGHT 1767222000.0 /* of 1 January 2026, in central Europe */
#define NOW	 (MIDNIGHT + 12 * 3600)

static struct roster roster;
static struct place places[3];
static struct error error;

TEST(times_are_read_as_people_type_them)
{
	static const struct {
		const char *text;
		double seconds;
	} cases[] = {
		{ "2026-01-01", MIDNIGHT },
		{ "2026/1/1", MIDNIGHT },
		{ "20260101", MIDNIGHT },
		{ "2026-01-01 08:30", MIDNIGHT + 30600 },
		{ "2026-01-01T08:30:15.25", MIDNIGHT + 30615.25 },
		{ "2026-01-01T00:00:00Z", MIDNIGHT + 3600 },
		{ "2026-01-01 00:00 UTC", MIDNIGHT + 3600 },
		{ "2026-01-01T00:00-05:30", MIDNIGHT + 6.5 * 3600 },
		{ "2026-07-01", MIDNIGHT + 181 * 86400 - 3600 },
		{ "8:30", MIDNIGHT + 30600 },
		{ "today", MIDNIGHT },
		{ "Yesterday 23:00", MIDNIGHT - 3600 },
		{ "now", NOW },
		{ "-2h", NOW - 7200 },
		{ "now-1h30m", NOW - 5400 },
		{ "7d ago", NOW - 7 * 86400 },
		{ "90s", NOW - 90 },
		{ "1700000000.5", 1700000000.5 },
		{ "@12", 12 },
		{ "0", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		double seconds = NAN;

		if (when_parse(cases[i].text, NOW, &seconds, &error) || seconds != cases[i].seconds)
			fail_msg("%s is %f", cases[i].text, seconds);
	}
	assert_string_equal(when_text(MIDNIGHT + 0.25), "2026-01-01 00:00:00.250");
}

TEST(what_is_no_time_or_could_be_two_is_refused)
{
	static const char *const texts[] = { "",    "2026-02-30",    "01/02/2026",	 "2026",
					     "-2",  "1700000000000", "2026-01-01 25:00", "8:30pm",
					     "nan", "2026-01-01x" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (!when_check(texts[i], &error))
			fail_msg("%s was taken", texts[i]);
}

static int parse(const char *text, size_t size)
{
	memset(places, 0, sizeof(places));
	return coordinates_parse("f", text, size ?: strlen(text), &roster, places, &error);
}

static void assert_places(const char *text, size_t size)
{
	static const double wanted[2][3] = { { 0, 1, 2 }, { 3, 4.5, -5 } };

	if (parse(text, size))
		fail_msg("%s: %s", text, error.text);
	assert_memory_equal(places[0].at, wanted[0], sizeof(wanted[0]));
	assert_memory_equal(places[1].at, wanted[1], sizeof(wanted[1]));
	assert_int_equal(places[2].line, 0);
}

TEST(coordinates_are_read_as_people_save_them)
{
	static const char *const texts[] = {
		"n1 0 1 2\nn2 3 4.5 -5\n",
		"\xef\xbb\xbfn1,0,1,2\r\n\r\nn2, 3, 4.5, -5,\r\n,,,\r\n",
		"# the x y z of each node\n  n1\t0  1 2 # first\rN2 (3, 4.5, -5)\rgone 1 1 1",
		"Our torus\n\nZ;Rack;Host name;X;Y\n2;7;n1;0;1\n-5;7;\"n2\";3;4,5\n;7;n3;;\nTotal;2\n",
		"#z y x node\n2 1 0 n1\n2 1 0 n1\n-5 4.5 3 n2\n",
		"\"id\",\"mesh_x\",\"mesh_y\",\"mesh_z\",\"note\"\nn1,0,1,2,\"a, \"\"b\"\"\"\nn2,3,4.5,-5,\n",
	};
	static const u16 wide[] = u"\ufeffn1\t0\t1\t2\r\nn2\t3\t4.5\t-5";

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_places(texts[i], 0);
	assert_places((const char *)wide, sizeof(wide) - 2);
}

TEST(bad_coordinates_name_the_line)
{
	static const char *const cases[][2] = {
		{ "n1 0 1 2\r\nn2 3 4\r\n", "f:2: n2 has no z" },
		{ "n1,0,one,2\n", "f:1: n1's y is 'one'" },
		{ "n1 0 nan 2\n", "f:1: n1's y is 'nan'" },
		{ "n1;1,000;1;2\n", "f:1: n1's x is '1,000'" },
		{ "n1;1.200;1;2\n", "f:1: n1's x is '1.200'" },
		{ "n1 7 0 1 2\n", "f:1: 5 fields, not 4" },
		{ "n1 0 1 2\n\nn1 0 1 3\n", "f:3: line 1 puts n1 somewhere else" },
		{ "m1 0 1 2\n", "f places none of the nodes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(cases[i][0], 0), -EINVAL);
		assert_contains(error.text, cases[i][1]);
	}
	assert_int_equal(parse("n1 0 1 2\0", 9), -EINVAL);
	assert_contains(error.text, "not a text file");
}

TEST(any_text_is_read_or_refused)
{
	static const char *const words[] = { "n1", "n2", "x",  "y", "z", "1", ",",  ";",
					     " ",  "\t", "\"", "'", "#", "(", "\n", "\r" };
	u64 seed = 1;

	for (int round = 0; round < 5000; round++) {
		char text[128] = "", *end = text;

		for (u32 count = unit_random(&seed) % 60; count; count--)
			end = stpcpy(end, words[unit_random(&seed) % ARRAY_SIZE(words)]);
		if (!parse(text, 0))
			assert_true(places[0].line || places[1].line);
	}
}

TEST(each_tick_has_its_own_bin)
{
	struct grid grid;

	grid_init(&grid, grid_bins(NOW + 0.01, NOW + 3, 0.01, 300), 1);
	assert_int_equal(grid.bins.count, 300);
	for (int tick = 1; tick <= 300; tick++)
		grid_add(&grid, 0, GRID_MEAN, NOW + tick / 100.0, tick);
	for (u32 bin = 0; bin < 300; bin++)
		assert_true(grid.values[bin] == bin + 1);
	grid_free(&grid);
}

TEST(a_slow_node_has_no_holes_but_an_outage_does)
{
	struct grid grid;

	grid_init(&grid, grid_bins(0, 30, 1, 100), 1);
	for (int time = 0; time <= 30; time += time == 12 ? 9 : 3)
		grid_add(&grid, 0, GRID_MAX, time, 1);
	grid_bridge(&grid);
	for (u32 bin = 0; bin <= 30; bin++)
		assert_int_equal(!!isnan(grid.values[bin]), bin > 12 && bin < 21);
	grid_free(&grid);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_are_read_as_people_type_them),
		cmocka_unit_test(what_is_no_time_or_could_be_two_is_refused),
		cmocka_unit_test(coordinates_are_read_as_people_save_them),
		cmocka_unit_test(bad_coordinates_name_the_line),
		cmocka_unit_test(any_text_is_read_or_refused),
		cmocka_unit_test(each_tick_has_its_own_bin),
		cmocka_unit_test(a_slow_node_has_no_holes_but_an_outage_does),
	};
	struct string_list names = { 0 };
	int failed;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	parse_list("n3 n1 n2", &names);
	roster_init(&roster, &names);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	roster_free(&roster);
	string_list_free(&names);
	return failed;
}
