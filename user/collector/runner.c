// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/runner.h"

#include <event2/event.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/log.h"
#include "lib/xalloc.h"

STAILQ_HEAD(work_queue, work);

struct runner {
	void (*loop)(void *context);
	void *context;
	struct work role; /* stands for the loop in the queue */
	struct event *finished_event;
	int finished_fd;
	int watchdog_fd;

	pthread_mutex_t lock; /* for all that follows, and it hands the loop's data over */
	pthread_cond_t queued;
	struct work_queue queue;
	struct work_queue finished;
	u32 nr_spare;	      /* threads that wait, less the work that is queued for them */
	struct work *current; /* what the loop's thread is running */
	u64 current_deadline;
	u64 alarm; /* when the watchdog wakes */
};

static void runner_set_alarm(struct runner *runner, u64 alarm)
{
	struct itimerspec spec = { .it_value = timespec_of(alarm == RUNNER_NEVER ? 0 : alarm) };

	if (alarm != runner->alarm)
		timerfd_settime(runner->watchdog_fd, TFD_TIMER_ABSTIME, &spec, NULL);
	runner->alarm = alarm;
}

static void runner_hand_back(struct runner *runner, struct work *work)
{
	STAILQ_INSERT_TAIL(&runner->finished, work, link);
	eventfd_write(runner->finished_fd, 1);
}

/* Threads never end, so a sampler that is always slow starts none, and all CPU time shows. */
static __attribute__((noreturn)) void *runner_serve(void *arg)
{
	struct runner *runner = arg;

	pthread_mutex_lock(&runner->lock);
	for (;;) {
		struct work *work;

		while (!(work = STAILQ_FIRST(&runner->queue)))
			pthread_cond_wait(&runner->queued, &runner->lock);
		STAILQ_REMOVE_HEAD(&runner->queue, link);
		pthread_mutex_unlock(&runner->lock);
		if (work == &runner->role)
			runner->loop(runner->context);
		else
			work->run(work);
		pthread_mutex_lock(&runner->lock);
		if (work != &runner->role)
			runner_hand_back(runner, work);
		runner->nr_spare++;
	}
}

static int runner_spawn(struct runner *runner, void *(*body)(void *))
{
	pthread_t thread;
	int err = -pthread_create(&thread, NULL, body, runner);

	if (!err)
		pthread_detach(thread);
	return err;
}

static int runner_enqueue(struct runner *runner, struct work *work)
{
	if (runner->nr_spare) {
		runner->nr_spare--;
	} else {
		int err = runner_spawn(runner, runner_serve);

		if (err) {
			log_warn_limited("cannot start a thread: %s", strerror(-err));
			return err;
		}
	}
	STAILQ_INSERT_TAIL(&runner->queue, work, link);
	pthread_cond_signal(&runner->queued);
	return 0;
}

static __attribute__((noreturn)) void *runner_watch(void *arg)
{
	struct runner *runner = arg;

	for (;;) {
		u64 expirations, now;

		if (read(runner->watchdog_fd, &expirations, sizeof(expirations)) < 0)
			continue;
		pthread_mutex_lock(&runner->lock);
		now = clock_mono();
		if (runner->alarm <= now)
			runner->alarm = RUNNER_NEVER;
		if (runner->current) {
			if (now < runner->current_deadline)
				runner_set_alarm(runner, runner->current_deadline);
			else if (runner_enqueue(runner, &runner->role))
				runner_set_alarm(runner, now + NSEC_PER_SEC);
			else
				runner->current = NULL;
		}
		pthread_mutex_unlock(&runner->lock);
	}
}

static void runner_on_finished(evutil_socket_t fd, short what, void *arg)
{
	struct work_queue finished = STAILQ_HEAD_INITIALIZER(finished);
	struct runner *runner = arg;
	struct work *work;
	eventfd_t count;

	(void)what;
	eventfd_read(fd, &count);
	pthread_mutex_lock(&runner->lock);
	STAILQ_CONCAT(&finished, &runner->finished);
	pthread_mutex_unlock(&runner->lock);
	while ((work = STAILQ_FIRST(&finished))) {
		STAILQ_REMOVE_HEAD(&finished, link);
		work->done(work);
	}
}

int runner_new(struct event_base *base, void (*loop)(void *context), void *context,
	       struct runner **out, struct error *error)
{
	struct runner *runner = xzalloc(sizeof(*runner));
	int err;

	*runner = (struct runner){
		.loop = loop,
		.context = context,
		.finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.watchdog_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.queued = PTHREAD_COND_INITIALIZER,
		.queue = STAILQ_HEAD_INITIALIZER(runner->queue),
		.finished = STAILQ_HEAD_INITIALIZER(runner->finished),
		.alarm = RUNNER_NEVER,
	};
	*out = runner;
	if (runner->finished_fd < 0 || runner->watchdog_fd < 0)
		return error_errno(error, "cannot make the watchdog");
	runner->finished_event = event_new(base, runner->finished_fd, EV_READ | EV_PERSIST,
					   runner_on_finished, runner);
	if (!runner->finished_event || event_add(runner->finished_event, NULL))
		return error_errno(error, "cannot make the watchdog");
	err = runner_spawn(runner, runner_watch);
	return err ? error_set(error, err, "cannot start a thread: %s", strerror(-err)) : 0;
}

void runner_start(struct runner *runner)
{
	pthread_mutex_lock(&runner->lock);
	STAILQ_INSERT_TAIL(&runner->queue, &runner->role, link);
	pthread_mutex_unlock(&runner->lock);
	runner_serve(runner);
}

bool runner_call(struct runner *runner, struct work *work, u64 grace_ns)
{
	bool kept;

	pthread_mutex_lock(&runner->lock);
	runner->current = work;
	runner->current_deadline = clock_mono() + grace_ns;
	if (runner->alarm > runner->current_deadline)
		runner_set_alarm(runner, runner->current_deadline);
	pthread_mutex_unlock(&runner->lock);

	work->run(work);

	pthread_mutex_lock(&runner->lock);
	kept = runner->current == work;
	if (kept)
		runner->current = NULL;
	else
		runner_hand_back(runner, work);
	pthread_mutex_unlock(&runner->lock);
	if (kept)
		work->done(work);
	return kept;
}

int runner_post(struct runner *runner, struct work *work)
{
	int err;

	pthread_mutex_lock(&runner->lock);
	err = runner_enqueue(runner, work);
	pthread_mutex_unlock(&runner->lock);
	return err;
}

void runner_expect(struct runner *runner, u64 deadline)
{
	pthread_mutex_lock(&runner->lock);
	runner_set_alarm(runner, deadline);
	pthread_mutex_unlock(&runner->lock);
}
