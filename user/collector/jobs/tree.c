// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/tree.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/scan.h"
#include "lib/xalloc.h"

/*
 * A scheduler removes a job's cgroup moments after it empties. Those below it, such as Slurm's
 * step_0/user, empty earlier, which leaves the time to read the last figures.
 */
#define JOB_DEPTH 2

#define ENTRY_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR)

static const char *const hierarchies[] = {
	"cpuacct", "cpu,cpuacct", "cpuacct,cpu", "memory", "blkio", "freezer", "cpuset",
};

/* The root of version 2 is the mount point, and those of version 1 are folders in it. */
static enum cgroup_version classify(struct place *place, const char *path)
{
	size_t length = strlen(path);

	place->kind = PLACE_ON_THE_WAY;
	if (!strncmp(path, CGROUP_MOUNT, length) && strchr("/", CGROUP_MOUNT[length]))
		return CGROUP_V2;
	if (!scan_prefix(&path, CGROUP_MOUNT "/")) {
		place->kind = PLACE_ELSEWHERE;
		return CGROUP_V2;
	}
	length = strcspn(path, "/");
	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++) {
		if (!word_is(path, length, hierarchies[i]))
			continue;
		if (path[length])
			place_classify(place, path + length + 1, CGROUP_V1);
		return CGROUP_V1;
	}
	place_classify(place, path, CGROUP_V2);
	return CGROUP_V2;
}

static void watch_forget(struct tree *tree, struct watch *watch)
{
	if (watch->wd && tree->watches)
		HASH_DEL(tree->watches, watch);
	watch->wd = 0;
}

static void watch_add(struct tree *tree, struct watch *watch, const char *path, u32 mask)
{
	struct watch *other;
	int wd;

	if (watch->wd || tree->fd < 0)
		return;
	wd = inotify_add_watch(tree->fd, path, mask);
	if (wd < 0) {
		if (errno == ENOSPC || errno == ENOMEM)
			tree->watch_error = errno;
		return;
	}
	HASH_FIND_INT(tree->watches, &wd, other);
	/* It was renamed. */
	if (other)
		watch_forget(tree, other);
	watch->wd = wd;
	HASH_ADD_INT(tree->watches, wd, watch);
}

static void watch_remove(struct tree *tree, struct watch *watch)
{
	if (watch->wd && tree->fd >= 0)
		inotify_rm_watch(tree->fd, watch->wd);
	watch_forget(tree, watch);
}

/*
 * Version 1 reports nothing of itself, but a process enters by a write to one of its files. In
 * version 2 one file alone is watched: memory.events changes all the time in a job at its limit.
 */
static void folder_watch(struct tree *tree, struct folder *folder)
{
	char path[PATH_MAX];

	if (folder->version == CGROUP_V1) {
		watch_add(tree, &folder->entries, folder->path,
			  ENTRY_EVENTS | (folder->cgroup ? IN_MODIFY : 0));
		return;
	}
	if (folder->depth < JOB_DEPTH)
		watch_add(tree, &folder->entries, folder->path, ENTRY_EVENTS);
	if (folder->cgroup && !folder->events.wd) {
		snprintf(path, sizeof(path), "%s/cgroup.events", folder->path);
		watch_add(tree, &folder->events, path, IN_MODIFY);
	}
}

static struct folder *folder_new(const char *path)
{
	struct folder *folder = xzalloc(sizeof(*folder) + strlen(path) + 1);

	memcpy(folder->path, path, strlen(path));
	folder->entries.folder = folder;
	folder->events.folder = folder;
	return folder;
}

static void folder_free(struct tree *tree, struct folder *folder)
{
	struct folder *child, *next;

	HASH_ITER(hh, folder->children, child, next)
		folder_free(tree, child);
	if (folder->cgroup && !folder->depth)
		tree->ops->removed(tree, folder->cgroup);
	watch_remove(tree, &folder->entries);
	watch_remove(tree, &folder->events);
	if (folder->parent)
		HASH_DEL(folder->parent->children, folder);
	free(folder);
}

static void folder_scan(struct tree *tree, struct folder *folder);

static bool has_child_with_inode(const struct folder *parent, const struct stat *st)
{
	for (const struct folder *child = parent->children; child; child = child->hh.next) {
		struct stat other;

		if (child->inode == st->st_ino && !stat(child->path, &other) &&
		    other.st_dev == st->st_dev)
			return true;
	}
	return false;
}

