// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/timer.h"

static void timer_on_event(evutil_socket_t fd, short what, void *context)
{
	struct timer *timer = context;

	(void)fd;
	(void)what;
	timer->fire(timer->context);
}

void timer_init(struct timer *timer, struct event_base *base, void (*fire)(void *), void *context)
{
	timer->fire = fire;
	timer->context = context;
	event_assign(&timer->event, base, -1, 0, timer_on_event, timer);
}
