// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/publish/courier.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/app_format.h"
#include "lib/paths.h"

/* Only a collector that is frozen, or starved of CPU, takes this long. */
#define PATIENCE_NS	 (5 * NSEC_PER_SEC)
#define CHECK_NS	 NSEC_PER_SEC
#define AFTER_REFUSAL_NS (10 * NSEC_PER_SEC)

#define SOCKET_PATH_SIZE (PATH_MAX + sizeof(KMETRIC_APP_SOCKET_SUFFIX))

/* The collector is the one whose region this process would read. */
static int find_socket(char path[SOCKET_PATH_SIZE], struct error *error)
{
	char region[PATH_MAX];
	int err = paths_find_region(region, error);

	if (!err)
		snprintf(path, SOCKET_PATH_SIZE, "%s" KMETRIC_APP_SOCKET_SUFFIX,
			 strcmp(region, KMETRIC_DEVICE) ? region :
							  PATHS_SYSTEM_DIR "/" ROLE_COLLECTOR
									   ".region");
	return err;
}

static int send_memory(int socket, int memfd)
{
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))) = { 0 }, byte = 0;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &byte, 1 },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	struct cmsghdr *rights = (struct cmsghdr *)control;

	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(int));
	memcpy(CMSG_DATA(rights), &memfd, sizeof(memfd));
	/* A collector that has hung up already has left its reason to be read. */
	if (sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno != EPIPE)
		return -errno;
	return 0;
}

void courier_drop(struct courier *courier)
{
	if (courier->socket >= 0)
		close(courier->socket);
	courier->socket = -1;
	courier->is_accepted = false;
}

static void courier_dial(struct courier *courier, u64 patience_ns)
{
	struct timeval limit = timeval_of(patience_ns);
	char path[SOCKET_PATH_SIZE];
	int err;

	if (find_socket(path, &courier->error))
		return;
	courier->socket = socket(AF_UNIX,
				 SOCK_STREAM | SOCK_CLOEXEC | (patience_ns ? 0 : SOCK_NONBLOCK), 0);
	if (courier->socket < 0 ||
	    setsockopt(courier->socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)))
		err = -errno;
	else
		err = app_socket_call(connect, courier->socket, path);
	if (!err)
		err = send_memory(courier->socket, courier->memfd);
	if (err) {
		error_format(&courier->error, "no collector takes sets at %s: %s", path,
			     strerror(-err));
		courier_drop(courier);
	} else {
		error_format(&courier->error, "the collector at %s has yet to answer", path);
	}
}

static bool wait_readable(int fd, u64 patience_ns)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	u64 deadline = clock_mono() + patience_ns;
	int result;

	do
		result = poll(&wanted, 1, (deadline - MIN(deadline, clock_mono())) / NSEC_PER_MSEC);
	while (result < 0 && errno == EINTR);
	return result > 0;
}

/* Takes the collector's answer, or notices that it has gone. */
static void courier_listen(struct courier *courier, u64 patience_ns)
{
	struct kmetric_app_reply reply;
	bool answered;

	if (courier->socket < 0 || !wait_readable(courier->socket, patience_ns))
		return;
	answered = recv(courier->socket, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply);
	courier->is_refused = answered && reply.error;
	courier->is_accepted = answered && !reply.error;
	if (courier->is_accepted)
		return;
	courier_drop(courier);
	if (courier->is_refused) {
		error_format(&courier->error, "the collector refused the set: %.*s",
			     (int)sizeof(reply.text), reply.text);
		courier->next_try_ns = clock_read(CLOCK_MONOTONIC_COARSE) + AFTER_REFUSAL_NS;
	} else {
		error_format(&courier->error, "the collector has gone");
	}
}

static void courier_deliver(struct courier *courier, u64 patience_ns)
{
	bool was_waiting = courier->socket >= 0 && !courier->is_accepted;

	courier->next_try_ns = clock_read(CLOCK_MONOTONIC_COARSE) + CHECK_NS;
	courier_listen(courier, 0);
	/* Its answer may have been the last thing that it did. */
	if (was_waiting)
		courier_listen(courier, 0);
	if (courier->socket >= 0 || (was_waiting && courier->is_refused))
		return;
	courier_dial(courier, patience_ns);
	courier_listen(courier, patience_ns);
}

void courier_hand_over(struct courier *courier)
{
	courier_deliver(courier, PATIENCE_NS);
}

void courier_start(struct courier *courier, int memfd)
{
	*courier = (struct courier){ .memfd = memfd, .socket = -1 };
	courier_hand_over(courier);
}

void courier_check(struct courier *courier)
{
	courier_deliver(courier, 0);
}

void courier_end_set(struct courier *courier)
{
	if (courier->socket >= 0)
		shutdown(courier->socket, SHUT_WR);
}
