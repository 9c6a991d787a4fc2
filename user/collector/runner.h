/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Runs work that may block for ever, at next to no cost when it does not.
 *
 * The event loop is a role that one thread holds at a time. That thread runs work itself, between
 * turns of the loop. If the work overstays, a watchdog gives the role to another thread, and the
 * first is left to finish in its own time.
 */
#ifndef KMETRIC_COLLECTOR_RUNNER_H
#define KMETRIC_COLLECTOR_RUNNER_H

#include <sys/queue.h>

#include "lib/error.h"

#define RUNNER_NEVER (~0ULL)

struct event_base;
struct runner;

struct work {
	void (*run)(struct work *work);	 /* in any thread */
	void (*done)(struct work *work); /* afterwards, in the loop's */
	STAILQ_ENTRY(work) link;
};

/* @loop holds the role. It returns only when runner_call() says so. */
int runner_new(struct event_base *base, void (*loop)(void *context), void *context,
	       struct runner **out, struct error *error);
/* Calls the loop in this thread. The process ends from within the loop. */
__attribute__((noreturn)) void runner_start(struct runner *runner);

/*
 * Runs @work here, outside any libevent callback. False means that it took longer than @grace_ns
 * and the role has moved on: return from the loop at once, touching nothing.
 */
bool runner_call(struct runner *runner, struct work *work, u64 grace_ns);
/* Runs @work in another thread. Fails if none can be had. */
int runner_post(struct runner *runner, struct work *work);
/*
 * Call this before sleeping, with the CLOCK_MONOTONIC time by which the next work will have
 * overstayed. The watchdog then sleeps through every round that goes well.
 */
void runner_expect(struct runner *runner, u64 deadline);

#endif
