/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Threads beside an event loop, which leave every signal to it. */
#ifndef KMETRIC_LIB_THREAD_H
#define KMETRIC_LIB_THREAD_H

#include <pthread.h>
#include <signal.h>

static inline int thread_start(pthread_t *thread, void *(*body)(void *), void *context)
{
	pthread_attr_t attr;
	sigset_t all;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setsigmask_np(&attr, &all);
	err = -pthread_create(thread, &attr, body, context);
	pthread_attr_destroy(&attr);
	return err;
}

#endif
