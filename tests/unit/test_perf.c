// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Few test machines have counters that take turns, so here a pipe plays the kernel's part. */
#include "unit.h"

#include "collector/sampler.h"

#define MISSING (~0ULL)

static u64 published;

#define sampler_state(sampler)	     ((void *)(sampler))
#define sampler_note(sampler, ...)   ((void)(sampler), (void)snprintf(NULL, 0, __VA_ARGS__))
#define mset_put(set, metric, value) ((void)(set), published = (value))

#include "collector/samplers/perf.c" /* NOLINT(bugprone-suspicious-include) */

static void test_each_interval_is_scaled_by_its_own_share(void **state)
{
	static const struct {
		struct reading reading;
		bool is_alive;
		u64 total;
	} steps[] = {
		{ { 1, 100, 100, { 50 } }, true, 50 },
		{ { 1, 200, 125, { 60 } }, true, 90 },
		/* Scaling the totals would give 80 here: a fall. */
		{ { 1, 300, 225, { 60 } }, true, 90 },
		{ { 1, 400, 225, { 60 } }, true, MISSING },
		{ { 1, 500, 275, { 70 } }, true, 130 },
		/* What a CPU that has been offline gives. */
		{ { 1, 500, 275, { 70 } }, false, MISSING },
	};
	struct perf perf = { .nr_choices = 1 };
	struct cpu cpu = { .counters = xzalloc(sizeof(struct counter)) };
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);
	*cpu.counters = (struct counter){ .fd = ends[0], .nr_members = 1 };
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		assert_true(write(ends[1], &steps[i].reading, sizeof(struct reading)) > 0);
		published = MISSING;
		assert_int_equal(group_read((void *)&perf, &cpu, 0, NULL), steps[i].is_alive);
		assert_int_equal(published, steps[i].total);
	}
	close(ends[0]);
	close(ends[1]);
	free(cpu.counters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_interval_is_scaled_by_its_own_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
