/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_LIB_CLOCK_H
#define KMETRIC_LIB_CLOCK_H

#include <sys/time.h>
#include <time.h>

#include "lib/util.h"

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC  1000000000ULL

static inline u64 clock_read(clockid_t id)
{
	struct timespec now;

	clock_gettime(id, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline u64 clock_wall(void)
{
	return clock_read(CLOCK_REALTIME);
}

static inline u64 clock_mono(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* The first time after @now that is @offset past a multiple of @interval. */
static inline u64 clock_next_tick(u64 now, u64 interval, u64 offset)
{
	return now + interval - (now + interval - offset % interval) % interval;
}

/* A tick more than a period away is from before the clock stepped back, and counts as due. */
static inline bool clock_is_due(u64 tick, u64 period, u64 now)
{
	return now >= tick || tick - now > period;
}

static inline struct timespec timespec_of(u64 ns)
{
	return (struct timespec){ .tv_sec = ns / NSEC_PER_SEC, .tv_nsec = ns % NSEC_PER_SEC };
}

/* Rounds up, so that a timer is never early. */
static inline struct timeval timeval_of(u64 ns)
{
	u64 us = (ns + NSEC_PER_USEC - 1) / NSEC_PER_USEC;

	return (struct timeval){ .tv_sec = us / 1000000, .tv_usec = us % 1000000 };
}

#endif
