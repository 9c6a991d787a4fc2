// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric top is a program of its own, so that kmetric needs no ncurses. */
#include <limits.h>
#include <unistd.h>

#include "cli/commands.h"
#include "lib/log.h"

int top_main(int argc, char **argv)
{
	char path[PATH_MAX + sizeof("kmetric-top")] = "";

	(void)argc;
	if (readlink("/proc/self/exe", path, PATH_MAX) < 0)
		path[0] = '\0';
	memcpy((char *)basename(path), "kmetric-top", sizeof("kmetric-top"));
	argv[0] = "kmetric";
	execvp(path, argv);
	log_error("cannot run %s: %s", path, strerror(errno));
	return EXIT_FAILURE;
}
