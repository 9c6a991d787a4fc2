// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <uapi/kmetric_region.h>
#include <unistd.h>

#define MAX_INSTANCES 4096
/* Leaves room for an instance's name and a suffix. */
#define MAX_DIR_LENGTH (PATH_MAX - NAME_MAX - 16)

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

static const char *chosen_dir(void)
{
	return variable("KMETRIC_RUNTIME_DIR");
}

static void own_dir(char dir[PATH_MAX])
{
	if (chosen_dir())
		snprintf(dir, MAX_DIR_LENGTH, "%s", chosen_dir());
	else if (geteuid())
		sprintf(dir, "/dev/shm/kmetric-%u", geteuid());
	else
		snprintf(dir, PATH_MAX, PATHS_SYSTEM_DIR);
}

/* Anybody can make a name in /dev/shm before its rightful user does. */
static int check_own_dir(const char *dir, struct error *error)
{
	struct stat st;

	if (chosen_dir() ? stat(dir, &st) : lstat(dir, &st))
		return error_errno(error, "cannot use runtime folder %s", dir);
	if (S_ISDIR(st.st_mode) &&
	    (chosen_dir() || (st.st_uid == geteuid() && !(st.st_mode & (S_IWGRP | S_IWOTH)))))
		return 0;
	return error_set(
		error, -EPERM,
		"%s is not a folder that only this user can write to; remove it or set KMETRIC_RUNTIME_DIR",
		dir);
}

int paths_runtime_dir(char dir[PATH_MAX], struct error *error)
{
	mode_t mode = geteuid() ? 0700 : 0755;

	own_dir(dir);
	/* Every user reads the system's region, whatever root's umask is. */
	if (mkdir(dir, mode) ? errno != EEXIST : chmod(dir, mode))
		return error_errno(error, "cannot make runtime folder %s", dir);
	return check_own_dir(dir, error);
}

static void instance_path(char path[PATH_MAX], const char *dir, const char *role, u32 number,
			  const char *suffix)
{
	if (number == 1)
		snprintf(path, PATH_MAX, "%.*s/%s%s", MAX_DIR_LENGTH, dir, role, suffix);
	else
		snprintf(path, PATH_MAX, "%.*s/%s-%u%s", MAX_DIR_LENGTH, dir, role, number, suffix);
}

int instance_claim(struct instance *instance, const char *role, struct error *error)
{
	char dir[PATH_MAX], path[PATH_MAX];
	int err = paths_runtime_dir(dir, error);

	instance->lock_fd = -1;
	for (u32 number = 1; !err && number <= MAX_INSTANCES; number++) {
		struct flock lock = { .l_type = F_WRLCK };
		int fd;

		/* Lock files stay: removing one would let two daemons lock two files of one name. */
		instance_path(path, dir, role, number, ".lock");
		fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
		if (fd < 0)
			return error_errno(error, "cannot open %s", path);
		if (!fcntl(fd, F_OFD_SETLK, &lock)) {
			instance->lock_fd = fd;
			instance_path(instance->stem, dir, role, number, "");
			instance_path(instance->region, dir, role, number, ".region");
			instance_path(instance->control, dir, role, number, ".sock");
			return 0;
		}
		if (errno != EAGAIN && errno != EACCES)
			err = error_errno(error, "cannot lock %s", path);
		close(fd);
	}
	return err ? err :
		     error_set(error, -EBUSY, "%u %ss already run in %s", MAX_INSTANCES, role, dir);
}

void instance_release(struct instance *instance)
{
	if (instance->lock_fd >= 0)
		close(instance->lock_fd);
	instance->lock_fd = -1;
}

bool paths_region_is_live(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static bool is_locked(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool locked = fd >= 0 && paths_region_is_live(fd);

	if (fd >= 0)
		close(fd);
	return locked;
}

/* The lowest instance above @after whose file with @suffix is locked, or 0. */
static u32 next_live(const char *dir, const char *role, const char *suffix, u32 after)
{
	DIR *stream = opendir(dir);
	size_t length = strlen(role);
	char path[PATH_MAX];
	u32 lowest = 0;

	if (!stream)
		return 0;
	for (struct dirent *entry; (entry = readdir(stream));) {
		char *rest = entry->d_name + length;
		u32 number = 1;

		if (strncmp(entry->d_name, role, length))
			continue;
		if (*rest == '-')
			number = strtoul(rest + 1, &rest, 10);
		if (strcmp(rest, suffix) || number <= after || (lowest && number > lowest))
			continue;
		instance_path(path, dir, role, number, suffix);
		if (is_locked(path))
			lowest = number;
	}
	closedir(stream);
	return lowest;
}

static bool find_live_region(char path[PATH_MAX], const char *dir, const char *role)
{
	u32 number = next_live(dir, role, ".region", 0);

	if (number)
		instance_path(path, dir, role, number, ".region");
	return number;
}

int paths_find_region(char path[PATH_MAX], struct error *error)
{
	const char *named = variable("KMETRIC_REGION");
	bool system = !chosen_dir(), own;
	char dir[PATH_MAX];

	if (named) {
		snprintf(path, PATH_MAX, "%s", named);
		return 0;
	}
	own_dir(dir);
	own = strcmp(dir, PATHS_SYSTEM_DIR) || !system;
	own = own && !check_own_dir(dir, error);
	if (own && find_live_region(path, dir, ROLE_COLLECTOR))
		return 0;
	snprintf(path, PATH_MAX, KMETRIC_DEVICE);
	if (system &&
	    (!access(path, R_OK) || find_live_region(path, PATHS_SYSTEM_DIR, ROLE_COLLECTOR)))
		return 0;
	if ((own && find_live_region(path, dir, ROLE_AGGREGATOR)) ||
	    (system && (find_live_region(path, PATHS_SYSTEM_DIR, ROLE_AGGREGATOR) ||
			find_live_region(path, PATHS_SERVICE_DIR, ROLE_AGGREGATOR))))
		return 0;
	return error_set(
		error, -ENOENT,
		"nothing is sampling here: %sno running collector or aggregator has a region in %s%s",
		system ? "there is no readable " KMETRIC_DEVICE ", and " : "", dir,
		system && geteuid() ? " or " PATHS_SYSTEM_DIR : "");
}

static u32 each_control(const char *dir, const char *role,
			void (*found)(const char *path, void *context), void *context)
{
	char path[PATH_MAX];
	u32 count = 0;

	for (u32 number = 0; (number = next_live(dir, role, ".lock", number));) {
		instance_path(path, dir, role, number, ".sock");
		if (access(path, F_OK))
			continue;
		found(path, context);
		count++;
	}
	return count;
}

int paths_each_control(void (*found)(const char *path, void *context), void *context,
		       struct error *error)
{
	char dir[PATH_MAX];
	u32 count = 0;

	own_dir(dir);
	if (!check_own_dir(dir, error)) {
		count += each_control(dir, ROLE_COLLECTOR, found, context);
		count += each_control(dir, ROLE_AGGREGATOR, found, context);
	}
	/* Only root and the service's own user can open its lock. */
	if (!chosen_dir())
		count += each_control(PATHS_SERVICE_DIR, ROLE_AGGREGATOR, found, context);
	if (count)
		return 0;
	return error_set(error, -ENOENT, "no running daemon has a control socket in %s%s", dir,
			 geteuid() && !chosen_dir() ? " (the system's daemons answer only root)" :
						      "");
}
