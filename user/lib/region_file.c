// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/region_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/xalloc.h"

/* A store into a hole of a full file system would be SIGBUS; this makes it an error. */
static int region_file_back(struct layout *layout, u64 offset, u64 size)
{
	return -posix_fallocate(container_of(layout, struct region_file, layout)->fd, offset, size);
}

/* Closes and removes what a dead owner left at @path. */
static int region_file_evict(const char *path, struct error *error)
{
	struct flock lock = { .l_type = F_RDLCK };
	struct kmetric_region_header header = { 0 };
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat st;
	int err = 0;

	if (fd < 0)
		return errno == ENOENT ? 0 : error_errno(error, "cannot replace region %s", path);
	if (fstat(fd, &st) || !S_ISREG(st.st_mode) ||
	    (st.st_size && (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
			    header.magic != KMETRIC_MAGIC))) {
		err = error_set(error, -EEXIST, "%s exists and is not a region file", path);
	} else if (!fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK) {
		err = error_set(error, -EBUSY, "region %s belongs to a running process", path);
	} else {
		header.flags |= KMETRIC_REGION_CLOSED;
		if (pwrite(fd, &header, sizeof(header), 0) < 0 || (unlink(path) && errno != ENOENT))
			err = error_errno(error, "cannot replace region %s", path);
	}
	close(fd);
	return err;
}

static int region_file_format(struct region_file *file, u64 size, u32 max_rings)
{
	int flags = file->fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file->fd, 0);
	int err;

	if (base == MAP_FAILED)
		return -errno;
	/* A core dump would fill in every hole. */
	madvise(base, size, MADV_DONTDUMP);
	err = layout_init(&file->layout, base, size, max_rings);
	if (err) {
		munmap(base, size);
		return err;
	}
	if (file->fd >= 0)
		file->layout.back = region_file_back;
	return region_init(&file->region, base, size);
}

static int region_file_prepare(struct region_file *file, mode_t mode, u64 size, u32 max_rings)
{
	struct flock lock = { .l_type = F_WRLCK };
	int err;

	if (fcntl(file->fd, F_OFD_SETLK, &lock) || fchmod(file->fd, mode) ||
	    ftruncate(file->fd, size))
		return -errno;
	err = -posix_fallocate(file->fd, 0, sizeof(struct kmetric_region_header));
	return err ? err : region_file_format(file, size, max_rings);
}

/* The file is built under another name, so that no reader or rival finds it half made. */
static int region_file_install(struct region_file *file, const char *path, mode_t mode, u64 size,
			       u32 max_rings)
{
	char *temp = xasprintf("%s.XXXXXX", path);
	int err;

	file->fd = mkostemp(temp, O_CLOEXEC);
	if (file->fd < 0) {
		err = -errno;
	} else {
		err = region_file_prepare(file, mode, size, max_rings);
		if (!err && link(temp, path))
			err = errno == EEXIST ? -EBUSY : -errno;
		unlink(temp);
	}
	free(temp);
	if (!err)
		file->path = xstrdup(path);
	return err;
}

int region_file_create(struct region_file *file, const char *path, mode_t mode, u64 size,
		       u32 max_rings, struct error *error)
{
	int err;

	*file = (struct region_file){ .fd = -1 };
	if (path) {
		err = region_file_evict(path, error);
		if (err)
			return err;
		err = region_file_install(file, path, mode, size, max_rings);
	} else {
		err = region_file_format(file, size, max_rings);
	}
	if (!err)
		return 0;
	region_file_destroy(file);
	return error_set(error, err, "cannot make region %s: %s", path ? path : "in memory",
			 err == -EINVAL ? "its size is too small" : strerror(-err));
}

void region_file_destroy(struct region_file *file)
{
	if (file->path)
		unlink(file->path);
	free(file->path);
	if (file->region.base) {
		layout_destroy(&file->layout);
		munmap(file->layout.base, file->layout.size);
	}
	if (file->fd >= 0)
		close(file->fd);
	*file = (struct region_file){ .fd = -1 };
}
