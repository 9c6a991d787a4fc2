/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Closing descriptors that users have chosen. That can block: a file on a user's FUSE mount waits
 * for its flush, and a socket may linger. So it happens outside the loop's thread.
 */
#ifndef KMETRIC_APPS_DISCARD_H
#define KMETRIC_APPS_DISCARD_H

#include "lib/util.h"

/* The kernel's SCM_MAX_FD. */
#define DISCARD_MAX_FDS 253

void discard_fds(const int *fds, u32 count);
/* For a UNIX stream socket, whose unread data may carry descriptors. */
void discard_socket(int fd);
/* So many are still being closed that no more should be let in for now. */
bool discard_is_backed_up(void);

#endif
