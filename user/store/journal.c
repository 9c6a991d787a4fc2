// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC	   "kmetric journal 1\n"
#define MAGIC_SIZE (sizeof(MAGIC) - 1)

struct record {
	u64 checksum;
	u32 size;
	u32 type;
};

static u64 record_checksum(const struct record *record, const char *payload)
{
	return XXH64(payload ?: "", record->size, (u64)record->type << 32 | record->size);
}

static bool is_at(const char *path, int fd)
{
	struct stat named, opened;

	return fd >= 0 && !stat(path, &named) && !fstat(fd, &opened) &&
	       named.st_ino == opened.st_ino && named.st_dev == opened.st_dev;
}

static int lock_folder(struct journal *journal, struct error *error)
{
	char *path = xasprintf("%s/.kmetric-lock", journal->folder);
	int fd = -1, err = 0;

	if (is_at(path, journal->lock_fd))
		goto out;
	if (mkdir(journal->folder, 0777) && errno != EEXIST)
		err = error_errno(error, "cannot create %s", journal->folder);
	else if ((fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
		err = error_errno(error, "cannot write in %s", journal->folder);
	else if (!flock(fd, LOCK_EX | LOCK_NB))
		err = 0;
	else if (errno == EWOULDBLOCK)
		err = error_set(error, -EBUSY, "%s is being written by another aggregator or store",
				journal->folder);
	else
		err = error_errno(error, "cannot lock %s", path);
	if (!err) {
		int old = journal->lock_fd;

		journal->lock_fd = fd;
		fd = old;
	}
	if (fd >= 0)
		close(fd);
out:
	free(path);
	return err;
}

static void replay_records(struct journal *journal, const char *data, size_t size,
			   journal_fn *replay, void *context)
{
	struct record record;

	for (journal->size = MAGIC_SIZE; size - journal->size >= sizeof(record);
	     journal->size += sizeof(record) + record.size) {
		const char *payload = data + journal->size + sizeof(record);

		memcpy(&record, data + journal->size, sizeof(record));
		if (record.size > (size_t)(data + size - payload) ||
		    record.checksum != record_checksum(&record, payload) ||
		    !replay(record.type, payload, record.size, context))
			break;
	}
	journal->is_torn = journal->size < size;
}

int journal_open(struct journal *journal, const char *folder, journal_fn *replay, void *context,
		 struct error *error)
{
	struct stat st;
	char *data;
	int err;

	*journal = (struct journal){ .folder = xstrdup(folder),
				     .path = xasprintf("%s/.kmetric-journal", folder),
				     .lock_fd = -1,
				     .fd = -1 };
	err = lock_folder(journal, error);
	if (err)
		return err;
	journal->fd = open(journal->path, O_RDWR | O_APPEND | O_CLOEXEC);
	if (journal->fd < 0 ? errno != ENOENT : fstat(journal->fd, &st))
		return error_errno(error, "cannot open %s", journal->path);
	if (journal->fd < 0 || !st.st_size)
		return journal_replace(journal, 0, NULL, error);
	data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, journal->fd, 0);
	if (data == MAP_FAILED)
		return error_errno(error, "cannot read %s", journal->path);
	if ((size_t)st.st_size < MAGIC_SIZE || memcmp(data, MAGIC, MAGIC_SIZE))
		err = error_set(error, -EPROTO, "%s is damaged, or from a newer kmetric",
				journal->path);
	else
		replay_records(journal, data, st.st_size, replay, context);
	munmap(data, st.st_size);
	return err;
}

void journal_close(struct journal *journal)
{
	if (journal->fd >= 0)
		close(journal->fd);
	if (journal->lock_fd >= 0)
		close(journal->lock_fd);
	free(journal->path);
	free(journal->folder);
}

static int write_record(int fd, u32 type, const struct buffer *payload)
{
	struct record record = { .size = payload->size, .type = type };

	record.checksum = record_checksum(&record, payload->data);
	return buffer_write(&(struct buffer){ (char *)&record, .size = sizeof(record) }, fd) ?:
		       buffer_write(payload, fd);
}

void journal_cut(struct journal *journal, u64 size)
{
	journal->size = size;
	journal->is_torn = ftruncate(journal->fd, size);
}

int journal_append(struct journal *journal, u32 type, const struct buffer *payload, bool sync,
		   struct error *error)
{
	if (journal->is_torn)
		journal_cut(journal, journal->size);
	if (journal->is_torn || write_record(journal->fd, type, payload) ||
	    (sync && fdatasync(journal->fd))) {
		int err = error_errno(error, "cannot write %s", journal->path);

		journal_cut(journal, journal->size);
		return err;
	}
	journal->size += sizeof(struct record) + payload->size;
	return 0;
}

bool journal_is_gone(const struct journal *journal)
{
	struct stat st;

	return !is_at(journal->path, journal->fd) || fstat(journal->fd, &st) ||
	       (u64)st.st_size < journal->size;
}

static void sync_folder(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

int journal_replace(struct journal *journal, u32 type, const struct buffer *payload,
		    struct error *error)
{
	int fd, err = lock_folder(journal, error);
	char *fresh;

	if (err)
		return err;
	fresh = xasprintf("%s.new", journal->path);
	fd = open(fresh, O_RDWR | O_APPEND | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || buffer_write(&(struct buffer){ MAGIC, .size = MAGIC_SIZE }, fd) ||
	    (payload && write_record(fd, type, payload)) || fdatasync(fd) ||
	    rename(fresh, journal->path)) {
		err = error_errno(error, "cannot write %s", journal->path);
		unlink(fresh);
	} else {
		int old = journal->fd;

		sync_folder(journal->folder);
		journal->fd = fd;
		journal->size = MAGIC_SIZE + (payload ? sizeof(struct record) + payload->size : 0);
		journal->is_torn = false;
		fd = old;
	}
	if (fd >= 0)
		close(fd);
	free(fresh);
	return err;
}
