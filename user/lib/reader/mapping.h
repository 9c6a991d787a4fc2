/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A region's file or device, mapped read-only. Every address that it ever had stays readable until
 * mapping_destroy(), so a thread that reads while another one remaps gets rubbish, not a fault.
 */
#ifndef KMETRIC_READER_MAPPING_H
#define KMETRIC_READER_MAPPING_H

#include "lib/error.h"
#include "lib/region.h"

struct mapping_range;

/* Starts zeroed. */
struct mapping {
	struct region region; /* its base is NULL while nothing is mapped */
	struct mapping_range *ranges;
	int fd;
	bool is_device;
	dev_t device;
	ino_t inode;
};

/*
 * Maps the region at @path in place of the present one. Returns 1 if that is done, 0 if it is
 * the present one, and an error if there is no region, in which case the present one stays.
 */
int mapping_open(struct mapping *mapping, const char *path, struct error *error);
/* Whether its owner still writes it. For a file this is a system call. */
bool mapping_is_live(const struct mapping *mapping);
void mapping_destroy(struct mapping *mapping);

#endif
