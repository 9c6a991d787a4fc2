/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A TCP connection that carries frames, from its handshake on. Idle, it holds no buffer. */
#ifndef KMETRIC_LIB_CONN_H
#define KMETRIC_LIB_CONN_H

#include <sys/uio.h>

#include "lib/key.h"
#include "lib/net.h"
#include "lib/prefetch.h"
#include "lib/protocol.h"
#include "lib/tls.h"

#define HANDSHAKE_TIMEOUT_S 10

struct conn;
struct event_base;

/* All come from the event loop, never from within a conn_*() call, and may call conn_free(). */
struct conn_ops {
	/* The handshake has succeeded. Whoever takes the connection calls conn_adopt(). */
	void (*ready)(void *context, struct conn *conn);
	/* The frame is 8-byte aligned and gone on return. An error ends the connection. */
	int (*frame)(void *context, const struct frame *frame, struct error *error);
	/* Optional: every frame that has arrived is handled, or the backlog has drained. */
	void (*idle)(void *context);
	/* The connection has ended, and must be freed. */
	void (*closed)(void *context, const char *reason);
};

/* Who we are on our connections. It must outlive them. */
struct conn_config {
	struct event_base *base;
	const struct key *key;
	enum role role;
};

/* Takes a connected, non-blocking socket. Until ops->ready, only that and ops->closed are used. */
struct conn *conn_new(const struct conn_config *config, int fd, bool is_dialler,
		      const struct conn_ops *ops, void *context);
/* Puts TLS under a connection fresh from conn_new(). Takes a NULL @tls. */
void conn_use_tls(struct conn *conn, const struct tls_plugin *tls);
bool conn_has_tls(const struct conn *conn);
void conn_adopt(struct conn *conn, const struct conn_ops *ops, void *context);
void conn_free(struct conn *conn);

/* Where ops->frame notes what it touches. That is prefetched while the next read is in the kernel. */
struct trail *conn_trail(struct conn *conn);

const union net_address *conn_local(const struct conn *conn);
const union net_address *conn_peer(const struct conn *conn);

/* Queues a frame, padding its payload, to be sent before the loop next sleeps. */
void conn_send(struct conn *conn, struct frame frame, const void *payload);
/* Sends whole frames from where they lie. What the socket does not take is copied and queued. */
void conn_writev(struct conn *conn, const struct iovec *iov, int count);
/* Sends what is queued now, as far as the socket takes it. */
void conn_flush(struct conn *conn);
/* Whether anything is queued. ops->idle follows when it has gone. */
bool conn_has_backlog(const struct conn *conn);

#endif
