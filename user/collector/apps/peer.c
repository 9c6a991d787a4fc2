// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/apps/peer.h"

#include <fcntl.h>
#include <stdio.h>
#include <uapi/kmetric_app.h>
#include <unistd.h>

#include "collector/apps/discard.h"
#include "collector/jobs/lookup.h"

/* Its name comes first in the file, with any newline escaped. The effective uid is the second. */
static bool process_runs_as(int status_fd, uid_t uid)
{
	char text[512], *field;
	ssize_t length = read(status_fd, text, sizeof(text) - 1);

	text[MAX(length, 0)] = '\0';
	field = strstr(text, "\nUid:\t");
	/* A zombie has left its cgroup. */
	if (!field || strstr(text, "\nState:\tZ"))
		return false;
	field = strchr(field + strlen("\nUid:\t"), '\t');
	return field && strtoul(field, NULL, 10) == uid;
}

/*
 * The pid may have passed to another user's process since it connected. An open file in /proc
 * stays with its process, so if that is the peer's after the look-up, it was so throughout.
 */
u64 peer_job(const struct ucred *peer, const char *root)
{
	char path[64];
	u64 job_id;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/status", peer->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return KMETRIC_JOB_UNKNOWN;
	job_id = job_of_pid(root, peer->pid);
	if (!process_runs_as(fd, peer->uid))
		job_id = KMETRIC_JOB_UNKNOWN;
	close(fd);
	return job_id;
}

int peer_receive(int socket, struct error *error)
{
	/* With less room the kernel would close the rest itself, in this thread. */
	char control[CMSG_SPACE(DISCARD_MAX_FDS * sizeof(int))] __attribute__((aligned(8))), byte;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &byte, 1 },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	const struct cmsghdr *rights = length > 0 ? CMSG_FIRSTHDR(&message) : NULL;

	if (length < 0)
		return error_errno(error, "cannot read the connection");
	if (!length)
		return error_set(error, -ECONNRESET, "the connection has closed");
	if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS) {
		const int *fds = (const int *)CMSG_DATA(rights);
		u32 count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);

		if (count == 1)
			return fds[0];
		discard_fds(fds, count);
	}
	return error_set(error, -EPROTO, "the first byte must come with one memfd");
}

void peer_reply(int socket, int err, const struct error *error)
{
	struct kmetric_app_reply reply = { .error = err };

	if (err)
		name_copy(reply.text, sizeof(reply.text), error->text);
	send(socket, &reply, sizeof(reply), MSG_DONTWAIT | MSG_NOSIGNAL);
}
