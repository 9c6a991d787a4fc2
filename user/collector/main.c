// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <malloc.h>
#include <stdio.h>

#include "collector/collector.h"

int main(int argc, char **argv)
{
	/* It outlives this thread's part in the loop. */
	static struct collector collector;
	struct error error;
	int status = settings_start(&collector.settings, argc, argv);

	if (status != OPTIONS_RUN)
		return status;
	/* One heap for all threads, and large buffers go back to the kernel when they are freed. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	collector.argc = argc;
	collector.argv = argv;

	if (!collector.settings.check) {
		collector_run(&collector, &error);
	} else if (!collector_check(&collector, &error)) {
		puts("the configuration is valid");
		return EXIT_SUCCESS;
	}
	log_error("%s", error.text);
	return EXIT_FAILURE;
}
