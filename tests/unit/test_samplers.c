// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gathering rows, and the samplers' parsers on buffers. */
#include <stdio.h>

#include "collector/mset.h"
#include "collector/samplers.h"
#include "collector/scan.h"
#include "lib/xalloc.h"
#include "unit.h"

#define MISSING 0xdeadULL

/* A set and its rows as they would be published. */
struct parsed {
	struct mset set;
	struct row_shape shape;
	struct kmetric_sample *sample;
	int err;
};

static void publish(struct parsed *parsed)
{
	parsed->shape = mset_shape(&parsed->set);
	parsed->sample = xzalloc(sample_size(&parsed->shape, parsed->set.nr_rows));
	mset_copy_rows(&parsed->set, parsed->sample);
}

static void parse(struct parsed *parsed, const struct sampler_ops *ops, const char *text)
{
	/* With no byte to spare, so that the sanitizer sees a read past the end. */
	char *copy = xstrdup(text);

	assert_ok(mset_init(&parsed->set, ops->name, &ops->set));
	mset_begin(&parsed->set);
	if (ops == &lustre_sampler)
		mset_row(&parsed->set, "fs", 2);
	parsed->err = ops->parse(&parsed->set, copy);
	publish(parsed);
	free(copy);
}

static void parsed_free(struct parsed *parsed)
{
	mset_destroy(&parsed->set);
	free(parsed->sample);
}

static u64 value_of(struct parsed *parsed, u32 row, const char *name)
{
	const char *at = sample_row(&parsed->shape, parsed->sample, row);
	int metric = mset_find(&parsed->set, name, strlen(name));

	assert_true(row < parsed->set.nr_rows);
	if (metric < 0 || row_is_missing(&parsed->shape, at, metric))
		return MISSING;
	return row_numbers(&parsed->shape, at)[metric];
}

TEST(metrics_added_in_a_later_row_leave_earlier_rows_and_texts_alone)
{
	static const struct kmetric_metric_desc table[] = {
		METRIC_GAUGE("first", ""),
		METRIC("text", "", KMETRIC_TEXT, KMETRIC_GAUGE),
	};
	struct mset_spec spec = MSET_SPEC(table, 8);
	struct parsed parsed;
	struct mset *set = &parsed.set;
	const char *row;

	assert_ok(mset_init(set, "set", &spec));
	mset_begin(set);
	for (u32 i = 0; i < 200; i++) {
		struct kmetric_metric_desc metric = METRIC_GAUGE("", "");

		mset_row(set, metric.name, sprintf(metric.name, "m%u", i));
		mset_put(set, 0, i);
		mset_put(set, mset_add(set, &metric), 1000 + i);
		if (i % 2)
			mset_put_text(set, 1, "odd", 3);
	}
	publish(&parsed);
	for (u32 i = 0; i < 200; i++) {
		row = sample_row(&parsed.shape, parsed.sample, i);
		assert_int_equal(value_of(&parsed, i, "first"), i);
		assert_int_equal(value_of(&parsed, i, row), 1000 + i);
		assert_int_equal(value_of(&parsed, (i + 1) % 200, row), MISSING);
		assert_int_equal(row_is_missing(&parsed.shape, row, 201), !(i % 2));
		assert_string_equal(row_text(&parsed.shape, row, 201), i % 2 ? "odd" : "");
	}
	assert_int_equal(metrics_check(set->metrics, 202, 8), 1);
	parsed_free(&parsed);
}

TEST(labels_that_differ_only_beyond_the_limit_stay_apart)
{
	struct parsed parsed;

	parse(&parsed, &netdev_sampler, "a-very-long-interface-1: 1\na-very-long-interface-2: 2\n");
	assert_memory_equal(sample_row(&parsed.shape, parsed.sample, 0), "a-very-lo~", 10);
	assert_memory_not_equal(sample_row(&parsed.shape, parsed.sample, 0),
				sample_row(&parsed.shape, parsed.sample, 1), 16);
	parsed_free(&parsed);
}

TEST(a_number_beyond_64_bits_is_no_number)
{
	const char *text = "18446744073709551615 18446744073709551616 184467440737095516150 7";
	u64 value;

	assert_true(scan_u64(&text, &value) && value == ~0ULL);
	assert_false(scan_u64(&text, &value));
	assert_false(scan_u64(&text, &value));
	assert_true(scan_u64(&text, &value) && value == 7);
}

