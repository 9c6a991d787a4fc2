// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <malloc.h>
#include <stdio.h>
#include <sys/prctl.h>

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
	/*
	 * Threads' stacks are large enough to set khugepaged to work, which interrupts other CPUs to
	 * drain their lists of pages, and could make 2 MB of a stack's one page.
	 */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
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
