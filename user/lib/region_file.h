/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A region that this process owns: a file for others to map, or private memory. */
#ifndef KMETRIC_LIB_REGION_FILE_H
#define KMETRIC_LIB_REGION_FILE_H

#include <region/layout.h>
#include <sys/types.h>

#include "lib/error.h"
#include "lib/region.h"

struct region_file {
	struct layout layout; /* to write it */
	struct region region; /* to read it */
	char *path;
	int fd;
};

/*
 * Makes a region of up to @size bytes, of which only those in use take memory. With a NULL @path
 * it is private memory. A region left at @path by a dead owner is marked closed and replaced.
 * One with a live owner gives -EBUSY, and any other file -EEXIST.
 *
 * While it lives, the owner holds a write lock (F_OFD_SETLK) on the file.
 */
int region_file_create(struct region_file *file, const char *path, mode_t mode, u64 size,
		       u32 max_rings, struct error *error);
/* Marks the region closed, and removes its file. */
void region_file_destroy(struct region_file *file);

static inline void region_file_mark_mirror(struct region_file *file)
{
	env_store(((struct kmetric_region_header *)file->layout.base)->flags,
		  KMETRIC_REGION_MIRROR);
}

#endif