/* Brings one entry of @parent in line with what is there now. */
static void folder_sync(struct tree *tree, struct folder *parent, const char *name, bool was_made)
{
	struct place place = { .kind = PLACE_JOB };
	enum cgroup_version version = parent->version;
	struct folder *folder;
	char path[PATH_MAX];
	struct stat st;
	bool exists;

	if (parent->depth == JOB_DEPTH ||
	    snprintf(path, sizeof(path), "%s%s%s", parent->path,
		     parent->path[tree->root_length] ? "/" : "", name) >= PATH_MAX)
		return;
	if (!parent->cgroup)
		version = classify(&place, path + tree->root_length);
	if (place.kind == PLACE_ELSEWHERE)
		return;
	tree->has_scheduler |= place.kind != PLACE_ON_THE_WAY;
	exists = !stat(path, &st) && S_ISDIR(st.st_mode);
	HASH_FIND_STR(parent->children, name, folder);
	if (folder && exists && folder->inode == st.st_ino)
		return;
	if (folder)
		folder_free(tree, folder);
	if (!exists) {
		if (was_made && !parent->cgroup && place.kind == PLACE_JOB)
			tree->ops->missed(tree, &place);
		return;
	}
	/* Controllers that share a hierarchy are links to it. */
	if (place.kind == PLACE_ON_THE_WAY && has_child_with_inode(parent, &st))
		return;

	folder = folder_new(path);
	folder->parent = parent;
	folder->inode = st.st_ino;
	folder->version = version;
	folder->cgroup = parent->cgroup;
	name = path_leaf(folder->path);
	HASH_ADD_KEYPTR(hh, parent->children, name, strlen(name), folder);
	if (parent->cgroup)
		folder->depth = parent->depth + 1;
	else if (place.kind == PLACE_JOB)
		folder->cgroup = tree->ops->added(tree, folder, &place);
	folder_scan(tree, folder);
}

static int may_be_folder(const struct dirent *entry)
{
	return entry->d_type != DT_REG && entry->d_name[0] != '.';
}

/* The watch comes first, so that nothing falls between it and the listing. */
static void folder_scan(struct tree *tree, struct folder *folder)
{
	struct dirent **entries = NULL;
	int count = 0;

	folder_watch(tree, folder);
	if (folder->depth < JOB_DEPTH)
		count = scandir(folder->path, &entries, may_be_folder, versionsort);
	for (int i = 0; i < count; i++) {
		folder_sync(tree, folder, entries[i]->d_name, false);
		free(entries[i]);
	}
	free(entries);
}

static void folder_rescan(struct tree *tree, struct folder *folder)
{
	struct folder *child, *next;
	char name[NAME_MAX + 1];

	HASH_ITER(hh, folder->children, child, next) {
		folder_rescan(tree, child);
		name_copy(name, sizeof(name), path_leaf(child->path));
		folder_sync(tree, folder, name, false);
	}
	folder_scan(tree, folder);
	if (folder->cgroup)
		tree->ops->changed(tree, folder->cgroup);
}

void tree_rescan(struct tree *tree)
{
	if (tree->fd >= 0)
		tree->watch_error = 0;
	folder_rescan(tree, tree->top);
}

static void tree_handle(struct tree *tree, const struct inotify_event *event)
{
	struct folder *folder;
	struct watch *watch;

	if (event->mask & IN_Q_OVERFLOW)
		tree_rescan(tree);
	HASH_FIND_INT(tree->watches, &event->wd, watch);
	if (!watch)
		return;
	folder = watch->folder;
	if (event->mask & IN_IGNORED) {
		watch_forget(tree, watch);
		/* Its inode's number may serve the next folder of its name. */
		if (watch == &folder->entries)
			folder->inode = 0;
	} else if (event->len && (event->mask & IN_ISDIR || !folder->cgroup)) {
		folder_sync(tree, folder, event->name, event->mask == (IN_CREATE | IN_ISDIR));
	}
	if (folder->cgroup) {
		folder_watch(tree, folder);
		tree->ops->changed(tree, folder->cgroup);
	}
}

void tree_follow(struct tree *tree)
{
	char buffer[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t length;

	while ((length = read(tree->fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < length;) {
			const struct inotify_event *event = (void *)(buffer + at);

			tree_handle(tree, event);
			at += sizeof(*event) + event->len;
		}
	}
}

void tree_open(struct tree *tree, const char *root, const struct tree_ops *ops)
{
	char *mount = xasprintf("%s" CGROUP_MOUNT, root);

	*tree = (struct tree){
		.ops = ops,
		.root_length = strlen(root),
		.top = folder_new(access(mount, F_OK) ? root : mount),
	};
	free(mount);
	tree->top->version = CGROUP_V2;
	tree->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (tree->fd < 0)
		tree->watch_error = errno;
	folder_scan(tree, tree->top);
}

void tree_close(struct tree *tree)
{
	if (tree->fd >= 0)
		close(tree->fd);
	tree->fd = -1;
	folder_free(tree, tree->top);
}
