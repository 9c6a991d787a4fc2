// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A config names files, plugins, users and hosts, and checking it looks some of them up. The linker
 * sends those calls here, so that a fuzzed config reaches nothing but the target's own folder.
 */
#include <fcntl.h>
#include <netdb.h>
#include <pwd.h>

#include "fuzz.h"

int __real_open(const char *path, int flags, mode_t mode);
int __wrap_open(const char *path, int flags, mode_t mode);
void *__real_dlopen(const char *path, int flags);
void *__wrap_dlopen(const char *path, int flags);
int __wrap_getpwnam_r(const char *name, struct passwd *entry, char *buffer, size_t size,
		      struct passwd **found);
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
		       struct addrinfo **list);
int __wrap_socket(int domain, int type, int protocol);

int __wrap_open(const char *path, int flags, mode_t mode)
{
	size_t length = strlen(fuzz_folder());

	if (!strncmp(path, fuzz_folder(), length) && path[length] == '/' && !strstr(path, ".."))
		return __real_open(path, flags, mode);
	require((flags & O_ACCMODE) == O_RDONLY);
	errno = ENOENT;
	return -1;
}

void *__wrap_dlopen(const char *path, int flags)
{
	(void)path;
	/* No such file can exist, and dlerror() then says so. */
	return __real_dlopen("/dev/null/none", flags);
}

int __wrap_getpwnam_r(const char *name, struct passwd *entry, char *buffer, size_t size,
		      struct passwd **found)
{
	(void)name, (void)entry, (void)buffer, (void)size;
	*found = NULL;
	return 0;
}

/* A check that comes to these has gone too far. */

int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
		       struct addrinfo **list)
{
	(void)host, (void)service, (void)hints, (void)list;
	abort();
}

int __wrap_socket(int domain, int type, int protocol)
{
	(void)domain, (void)type, (void)protocol;
	abort();
}
