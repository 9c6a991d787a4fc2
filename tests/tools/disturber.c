// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* disturber LENGTH PERIOD: takes its CPU for LENGTH once every PERIOD, until its parent ends. */
#include <err.h>
#include <signal.h>
#include <sys/prctl.h>

#include "lib/clock.h"
#include "lib/parse.h"

int main(int argc, char **argv)
{
	struct error error;
	u64 length, period;

	if (argc != 3 || parse_duration(argv[1], &length, &error) ||
	    parse_duration(argv[2], &period, &error) || !period)
		errx(2, "usage: disturber LENGTH PERIOD");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_TIMERSLACK, 1);
	for (;;) {
		struct timespec next = timespec_of(clock_next_tick(clock_mono(), period, 0));

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
		for (u64 end = clock_mono() + length; clock_mono() < end;)
			continue;
	}
}
