// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/bpf/pins.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIN_ROOT "/sys/fs/bpf/kmetric"

/* Locked for as long as the process lives. */
static int root_fd = -1;

static void pins_lock(void)
{
	/* With no bpffs there, this is sysfs, and fails. */
	mkdir(PIN_ROOT, 0700);
	root_fd = open(PIN_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (root_fd >= 0 && flock(root_fd, LOCK_EX | LOCK_NB)) {
		close(root_fd);
		root_fd = -1;
	}
}

static bool pins_are_ours(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, pins_lock);
	return root_fd >= 0;
}

bool pins_prepare(const char *set)
{
	return pins_are_ours() && (!mkdirat(root_fd, set, 0700) || errno == EEXIST);
}

void pin_path(char path[PIN_PATH_SIZE], const char *set, u64 version, const char *what, u32 index)
{
	snprintf(path, PIN_PATH_SIZE, PIN_ROOT "/%s/%016llx-%s%u", set, version, what, index);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

void pins_remove(const char *set)
{
	struct dirent **entries = NULL;
	int fd, count;

	fd = pins_are_ours() ? openat(root_fd, set, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	count = scandirat(fd, ".", &entries, is_visible, NULL);
	for (int i = 0; i < count; i++) {
		unlinkat(fd, entries[i]->d_name, 0);
		free(entries[i]);
	}
	free(entries);
	close(fd);
	unlinkat(root_fd, set, AT_REMOVEDIR);
}

void pins_sweep(bool (*wanted)(const char *set, void *arg), void *arg)
{
	struct dirent **entries = NULL;
	int count;

	if (access(PIN_ROOT, F_OK) || !pins_are_ours())
		return;
	count = scandirat(root_fd, ".", &entries, is_visible, NULL);
	for (int i = 0; i < count; i++) {
		if (!wanted(entries[i]->d_name, arg))
			pins_remove(entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}
