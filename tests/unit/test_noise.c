// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The analysis of kmetric noise, on planted traces. */
#include <math.h>

#include "cli/noise/trace.h"
#include "lib/xalloc.h"
#include "unit.h"

#define US	1000ULL
#define MS	(1000 * US)
#define SECOND	(1000 * MS)
#define QUANTUM (100 * US)

/* Something that takes the CPU. With no period it comes at random, about every @jitter. */
struct source {
	u64 length, period, jitter, next;
	u64 spread; /* added to the length, at random */
	bool drifts;
	u64 pause_from, pause_until;
};

static u64 below(u64 *seed, u64 limit)
{
	return limit * (unit_random(seed) / 0x1p32);
}

static u64 strike(struct source *source, u64 *late, u64 *seed)
{
	bool paused = source->next >= source->pause_from && source->next < source->pause_until;

	if (!source->period) {
		source->next += source->jitter * -log((unit_random(seed) + 1.0) / 0x1p32);
	} else {
		source->next += source->period - (source->drifts ? 0 : *late);
		*late = below(seed, source->jitter);
		source->next += *late;
	}
	return paused ? 0 : source->length + below(seed, source->spread);
}

static struct trace plant(struct source *sources, u32 count, u64 duration, u64 seed)
{
	struct trace trace = { .quanta = xrealloc(NULL, duration / QUANTUM + 1, sizeof(u64)) };
	u64 late[8] = { 0 };

	for (u64 now = 0; now < duration;) {
		u64 end = now + QUANTUM + below(&seed, 200);

		for (u32 i = 0; i < count; i++)
			while (sources[i].next < end)
				end += strike(&sources[i], &late[i], &seed);
		trace.quanta[trace.nr_quanta++] = end - now;
		now = end;
	}
	trace_analyse(&trace, US);
	return trace;
}

static const struct train *expect_train(const struct trace *trace, u64 length, u64 period)
{
	for (u32 i = 0; i < trace->nr_trains; i++)
		if (fabs(trace->trains[i].period / period - 1) < 0.005 &&
		    fabs((double)trace->trains[i].length / length - 1) < 0.1)
			return &trace->trains[i];
	for (u32 i = 0; i < trace->nr_trains; i++)
		print_error("found %llu ns every %.0f ns\n", trace->trains[i].length,
			    trace->trains[i].period);
	fail_msg("%llu ns every %llu ns was not found", length, period);
	return trace->trains;
}

TEST(one_source_is_found_exactly)
{
	struct source source = { 400 * US, SECOND, .next = 300 * MS };
	struct trace trace = plant(&source, 1, 10 * SECOND, 1);

	assert_int_equal(trace.nr_trains, 1);
	assert_int_equal(trace.nr_disturbances, 10);
	assert_int_equal(expect_train(&trace, 400 * US, SECOND)->count, 10);
	assert_in_range(trace.disturbed, 3998 * US, 4002 * US);
	trace_destroy(&trace);
}

TEST(rare_sources_are_found_beneath_a_tick_and_random_noise)
{
	for (u64 seed = 1; seed <= 5; seed++) {
		struct source sources[] = {
			{ 3 * US, 4 * MS, .spread = 4 * US },
			/* On the tick, as a timer of the kernel is. */
			{ 60 * US, 100 * MS, .next = 8 * MS },
			{ 700 * US, 333 * MS, .jitter = 3 * MS, .next = seed * 50 * MS },
			{ 2 * US, .jitter = 10 * MS, .spread = 100 * US },
			{ 100 * US, .jitter = 200 * MS, .spread = 5 * MS },
		};
		struct trace trace = plant(sources, ARRAY_SIZE(sources), 8 * SECOND, seed);

		assert_in_range(expect_train(&trace, 5 * US, 4 * MS)->count, 1750, 2000);
		expect_train(&trace, 65 * US, 100 * MS);
		expect_train(&trace, 700 * US, 333 * MS);
		assert_int_equal(trace.nr_trains, 3);
		trace_destroy(&trace);
	}
}

