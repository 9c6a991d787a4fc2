// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Prints a metric of every instance of a set, at each of the next samples. A counter is shown as
 * its rate. It is valid C and C++.
 *
 *	cc watch.c -o watch $(pkg-config --cflags --libs kmetric)
 *	./watch cpu idle 5
 */
#include <err.h>
#include <kmetric.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print(struct kmetric_snapshot *now, struct kmetric_snapshot *before, const char *metric)
{
	int column = kmetric_snapshot_column(now, metric);
	const struct kmetric_column_info *about = kmetric_snapshot_describe_column(now, column);
	char instance[KMETRIC_STRING_SIZE];
	double value;

	if (!about)
		errx(1, "there is no metric %s", metric);
	for (int row = 0; !kmetric_snapshot_instance(now, row, instance, sizeof(instance)); row++) {
		int err = about->is_counter ?
				  kmetric_snapshot_rate(now, before, row, column, &value) :
				  kmetric_snapshot_double(now, row, column, &value);

		if (!err)
			printf("%-12s %14.1f %s%s\n", instance, value, about->unit,
			       about->is_counter ? "/s" : "");
	}
}

int main(int argc, char **argv)
{
	struct kmetric_snapshot *now, *before;
	struct kmetric_set *set;
	struct kmetric *km;

	if (argc != 4)
		errx(2, "usage: watch SET METRIC COUNT");
	if (kmetric_open(NULL, &km) || kmetric_get_set(km, argv[1], &set))
		errx(1, "%s", kmetric_last_error());
	if (kmetric_snapshot_new(set, &now) || kmetric_snapshot_new(set, &before))
		errx(1, "out of memory");
	kmetric_snapshot_take(now);
	for (long count = strtol(argv[3], NULL, 10); count > 0; count--) {
		int result = kmetric_snapshot_take_next(now, 60000);

		if (result < 0)
			errx(1, "no sample: %s", strerror(-result));
		kmetric_snapshot_take_earlier(before, 1);
		print(now, before, argv[2]);
	}
	kmetric_snapshot_free(before);
	kmetric_snapshot_free(now);
	kmetric_close(km);
	return 0;
}
