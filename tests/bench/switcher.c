// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* switcher RATE: makes that many context switches a second on one CPU, until it is killed. */
#include <err.h>
#include <sched.h>
#include <unistd.h>

#include "lib/clock.h"

#define BURSTS_PER_SECOND 100

int main(int argc, char **argv)
{
	long rate = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	int there[2], back[2];
	cpu_set_t cpus;
	char byte = 0;
	pid_t child;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (rate <= 0 || sched_setaffinity(0, sizeof(cpus), &cpus) || pipe(there) || pipe(back))
		errx(2, "usage: switcher RATE");
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return 0;
	}
	for (u64 next = clock_mono();; next += NSEC_PER_SEC / BURSTS_PER_SECOND) {
		struct timespec due = timespec_of(next);

		/* The sleep takes two switches, and so does each round trip. */
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		for (long left = rate / BURSTS_PER_SECOND / 2 - 1; left > 0; left--)
			if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
				err(1, "the pipe");
	}
}
