// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Prints one metric of every node that a collector or an aggregator serves.
 *
 *	cc remote.c -o remote $(pkg-config --cflags --libs kmetric-remote)
 *	./remote svc1:10412 meminfo MemFree /etc/kmetric/key
 */
#include <err.h>
#include <inttypes.h>
#include <kmetric.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	struct kmetric_set_name *names;
	struct kmetric *km;
	int count;

	if (argc < 4)
		errx(2, "usage: remote HOST:PORT SET METRIC [KEY]");
	if (kmetric_open_remote(argv[1], argv[4], 10000, &km))
		errx(1, "%s", kmetric_last_error());
	count = kmetric_list_sets(km, &names);
	for (int i = 0; i < count; i++) {
		struct kmetric_metric *metric;
		struct kmetric_set *set;
		uint64_t value;
		int result;

		if (strcmp(names[i].name, argv[2]))
			continue;
		if (kmetric_get_node_set(km, names[i].node, argv[2], &set) ||
		    kmetric_get_metric(set, argv[3], &metric))
			errx(1, "%s", kmetric_last_error());
		result = kmetric_get_u64(metric, &value);
		if (result >= 0)
			printf("%s %" PRIu64 "%s\n", names[i].node, value,
			       result == KMETRIC_STALE ? " (stale)" : "");
	}
	free(names);
	kmetric_close(km);
	return count < 0;
}
