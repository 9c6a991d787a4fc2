// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The least that any reader of /proc costs: one wake-up and six reads each interval, no parsing. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/parse.h"

int main(int argc, char **argv)
{
	static const char *const paths[] = { "/proc/meminfo", "/proc/vmstat",	 "/proc/stat",
					     "/proc/loadavg", "/proc/diskstats", "/proc/net/dev" };
	static char buffer[1 << 20];
	int fds[ARRAY_SIZE(paths)];
	struct error error;
	u64 interval;

	if (argc != 2 || parse_duration(argv[1], &interval, &error) || !interval) {
		fputs("usage: proc_floor INTERVAL\n", stderr);
		return 2;
	}
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		fds[i] = open(paths[i], O_RDONLY | O_CLOEXEC);
	for (;;) {
		/* Between a collector's ticks, so that neither warms the caches for the other. */
		struct timespec next =
			timespec_of(clock_next_tick(clock_wall(), interval, interval / 2));

		clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &next, NULL);
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
			if (fds[i] < 0 || pread(fds[i], buffer, sizeof(buffer), 0) < 0) {
				perror(paths[i]);
				return 1;
			}
		}
	}
}
