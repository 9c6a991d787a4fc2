/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An index of the hosts file. Clusters list every node there, and the C library reads all of it
 * for each name, which would make looking them all up quadratic.
 */
#ifndef KMETRIC_LIB_HOSTS_H
#define KMETRIC_LIB_HOSTS_H

#include "lib/net.h"

struct hosts;

/* The paths must outlive it. Both files are read when needed, and again when they change. */
struct hosts *hosts_new(const char *hosts_path, const char *nsswitch_path);
void hosts_free(struct hosts *hosts);

/*
 * Gives up to @max of the name's addresses, in the file's order, and returns their number. That is
 * 0 if the name services must be asked: the file lacks the name, or is not the first of them.
 */
int hosts_find(struct hosts *hosts, const char *name, u16 port, union net_address *out, int max);

#endif
