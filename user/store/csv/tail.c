// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/csv/tail.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file's name follows, with a NUL. */
struct tail {
	u64 inode;
	u64 offset;
	u64 size;
	char start[104];
};

void tail_describe(struct buffer *tails, const struct sheet *sheet, const char *name)
{
	struct tail tail = { .inode = sheet->inode,
			     .offset = sheet->size,
			     .size = sheet->lead.size + sheet->lines.size };
	size_t from_lead = MIN(sheet->lead.size, sizeof(tail.start));

	if (from_lead)
		memcpy(tail.start, sheet->lead.data, from_lead);
	if (sheet->lines.size)
		memcpy(tail.start + from_lead, sheet->lines.data,
		       MIN(sheet->lines.size, sizeof(tail.start) - from_lead));
	buffer_add(tails, &tail, sizeof(tail));
	buffer_add(tails, name, strlen(name) + 1);
}

static bool is_our_tail(int fd, const struct stat *st, const struct tail *tail)
{
	char start[sizeof(tail->start)];
	ssize_t n;

	if (!S_ISREG(st->st_mode) || (u64)st->st_size <= tail->offset ||
	    st->st_size - tail->offset > tail->size)
		return false;
	n = pread(fd, start, sizeof(start), tail->offset);
	/* After a power failure, a file can have its new length but zeros for its new bytes. */
	return n > 0 &&
	       (!memcmp(start, tail->start, n) || (st->st_ino == tail->inode && !start[0]));
}

/* Returns 1 if this is the very file that was written, else 0 or -errno. */
static int cut_file(const char *path, const struct tail *tail)
{
	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	struct stat st;
	int result;

	if (fd < 0)
		return errno == ENOENT ? 0 : -errno;
	if (fstat(fd, &st) ||
	    (is_our_tail(fd, &st, tail) && (ftruncate(fd, tail->offset) || fdatasync(fd))))
		result = -errno;
	else
		result = st.st_ino == tail->inode;
	close(fd);
	return result;
}

/* logrotate may have renamed the file since. */
static int cut_renamed(const char *path, const struct tail *tail)
{
	char *folder = xstrdup(path);
	struct dirent *entry;
	int result = 0;
	DIR *dir;

	*strrchr(folder, '/') = '\0';
	dir = opendir(folder);
	free(folder);
	if (!dir)
		return 0;
	while (!result && (entry = readdir(dir))) {
		char *renamed;

		if (entry->d_ino != tail->inode || entry->d_type == DT_DIR)
			continue;
		renamed = xasprintf("%.*s/%s", (int)(strrchr(path, '/') - path), path,
				    entry->d_name);
		result = cut_file(renamed, tail);
		free(renamed);
	}
	closedir(dir);
	return result;
}

int tails_cut(const struct buffer *tails, const char *folder, struct error *error)
{
	struct tail tail;

	for (size_t at = 0; tails->size - at > sizeof(tail);) {
		const char *name = tails->data + at + sizeof(tail);
		char *path;
		int result;

		if (!memchr(name, 0, tails->size - at - sizeof(tail)))
			break;
		memcpy(&tail, tails->data + at, sizeof(tail));
		at += sizeof(tail) + strlen(name) + 1;
		path = xasprintf("%s/%s", folder, name);
		result = cut_file(path, &tail) ?: cut_renamed(path, &tail);
		if (result < 0)
			error_format(error, "cannot cut an unfinished batch from %s: %s", path,
				     strerror(-result));
		free(path);
		if (result < 0)
			return result;
	}
	return 0;
}