TEST(sources_of_one_length_are_told_apart)
{
	struct source sources[] = { { 50 * US, 10 * MS, .next = MS },
				    { 50 * US, 73 * MS, .next = 4 * MS } };
	struct trace trace = plant(sources, 2, 3 * SECOND, 1);

	expect_train(&trace, 50 * US, 10 * MS);
	expect_train(&trace, 50 * US, 73 * MS);
	assert_int_equal(trace.nr_trains, 2);
	trace_destroy(&trace);
}

TEST(a_source_that_drifts_and_pauses_is_one_train)
{
	struct source source = {
		200 * US,	49 * MS + 500 * US,	  .jitter = MS,
		.drifts = true, .pause_from = 2 * SECOND, .pause_until = 3 * SECOND
	};
	struct trace trace = plant(&source, 1, 6 * SECOND, 1);

	assert_int_equal(expect_train(&trace, 200 * US, 50 * MS)->count, trace.nr_disturbances);
	assert_int_equal(trace.nr_trains, 1);
	trace_destroy(&trace);
}

TEST(a_source_is_found_on_a_cpu_that_is_taken_away_half_the_time)
{
	struct source sources[] = { { 3 * MS, .jitter = 12 * MS, .spread = 6 * MS },
				    { 300 * US, 20 * MS, .next = MS } };
	struct trace trace = plant(sources, 2, 5 * SECOND, 1);

	expect_train(&trace, 300 * US, 20 * MS);
	trace_destroy(&trace);
}

TEST(random_noise_has_no_period)
{
	for (u64 seed = 1; seed <= 30; seed++) {
		struct source sources[] = {
			{ 2 * US, .jitter = 300 * US << seed % 10, .spread = 10 * US },
			{ 20 * US, .jitter = 50 * MS, .spread = 2 * MS },
			/* Other tasks, which leave only bursts of the above to be seen. */
			{ 4 * MS, .jitter = 20 * MS, .spread = 20 * MS },
		};
		struct trace trace = plant(sources, 2 + seed % 3 / 2, SECOND, seed);

		assert_true(trace.nr_disturbances > 10);
		assert_int_equal(trace.nr_trains, 0);
		trace_destroy(&trace);
	}
}

TEST(a_change_of_clock_speed_is_no_lasting_disturbance)
{
	struct trace trace = { .quanta = xzalloc(10000 * sizeof(u64)), .nr_quanta = 10000 };

	for (u32 i = 0; i < trace.nr_quanta; i++)
		trace.quanta[i] = i < 7000 ? QUANTUM : QUANTUM * 5 / 4;
	trace_analyse(&trace, US);
	assert_true(trace.nr_disturbances <= 32);
	trace_destroy(&trace);
}

TEST(percentiles_span_the_traces)
{
	struct trace traces[2] = { 0 };

	for (u32 cpu = 0; cpu < 2; cpu++) {
		traces[cpu].quanta = xzalloc(500 * sizeof(u64));
		for (u32 i = 0; i < 500; i++)
			traces[cpu].quanta[traces[cpu].nr_quanta++] = 1000 - 2 * i - cpu;
		trace_analyse(&traces[cpu], US);
	}
	assert_int_equal(traces_percentile(traces, 2, 0), 1);
	assert_int_equal(traces_percentile(traces, 2, 0.5), 500);
	assert_int_equal(traces_percentile(traces, 2, 0.999), 999);
	assert_int_equal(traces_percentile(traces, 2, 1), 1000);
	assert_int_equal(traces_percentile(traces, 1, 0), 2);
	trace_destroy(&traces[0]);
	trace_destroy(&traces[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_source_is_found_exactly),
		cmocka_unit_test(rare_sources_are_found_beneath_a_tick_and_random_noise),
		cmocka_unit_test(sources_of_one_length_are_told_apart),
		cmocka_unit_test(a_source_that_drifts_and_pauses_is_one_train),
		cmocka_unit_test(a_source_is_found_on_a_cpu_that_is_taken_away_half_the_time),
		cmocka_unit_test(random_noise_has_no_period),
		cmocka_unit_test(a_change_of_clock_speed_is_no_lasting_disturbance),
		cmocka_unit_test(percentiles_span_the_traces),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
