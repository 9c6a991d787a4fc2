/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes one set's memory to the collector, and again to its successor. It has no thread. */
#ifndef KMETRIC_PUBLISH_COURIER_H
#define KMETRIC_PUBLISH_COURIER_H

#include "lib/clock.h"
#include "lib/error.h"

struct courier {
	int memfd; /* the caller's */
	int socket;
	bool is_accepted;
	bool is_refused;
	u64 next_try_ns; /* on CLOCK_MONOTONIC_COARSE */
	struct error error;
};

/* Hands the memory over, and waits a moment for the answer. */
void courier_start(struct courier *courier, int memfd);
/* The same again, unless the collector still has it. */
void courier_hand_over(struct courier *courier);
/* That without any waiting. */
void courier_check(struct courier *courier);

static inline bool courier_is_due(const struct courier *courier)
{
	return clock_read(CLOCK_MONOTONIC_COARSE) >= courier->next_try_ns;
}

/* Has the last sample taken, even while a child of fork() holds the connection too. */
void courier_end_set(struct courier *courier);
/* Lets go, and leaves the set to any other process that shares the connection. */
void courier_drop(struct courier *courier);

#endif
