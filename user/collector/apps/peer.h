/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The far end of an application's connection: whose it is, and what it has sent. */
#ifndef KMETRIC_APPS_PEER_H
#define KMETRIC_APPS_PEER_H

#include <sys/socket.h>

#include "lib/error.h"

/* KMETRIC_JOB_UNKNOWN if the process has gone, or is out of sight. @root is sampler_root(). */
u64 peer_job(const struct ucred *peer, const char *root);
/* The one descriptor that it has sent, or -EAGAIN if there is nothing yet. */
int peer_receive(int socket, struct error *error);
/* @error is read only if @err is one. */
void peer_reply(int socket, int err, const struct error *error);

#endif