static const struct example {
	const struct sampler_ops *ops;
	const char *text;
	const char *odd;  /* the metric whose field is odd */
	const char *next; /* one after it, which holds 42 */
} examples[] = {
	{ &meminfo_sampler, "MemTotal: -3 kB\nwhat is this\n\nMemFree:   42 kB", "MemTotal",
	  "MemFree" },
	{ &vmstat_sampler, "pgfault 1e9\npgmajfault 42\r\n", "pgfault", "pgmajfault" },
	{ &numa_sampler, "\nNode 0 MemFree: ? kB\nNode 0 MemUsed: 42 kB\n", NULL, NULL },
	{ &cpu_sampler, "cpufreq 1\ncpu0 1 x 42 4\n", "nice", "system" },
	{ &kstat_sampler, "cpu 1\nintr 1 2\nctxt lots\nprocesses 42\n", "ctxt", "processes" },
	{ &loadavg_sampler, "0.25 nan 3.00 1/2 3\n", NULL, NULL },
	{ &netdev_sampler, "Inter-| Receive\n  eth0:12345678901 ?? 42 0\n", "rx_packets",
	  "rx_errs" },
	{ &diskstats_sampler, "7 0 loop0 0 0\n8 0 sda 1 2 3 -4 42 6\n", "read_time", "writes" },
	{ &interrupts_sampler, " CPU0 CPU3\n 9: 42 1 x\nERR: 5\n", "timer", "total" },
	{ &pressure_sampler, "some avg10=0.00 avg60=0.10 avg300=2.00 total=9\n", NULL, NULL },
	{ &lustre_sampler, "read_bytes 42 samples [B] 1 2 x\nnovel 1 samples [reqs]\n",
	  "read_bytes", "read" },
	{ &lustre_sampler, "open ? samples [usec] 1 2 42 9\n", "open", "open_time" },
	{ &lnet_sampler, "0 x 42 0 0 0 0 0 0 0 0\n", "msgs_max", "errors" },
	{ &nfs_sampler, "net 0\nproc3 2 1 42 7\nproc9 1 1\n", "v3_setattr", "v3_getattr" },
	{ &nfsd_sampler, "io x 42\nproc4ops 4 0 0 0 1\n", "read_bytes", "write_bytes" },
	{ &nfsmount_sampler,
	  "device a:/ mounted on /m with fstype nfs statvers=1.1\n\tbytes:\t1 1\n"
	  "device b:/ mounted on /m with fstype nfs4 statvers=1.1\n\tbytes:\tx 42\n"
	  "\tper-op statistics\n\t READ: 1 1 0 2 3 4 5 6\n",
	  "read_bytes", "write_bytes" },
	{ &files_sampler, "a: 1.5 W\nb=7@1.2\n", NULL, NULL },
};

TEST(an_odd_field_or_line_costs_only_its_own_value)
{
	for (const struct example *e = examples; e < examples + ARRAY_SIZE(examples); e++) {
		struct parsed parsed;

		parse(&parsed, e->ops, e->text);
		assert_ok(parsed.err);
		if (e->odd) {
			assert_int_equal(value_of(&parsed, 0, e->odd), MISSING);
			assert_int_equal(value_of(&parsed, 0, e->next), 42);
		}
		parsed_free(&parsed);
	}
}

TEST(text_with_no_value_is_an_error_and_not_zeros)
{
	for (const struct example *e = examples; e < examples + ARRAY_SIZE(examples); e++) {
		struct parsed parsed;

		parse(&parsed, e->ops, "nothing to see\n");
		assert_int_equal(parsed.err, -EBADMSG);
		parsed_free(&parsed);
	}
}

TEST(damaged_text_still_gives_a_valid_set)
{
	static const char bytes[] = " \t\n:=.-@[09x\xff";
	u64 seed = 1;

	for (u32 round = 0; round < 10000; round++) {
		const struct example *e = &examples[round % ARRAY_SIZE(examples)];
		char *text = xstrdup(e->text);
		struct parsed parsed;

		for (u32 i = unit_random(&seed) % 6; i; i--)
			text[unit_random(&seed) % strlen(e->text)] =
				bytes[unit_random(&seed) % sizeof(bytes)];
		parse(&parsed, e->ops, text);
		if (parsed.shape.nr_metrics)
			assert_ok(metrics_check(parsed.set.metrics, parsed.shape.nr_metrics, 0));
		for (u32 row = 0; parsed.shape.label_size && row < parsed.set.nr_rows; row++)
			assert_true(sample_row(&parsed.shape, parsed.sample, row)[0]);
		parsed_free(&parsed);
		free(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(metrics_added_in_a_later_row_leave_earlier_rows_and_texts_alone),
		cmocka_unit_test(labels_that_differ_only_beyond_the_limit_stay_apart),
		cmocka_unit_test(a_number_beyond_64_bits_is_no_number),
		cmocka_unit_test(an_odd_field_or_line_costs_only_its_own_value),
		cmocka_unit_test(text_with_no_value_is_an_error_and_not_zeros),
		cmocka_unit_test(damaged_text_still_gives_a_valid_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
