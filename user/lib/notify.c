// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/notify.h"

#include <sys/socket.h>
#include <unistd.h>

#include "lib/control.h"
#include "lib/log.h"

void notify_ready(void)
{
	static const char message[] = "READY=1";
	const char *path = secure_getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { 0 };
	struct error error;
	int fd;

	if (!path || !*path)
		return;
	if (control_address(&address, path, &error)) {
		log_warn("$NOTIFY_SOCKET is too long for a socket's address");
		return;
	}
	/* An abstract name, whose length is part of it. */
	if (*path == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || sendto(fd, message, strlen(message), 0, (void *)&address,
			     offsetof(struct sockaddr_un, sun_path) + strlen(path)) < 0)
		log_warn("cannot tell %s that it is ready: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
}
