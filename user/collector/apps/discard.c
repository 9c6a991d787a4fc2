// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/apps/discard.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/xalloc.h"

#define MAX_PENDING 256
#define STACK_SIZE  (256 << 10)

struct batch {
	u32 count;
	int fds[];
};

static u32 nr_pending; /* atomic */

static void *close_batch(void *arg)
{
	struct batch *batch = arg;

	for (u32 i = 0; i < batch->count; i++) {
		close(batch->fds[i]);
		__atomic_sub_fetch(&nr_pending, 1, __ATOMIC_RELAXED);
	}
	free(batch);
	return NULL;
}

void discard_fds(const int *fds, u32 count)
{
	struct batch *batch;
	pthread_attr_t attributes;
	pthread_t thread;
	int err;

	if (!count)
		return;
	batch = xzalloc(sizeof(*batch) + count * sizeof(*fds));
	batch->count = count;
	memcpy(batch->fds, fds, count * sizeof(*fds));
	__atomic_add_fetch(&nr_pending, count, __ATOMIC_RELAXED);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	err = pthread_create(&thread, &attributes, close_batch, batch);
	pthread_attr_destroy(&attributes);
	/* They stay open and counted, which is better than a loop that stands still. */
	if (err) {
		log_warn_limited("cannot close what an application sent: %s", strerror(err));
		free(batch);
	}
}

void discard_socket(int fd)
{
	int unread;

	/* After this nothing more can arrive. */
	shutdown(fd, SHUT_RDWR);
	if (!ioctl(fd, FIONREAD, &unread) && !unread)
		close(fd);
	else
		discard_fds(&fd, 1);
}

bool discard_is_backed_up(void)
{
	return __atomic_load_n(&nr_pending, __ATOMIC_RELAXED) >= MAX_PENDING;
}
