// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/members.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/scan.h"
#include "lib/xalloc.h"

/* Slurm's tasks are three levels down. Containers add some. */
#define MAX_DEPTH   8
#define STEPD_DEPTH 2
/* The first few dozen processes of a cgroup tell as much as all of them. */
#define PROCS_SIZE 256

struct walk {
	/* Returns true to end the walk. */
	bool (*visit)(struct walk *walk, const char *folder, pid_t pid);
	const char *root;
	char *folder;
	pid_t pid;
	u64 number;
};

bool members_read(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, size - 1);
	close(fd);
	text[MAX(length, 0)] = 0;
	return length >= 0;
}

/* The file is opened anew: in version 1, an open one goes on giving its first list. */
static bool walk_processes(struct walk *walk, const char *folder)
{
	char text[PROCS_SIZE];
	u64 pid;

	if (!members_read(text, sizeof(text), "%s/cgroup.procs", folder))
		return false;
	for (const char *p = text; scan_digits(&p, &pid) && *p == '\n'; p++)
		if (walk->visit(walk, folder, pid))
			return true;
	return false;
}

static bool walk_tree(struct walk *walk, const char *folder, u32 depth)
{
	bool found = walk_processes(walk, folder);
	DIR *dir = found || !depth ? NULL : opendir(folder);
	const struct dirent *entry;

	if (!dir)
		return found;
	while (!found && (entry = readdir(dir))) {
		char *child;

		if (entry->d_type == DT_REG || entry->d_name[0] == '.')
			continue;
		child = xasprintf("%s/%s", folder, entry->d_name);
		found = walk_tree(walk, child, depth - 1);
		free(child);
	}
	closedir(dir);
	return found;
}

static bool visit_any(struct walk *walk, const char *folder, pid_t pid)
{
	(void)pid;
	if (folder != walk->folder) {
		free(walk->folder);
		walk->folder = xstrdup(folder);
	}
	return true;
}

bool members_exist(const char *folder, char **witness)
{
	struct walk walk = { .visit = visit_any, .folder = *witness };
	bool found = (*witness && walk_processes(&walk, *witness)) ||
		     walk_tree(&walk, folder, MAX_DEPTH);

	*witness = walk.folder;
	return found;
}

bool members_identify(const char *root, pid_t pid, u32 *uid, bool *is_scheduler)
{
	char status[512];
	const char *name = status, *p;
	u64 number;

	if (!members_read(status, sizeof(status), "%sproc/%d/status", root, pid))
		return false;
	p = strstr(status, "\nUid:");
	if (!p || !scan_prefix(&p, "\nUid:") || !scan_u64(&p, &number))
		return false;
	*uid = number;
	if (is_scheduler)
		*is_scheduler = !number && (scan_prefix(&name, "Name:\tslurmstepd") ||
					    scan_prefix(&name, "Name:\tpbs_mom"));
	return true;
}

/*
 * A task joins the cgroup as root, and keeps the scheduler's name until it has changed its uid.
 * Slurm holds the extern step open with a process of root's.
 */
static bool visit_owner(struct walk *walk, const char *folder, pid_t pid)
{
	bool is_scheduler;
	u32 uid;

	if (!members_identify(walk->root, pid, &uid, &is_scheduler) || is_scheduler ||
	    (!uid && strstr(folder, "/step_extern")))
		return false;
	if (uid || !walk->pid) {
		walk->pid = pid;
		walk->number = uid;
	}
	return uid;
}

pid_t members_find_owner(const char *root, const char *folder, u32 *uid)
{
	struct walk walk = { .visit = visit_owner, .root = root };

	walk_tree(&walk, folder, MAX_DEPTH);
	if (walk.pid)
		*uid = walk.number;
	return walk.pid;
}

/* "slurmstepd: [42.batch]". Users choose their processes' titles, so only step_X/slurm counts. */
static bool visit_stepd(struct walk *walk, const char *folder, pid_t pid)
{
	char title[64];
	const char *p = title;

	return !strcmp(path_leaf(folder), "slurm") &&
	       members_read(title, sizeof(title), "%sproc/%d/cmdline", walk->root, pid) &&
	       scan_prefix(&p, "slurmstepd: [") && scan_digits(&p, &walk->number) && *p == '.';
}

u64 members_slurm_id(const char *root, const char *folder)
{
	struct walk walk = { .visit = visit_stepd, .root = root };

	return walk_tree(&walk, folder, STEPD_DEPTH) ? walk.number : 0;
}
