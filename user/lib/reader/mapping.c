// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/reader/mapping.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <uapi/kmetric_ioctl.h>
#include <unistd.h>

#include "lib/paths.h"
#include "lib/reader/guard.h"

/* The first in the list is in use. A successor that fits takes the same range. */
struct mapping_range {
	struct mapping_range *next;
	struct guard *guard; /* only for files: the device cannot shrink */
	void *base;
	size_t size;
};

static int refuse(int err, const char *path, struct error *error)
{
	if (err == -ENOEXEC)
		return error_set(error, err, "%s is not a kmetric region", path);
	if (err == -EPROTONOSUPPORT)
		return error_set(error, err, "region %s is of a version that this one cannot read",
				 path);
	if (err == -EBADMSG)
		return error_set(error, err, "region %s is damaged or cut short", path);
	return error_set(error, err, "cannot map region %s: %s", path, strerror(-err));
}

/* Finds how much to map. A file is checked first, so that a bad one displaces no good one. */
static int measure(int fd, const struct stat *st, u64 *size)
{
	struct kmetric_region_header header;
	struct kmetric_info info = { 0 };
	int err;

	if (S_ISCHR(st->st_mode) && !ioctl(fd, KMETRIC_IOC_INFO, &info)) {
		*size = info.region_size;
		return 0;
	}
	if (!S_ISREG(st->st_mode) || pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return -ENOEXEC;
	*size = header.size;
	err = header_check(&header);
	return err || header.size <= (u64)st->st_size ? err : -EBADMSG;
}

static int reserve(struct mapping *mapping, u64 size)
{
	struct mapping_range *range;

	if (mapping->ranges && mapping->ranges->size >= size)
		return 0;
	range = calloc(1, sizeof(*range));
	if (!range || !(range->base = guard_blank(NULL, size))) {
		free(range);
		return -ENOMEM;
	}
	range->size = size;
	range->next = mapping->ranges;
	mapping->ranges = range;
	return 0;
}

static void unmap(struct mapping *mapping)
{
	if (!mapping->region.base)
		return;
	guard_blank(mapping->ranges->base, mapping->ranges->size);
	close(mapping->fd);
	mapping->region = (struct region){ 0 };
}

static int map(struct mapping *mapping, int fd, u64 size)
{
	struct mapping_range *range;
	int err = reserve(mapping, size);

	if (err)
		return err;
	range = mapping->ranges;
	if (!mapping->is_device && !range->guard &&
	    !(range->guard = guard_add(range->base, range->size)))
		return -ENOMEM;
	if (mmap(range->base, size, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
		err = -errno;
	} else {
		/* A core dump would fill in every hole of a sparse file. */
		madvise(range->base, size, MADV_DONTDUMP);
		err = region_init(&mapping->region, range->base, size);
	}
	if (err)
		guard_blank(range->base, range->size);
	return err;
}

/* False once the guard has blanked it. */
static bool has_header(const struct mapping *mapping)
{
	return mapping->region.base &&
	       env_load(region_header(&mapping->region)->magic) == KMETRIC_MAGIC;
}

int mapping_open(struct mapping *mapping, const char *path, struct error *error)
{
	int err, fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat st;
	u64 size = 0;

	if (fd < 0)
		return error_errno(error, "cannot open region %s", path);
	err = fstat(fd, &st) ? error_negative(-errno) : measure(fd, &st, &size);
	if (err ||
	    (has_header(mapping) && st.st_dev == mapping->device && st.st_ino == mapping->inode))
		goto close_fd;
	unmap(mapping);
	mapping->is_device = S_ISCHR(st.st_mode);
	err = map(mapping, fd, size);
	if (err)
		goto close_fd;
	mapping->fd = fd;
	mapping->device = st.st_dev;
	mapping->inode = st.st_ino;
	return 1;
close_fd:
	close(fd);
	return err ? refuse(err, path, error) : 0;
}

bool mapping_is_live(const struct mapping *mapping)
{
	return has_header(mapping) && !region_is_closed(&mapping->region) &&
	       (mapping->is_device || paths_region_is_live(mapping->fd));
}

void mapping_destroy(struct mapping *mapping)
{
	unmap(mapping);
	while (mapping->ranges) {
		struct mapping_range *range = mapping->ranges;

		mapping->ranges = range->next;
		if (range->guard)
			guard_remove(range->guard);
		munmap(range->base, range->size);
		free(range);
	}
}
