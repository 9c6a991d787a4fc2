// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/source.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "collector/task.h"
#include "lib/xalloc.h"

#define BUFFER_FIRST_SIZE (16U << 10)
#define BUFFER_KEPT_SIZE  (256U << 10)
/* A read of lines that ends this early had room for another in the kernel's page. */
#define LINES_LAST_READ (4096 - 512)

struct sampler_file {
	struct sampler *sampler;
	LIST_ENTRY(sampler_file) link;
	u64 path_hash;
	int fd;
	enum sampler_read_mode mode;
	bool reopens; /* it is opened anew for each read */
	bool failing;
	char path[];
};

/* The text that this thread read last. */
static __thread struct {
	char *text;
	size_t size;
	const struct sampler *reader;
	u64 path_hash;
	u64 tick_ns;
} buffer;

static int descriptor_limit = 512;
/* Keeps a file from being freed while another thread copies its path. */
static pthread_mutex_t free_lock = PTHREAD_MUTEX_INITIALIZER;

void source_limit_descriptors(int limit)
{
	descriptor_limit = limit;
}

static struct sampler_file *file_new(struct sampler *sampler, enum sampler_read_mode mode,
				     const char *format, va_list args)
{
	size_t root_length = strlen(sampler->root), length;
	struct sampler_file *file;
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), format, args);
	length = root_length + strlen(path);
	file = xzalloc(sizeof(*file) + length + 1);
	memcpy(mempcpy(file->path, sampler->root, root_length), path, length - root_length);
	file->sampler = sampler;
	file->path_hash = XXH64(file->path, length, 0);
	file->fd = -1;
	file->mode = mode;
	LIST_INSERT_HEAD(&sampler->files, file, link);
	return file;
}

struct sampler_file *sampler_file(struct sampler *sampler, enum sampler_read_mode mode,
				  const char *format, ...)
{
	struct sampler_file *file;
	va_list args;

	va_start(args, format);
	file = file_new(sampler, mode, format, args);
	va_end(args);
	return file;
}

void sampler_file_close(struct sampler_file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	LIST_REMOVE(file, link);
	pthread_mutex_lock(&free_lock);
	free(file);
	pthread_mutex_unlock(&free_lock);
}

void source_close_all(struct sampler *sampler)
{
	for (struct sampler_file *file = LIST_FIRST(&sampler->files), *next; file; file = next) {
		next = LIST_NEXT(file, link);
		sampler_file_close(file);
	}
}

/*
 * These report a source that has gone. An ordinary file may be replaced unseen and would keep its
 * file system busy, and a file in debugfs would keep its module from being unloaded.
 */
static bool can_stay_open(long type)
{
	return type == PROC_SUPER_MAGIC || type == SYSFS_MAGIC || type == CGROUP_SUPER_MAGIC ||
	       type == CGROUP2_SUPER_MAGIC;
}

static int file_open(struct sampler_file *file)
{
	struct statfs fs = { 0 };

	file->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (file->fd < 0)
		return -errno;
	if (file->reopens)
		return 0;
	fstatfs(file->fd, &fs);
	file->reopens = file->fd >= descriptor_limit || !can_stay_open(fs.f_type);
	return 0;
}

static int file_fill_buffer(struct sampler_file *file)
{
	int err = file->fd < 0 ? file_open(file) : 0;
	size_t length = 0;

	if (err)
		return err;
	for (;;) {
		size_t room;
		ssize_t got;

		if (length + 1 >= buffer.size) {
			if (buffer.size >= SOURCE_MAX_SIZE)
				return -EFBIG;
			buffer.size = MAX(2 * buffer.size, BUFFER_FIRST_SIZE);
			buffer.text = xrealloc(buffer.text, buffer.size, 1);
		}
		room = buffer.size - length - 1;
		got = pread(file->fd, buffer.text + length, room, length);
		if (got < 0)
			return -errno;
		length += got;
		if ((size_t)got == room)
			continue;
		if (!got || file->mode == SAMPLER_READ_WHOLE ||
		    (file->mode == SAMPLER_READ_LINES && got <= LINES_LAST_READ))
			break;
	}
	buffer.text[length] = 0;
	return 0;
}

static int file_read(struct sampler_file *file)
{
	struct sampler *sampler = file->sampler;
	int err;

	/* Samplers that follow each other on one tick share a file's text. */
	if (buffer.path_hash == file->path_hash && buffer.reader != sampler && buffer.tick_ns &&
	    buffer.tick_ns == sampler->moment.tick_ns) {
		buffer.reader = sampler;
		return 0;
	}
	__atomic_store_n(&sampler->reading, file, __ATOMIC_RELEASE);
	err = file_fill_buffer(file);
	if ((err || file->reopens) && file->fd >= 0) {
		close(file->fd);
		file->fd = -1;
	}
	__atomic_store_n(&sampler->reading, NULL, __ATOMIC_RELEASE);
	buffer.reader = sampler;
	buffer.path_hash = file->path_hash;
	buffer.tick_ns = err ? 0 : sampler->moment.tick_ns;
	return err;
}

static const char *read_text(struct sampler_file *file, bool is_transient)
{
	int err = file_read(file);

	/* Its source may have moved. */
	if (err && !file->failing)
		file->sampler->next_scan = 0;
	file->failing = err;
	if (!err)
		return buffer.text;
	if (!is_transient || (err != -ENOENT && err != -ENODEV && err != -ESRCH))
		sampler_note(file->sampler, "cannot read %s: %s", file->path, strerror(-err));
	errno = -err;
	return NULL;
}

const char *sampler_read(struct sampler_file *file)
{
	return read_text(file, false);
}

const char *sampler_read_transient(struct sampler_file *file)
{
	return read_text(file, true);
}

const char *sampler_read_path(struct sampler *sampler, const char *format, ...)
{
	struct sampler_file *file;
	va_list args;
	int err;

	va_start(args, format);
	file = file_new(sampler, SAMPLER_READ_TO_END, format, args);
	va_end(args);
	file->reopens = true;
	err = file_read(file);
	sampler_file_close(file);
	errno = -err;
	return err ? NULL : buffer.text;
}

int sampler_parse(struct sampler_file *file, struct mset *set)
{
	const char *text = sampler_read(file);
	int err;

	if (!text)
		return -errno;
	err = file->sampler->ops->parse(set, text);
	return err ? sampler_fail(file->sampler, err, "found no value in %s", file->path) : 0;
}

void source_trim_buffer(void)
{
	if (buffer.size > BUFFER_KEPT_SIZE) {
		free(buffer.text);
		memset(&buffer, 0, sizeof(buffer));
	}
}

void sampler_describe_read(const struct sampler *sampler, char *path, size_t size)
{
	const struct sampler_file *file;

	pthread_mutex_lock(&free_lock);
	file = __atomic_load_n(&sampler->reading, __ATOMIC_ACQUIRE);
	name_copy(path, size, file ? file->path : "");
	pthread_mutex_unlock(&free_lock);
}
