/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* libevent's timers, embedded in their owners and set in nanoseconds. */
#ifndef KMETRIC_LIB_TIMER_H
#define KMETRIC_LIB_TIMER_H

#include <event2/event.h>
#include <event2/event_struct.h>

#include "lib/clock.h"

struct timer {
	struct event event;
	void (*fire)(void *context);
	void *context;
};

void timer_init(struct timer *timer, struct event_base *base, void (*fire)(void *), void *context);

static inline void timer_set(struct timer *timer, u64 delay_ns)
{
	struct timeval delay = timeval_of(delay_ns);

	event_add(&timer->event, &delay);
}

static inline bool timer_is_set(const struct timer *timer)
{
	return event_pending(&timer->event, EV_TIMEOUT, NULL);
}

/* Also needed before the timer's memory is freed. */
static inline void timer_stop(struct timer *timer)
{
	event_del(&timer->event);
}

#endif
