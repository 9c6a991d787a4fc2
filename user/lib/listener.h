/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Accepts connections, and passes on those that complete the handshake. */
#ifndef KMETRIC_LIB_LISTENER_H
#define KMETRIC_LIB_LISTENER_H

#include "lib/conn.h"

/* Beyond this many connections in mid-handshake, the oldest is dropped. */
#define LISTENER_MAX_STRANGERS 256

struct listener;

typedef void listener_fn(void *context, struct conn *conn);

/* Without a key, it listens only on loopback. @address is as for net_split(). */
int listener_new(const struct conn_config *config, const char *address, u16 default_port,
		 listener_fn *accepted, void *context, struct listener **out, struct error *error);
void listener_free(struct listener *listener);
const char *listener_address(const struct listener *listener);

/* Returns a listening socket. If an option is named as @lacking, only loopback is allowed. */
int listener_open(const char *text, u16 default_port, const char *lacking, union net_address *bound,
		  struct error *error);

#endif
