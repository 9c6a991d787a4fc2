// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Some commands are programs of their own, so that kmetric needs neither ncurses nor SQLite. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "lib/log.h"

#define MAX_NAME_SIZE 32

int external_main(int argc, char **argv)
{
	char path[PATH_MAX + MAX_NAME_SIZE] = "";

	(void)argc;
	if (readlink("/proc/self/exe", path, PATH_MAX) < 0)
		path[0] = '\0';
	snprintf((char *)basename(path), MAX_NAME_SIZE, "kmetric-%s", argv[0]);
	argv[0] = "kmetric";
	execvp(path, argv);
	log_error("cannot run %s: %s", path, strerror(errno));
	return EXIT_FAILURE;
}
