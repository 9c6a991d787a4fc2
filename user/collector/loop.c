// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/loop.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "collector/trim.h"

static void loop_on_signal(evutil_socket_t fd, short what, void *arg)
{
	struct collector *collector = arg;
	struct supervisor *supervisor;
	struct signalfd_siginfo info;
	struct error error;

	(void)what;
	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGHUP) {
		collector_reload(collector, &error);
		return;
	}
	collector->exiting = true;
	TAILQ_FOREACH(supervisor, &collector->supervisors, link)
		supervisor_restart(supervisor);
}

/* The timer is not read: setting it again clears it, and a step of the clock too. */
static void loop_on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct collector *collector = arg;
	u64 now = collector_now(collector);
	struct supervisor *supervisor;

	(void)fd;
	(void)what;
	if (collector->tick_clock != CLOCK_REALTIME) {
		u64 to_wall = clock_wall() - now;

		/* Ticks stay evenly spaced unless the wall clock has really moved. */
		if (llabs((s64)(to_wall - collector->to_wall_ns)) > (s64)collector->grace_ns)
			collector->to_wall_ns = to_wall;
	}
	TAILQ_FOREACH(supervisor, &collector->active, active_link)
		supervisor_tick(supervisor, now, collector->to_wall_ns);
	collector->timer_at = 0;
	collector->has_work = true;
}

/* Sets the timer for the next tick. With nothing to wait for, the process has no timer at all. */
static void loop_prepare_sleep(struct collector *collector, u64 next_expiry)
{
	u64 now = collector_now(collector), mono = clock_mono();
	struct supervisor *supervisor;
	u64 next = TICK_NEVER;

	TAILQ_FOREACH(supervisor, &collector->active, active_link)
		next = MIN(next, supervisor->next_tick);
	runner_expect(collector->runner,
		      next == TICK_NEVER ? RUNNER_NEVER :
					   mono + (MAX(next, now) - now) + collector->grace_ns);
	if (next == TICK_NEVER && next_expiry != LAYOUT_NEVER)
		next = now + (MAX(next_expiry, mono) - mono);
	if (next != collector->timer_at) {
		struct itimerspec spec = { .it_value = timespec_of(next == TICK_NEVER ? 0 : next) };
		int flags = TFD_TIMER_ABSTIME | (next == TICK_NEVER ? 0 : TFD_TIMER_CANCEL_ON_SET);

		collector->timer_at = next;
		if (timerfd_settime(event_get_fd(collector->timer), flags, &spec, NULL))
			event_active(collector->timer, EV_READ, 0);
	}
}

/* Returns as supervisor_advance() does. */
static bool loop_advance(struct collector *collector)
{
	struct supervisor *supervisor, *next;

	if (collector->has_restarts) {
		collector->has_restarts = false;
		TAILQ_INIT(&collector->active);
		TAILQ_FOREACH(supervisor, &collector->supervisors, link)
			TAILQ_INSERT_TAIL(&collector->active, supervisor, active_link);
	}
	for (supervisor = TAILQ_FIRST(&collector->active); supervisor; supervisor = next) {
		if (!supervisor_advance(supervisor))
			return false;
		next = TAILQ_NEXT(supervisor, active_link);
		if (supervisor_is_dormant(supervisor))
			TAILQ_REMOVE(&collector->active, supervisor, active_link);
	}
	return true;
}

static void loop_run(void *context)
{
	struct collector *collector = context;

	for (;;) {
		u64 next_expiry;

		if (!loop_advance(collector))
			return;
		if (collector->exiting) {
			collector_close(collector);
			exit(EXIT_SUCCESS);
		}
		next_expiry = publisher_expire(&collector->publisher, clock_mono());
		if (collector->publisher.changed)
			exporter_notify(collector->exporter);
		collector->publisher.changed = false;
		if (collector->needs_trim)
			trim_memory();
		collector->needs_trim = false;
		loop_prepare_sleep(collector, next_expiry);

		collector->has_work = false;
		while (!collector->has_work)
			event_base_loop(collector->base, EVLOOP_ONCE);
	}
}

static struct event *loop_watch(struct collector *collector, int fd, event_callback_fn call)
{
	struct event *event;

	if (fd < 0)
		return NULL;
	event = event_new(collector->base, fd, EV_READ | EV_PERSIST, call, collector);
	return event && !event_add(event, NULL) ? event : NULL;
}

int loop_open(struct collector *collector, struct error *error)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	collector->tick_clock = collector->settings.free_running ? CLOCK_MONOTONIC : CLOCK_REALTIME;
	if (collector->settings.free_running)
		collector->phase_ns = collector_now(collector);
	collector->base = event_base_new();
	if (!collector->base)
		return error_errno(error, "cannot make the event loop");
	collector->signals = loop_watch(collector,
					signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
					loop_on_signal);
	collector->timer = loop_watch(collector, timerfd_create(collector->tick_clock, TFD_CLOEXEC),
				      loop_on_timer);
	if (!collector->signals || !collector->timer)
		return error_errno(error, "cannot make the event loop");
	return runner_new(collector->base, loop_run, collector, &collector->runner, error);
}

static void free_fd_event(struct event *event)
{
	if (event) {
		int fd = event_get_fd(event);

		event_free(event);
		close(fd);
	}
}

void loop_close(struct collector *collector)
{
	free_fd_event(collector->timer);
	free_fd_event(collector->signals);
}
