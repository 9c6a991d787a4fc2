/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where daemons put their files by default, and where readers look for them. Nothing here exits
 * or logs, so libkmetric can use it.
 *
 * The runtime folder is $KMETRIC_RUNTIME_DIR, else /run/kmetric for root and /dev/shm/kmetric-UID
 * for another user. A daemon's files there are INSTANCE.region, INSTANCE.sock and so on, where
 * INSTANCE is "collector", "collector-2", ... or "aggregator", "aggregator-2", ...
 */
#ifndef KMETRIC_LIB_PATHS_H
#define KMETRIC_LIB_PATHS_H

#include <limits.h>

#include "lib/error.h"

#define PATHS_SYSTEM_DIR "/run/kmetric"
/* The runtime folder of kmetric-aggregator.service, which does not run as root. */
#define PATHS_SERVICE_DIR "/run/kmetric-aggregator"
/* After a region's path: the region of the sets that are not for every user. */
#define PATHS_PRIVATE_SUFFIX ".private"

#define ROLE_COLLECTOR	"collector"
#define ROLE_AGGREGATOR "aggregator"

/* Makes the folder if need be. Refuses one that is a symlink or that others own or can write to. */
int paths_runtime_dir(char dir[PATH_MAX], struct error *error);

struct instance {
	char stem[PATH_MAX]; /* DIR/INSTANCE, for files other than these: */
	char region[PATH_MAX];
	char control[PATH_MAX];
	int lock_fd;
};

/* Claims the lowest free instance of @role, until instance_release() or the process's end. */
int instance_claim(struct instance *instance, const char *role, struct error *error);
void instance_release(struct instance *instance);

/* Whether the owner of the region file behind @fd is running. */
bool paths_region_is_live(int fd);

/*
 * The region for a reader who names none: $KMETRIC_REGION, the user's own live collector's,
 * /dev/kmetric, root's live collector's, then an aggregator's. With $KMETRIC_RUNTIME_DIR set, only
 * that folder is searched. -ENOENT comes with a text that says where it looked.
 */
int paths_find_region(char path[PATH_MAX], struct error *error);

/*
 * Calls @found with the control socket of each of this user's running daemons that has a default
 * one. For root that includes the aggregator's service.
 */
int paths_each_control(void (*found)(const char *path, void *context), void *context,
		       struct error *error);

#endif
