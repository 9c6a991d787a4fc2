// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/conn.h"

#include <event2/event.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "lib/handshake.h"
#include "lib/xalloc.h"

#define TLS_HANDSHAKE_RECORD 22
#define SCRATCH_SIZE	     (256 << 10)

struct bytes {
	char *data;
	u32 used;
	u32 capacity;
};

struct conn {
	const struct conn_ops *ops;
	void *context;
	struct handshake *handshake; /* until it is done */
	struct bytes partial;	     /* the start of one frame */
	u32 max_payload;
	int fd;
	bool in_callback;
	bool freed; /* from within a callback */
	struct trail trail;

	struct bytes backlog;
	u32 nr_sent; /* of the backlog */
	int write_errno;
	struct event *reader;
	struct event *writer;
	struct event *deadline;
	const struct tls_plugin *tls;
	struct tls_relay *relay;
	union net_address local;
	union net_address peer;
};

/* A thread's connections share one buffer: most reads bring whole frames and leave nothing. */
static __thread char *scratch;

static void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
	if (!size)
		return;
	bytes->data = xgrow(bytes->data, &bytes->capacity, bytes->used + size, 1);
	memcpy(bytes->data + bytes->used, data, size);
	bytes->used += size;
}

static void bytes_clear(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){ 0 };
}

static void conn_end_handshake(struct conn *conn)
{
	if (!conn->handshake)
		return;
	event_free(conn->deadline);
	free(conn->handshake);
	conn->handshake = NULL;
}

void conn_free(struct conn *conn)
{
	if (!conn)
		return;
	if (conn->in_callback) {
		conn->freed = true;
		return;
	}
	conn_end_handshake(conn);
	event_free(conn->reader);
	event_free(conn->writer);
	if (conn->fd >= 0)
		close(conn->fd);
	if (conn->relay)
		conn->tls->close(conn->relay);
	bytes_clear(&conn->partial);
	bytes_clear(&conn->backlog);
	free(conn);
}

/* Returns how much was taken. After an error that is everything, and the reader reports it. */
static size_t conn_transmit(struct conn *conn, const struct iovec *iov, int count)
{
	struct msghdr message = { .msg_iov = (struct iovec *)iov, .msg_iovlen = count };
	ssize_t sent = sendmsg(conn->fd, &message, MSG_NOSIGNAL);

	if (sent >= 0)
		return sent;
	if (errno == EAGAIN || errno == EINTR)
		return 0;
	conn->write_errno = errno;
	shutdown(conn->fd, SHUT_RDWR);
	return SIZE_MAX;
}

void conn_flush(struct conn *conn)
{
	struct iovec iov;
	size_t sent;

	if (!conn_has_backlog(conn))
		return;
	iov = (struct iovec){ conn->backlog.data + conn->nr_sent,
			      conn->backlog.used - conn->nr_sent };
	sent = conn_transmit(conn, &iov, 1);
	if (sent < iov.iov_len) {
		conn->nr_sent += sent;
		event_add(conn->writer, NULL);
		return;
	}
	conn->nr_sent = 0;
	bytes_clear(&conn->backlog);
}

bool conn_has_backlog(const struct conn *conn)
{
	return conn->backlog.used;
}

void conn_send(struct conn *conn, struct frame frame, const void *payload)
{
	static const char padding[8];
	u32 size = frame.size;

	if (!conn_has_backlog(conn))
		event_active(conn->writer, EV_WRITE, 0);
	frame.size = roundup(size, 8);
	bytes_append(&conn->backlog, &frame, sizeof(frame));
	bytes_append(&conn->backlog, payload, size);
	bytes_append(&conn->backlog, padding, frame.size - size);
}

void conn_writev(struct conn *conn, const struct iovec *iov, int count)
{
	size_t sent = conn_has_backlog(conn) ? 0 : conn_transmit(conn, iov, count);

	for (int i = 0; i < count; i++) {
		size_t skip = MIN(sent, iov[i].iov_len);

		sent -= skip;
		bytes_append(&conn->backlog, (char *)iov[i].iov_base + skip, iov[i].iov_len - skip);
	}
	if (conn_has_backlog(conn))
		event_add(conn->writer, NULL);
}

static int conn_shake(struct conn *conn, const struct frame *frame, struct error *error)
{
	struct wire_proof proof;
	int step;

	/* Our hello first: the peer needs it to see why we hang up. */
	conn_flush(conn);
	step = handshake_step(conn->handshake, frame, &proof, error);
	/* The peer can see every other cause for itself, in the hellos. */
	if (step == -EKEYREJECTED) {
		conn_send(conn,
			  (struct frame){ .type = FRAME_REFUSAL, .size = strlen(error->text) },
			  error->text);
		conn_flush(conn);
	}
	if (step < 0)
		return step;
	if (step)
		conn_send(conn, (struct frame){ .type = FRAME_PROOF, .size = sizeof(proof) },
			  &proof);
	if (conn->handshake->done) {
		if (conn->handshake->own.role == ROLE_PULLER)
			conn->max_payload = FRAME_MAX_REPLY;
		conn_end_handshake(conn);
		conn->ops->ready(conn->context, conn);
	}
	return 0;
}

static int conn_dispatch(struct conn *conn, const struct frame *frame, struct error *error)
{
	if (frame->type == FRAME_REFUSAL)
		return error_set(error, -ECONNREFUSED, "refused: %.*s", MIN((int)frame->size, 200),
				 (const char *)(frame + 1));
	if (conn->handshake)
		return conn_shake(conn, frame, error);
	return conn->ops->frame(conn->context, frame, error);
}

/* How many bytes the frame at @data is known to need, from the @size that are here; or an error. */
static ssize_t conn_frame_length(const struct conn *conn, const char *data, size_t size,
				 struct error *error)
{
	const struct frame *frame = (const void *)data;

	if (size < sizeof(*frame))
		return sizeof(*frame);
	if (frame->size % 8 || frame->size > conn->max_payload)
		return error_set(error, -EPROTO, "the peer does not speak kmetric's protocol%s",
				 conn->handshake && *data == TLS_HANDSHAKE_RECORD ?
					 ", or uses tls://" :
					 "");
	return sizeof(*frame) + frame->size;
}

/* Handles the whole frames in @data. Returns the bytes used, or an error. */
static ssize_t conn_consume(struct conn *conn, const char *data, size_t size, struct error *error)
{
	size_t used = 0;

	while (!conn->freed) {
		ssize_t length = conn_frame_length(conn, data + used, size - used, error);
		int err;

		if (length < 0)
			return length;
		if ((size_t)length > size - used)
			break;
		err = conn_dispatch(conn, (const void *)(data + used), error);
		if (err)
			return err;
		used += length;
	}
	return used;
}

static ssize_t conn_receive(struct conn *conn, char *buffer, size_t size, struct error *error)
{
	ssize_t got = recv(conn->fd, buffer, size, 0);
	int code;

	if (got > 0)
		return got;
	if (got && (errno == EAGAIN || errno == EINTR))
		return 0;
	code = conn->write_errno ? conn->write_errno : got ? errno : 0;
	return error_set(error, -ECONNRESET, "%s", code ? strerror(code) : "closed by the peer");
}

static int conn_complete_partial(struct conn *conn, struct error *error)
{
	struct bytes *partial = &conn->partial;
	ssize_t length = conn_frame_length(conn, partial->data, partial->used, error);
	ssize_t got;

	if (length < 0)
		return length;
	partial->data = xgrow(partial->data, &partial->capacity, length, 1);
	got = conn_receive(conn, partial->data + partial->used, length - partial->used, error);
	if (got <= 0)
		return got;
	partial->used += got;
	got = conn_consume(conn, partial->data, partial->used, error);
	if (got > 0)
		bytes_clear(partial);
	return MIN(got, 0);
}

static int conn_read(struct conn *conn, struct error *error)
{
	ssize_t got, used;

	trail_retrace(&conn->trail);
	if (conn->partial.used) {
		int err = conn_complete_partial(conn, error);

		if (err || conn->partial.used || conn->freed)
			return err;
	}
	if (!scratch)
		scratch = xrealloc(NULL, SCRATCH_SIZE, 1);
	got = conn_receive(conn, scratch, SCRATCH_SIZE, error);
	if (got <= 0)
		return got;
	used = conn_consume(conn, scratch, got, error);
	if (used < 0)
		return used;
	bytes_append(&conn->partial, scratch + used, got - used);
	return 0;
}

static void conn_on_event(evutil_socket_t fd, short what, void *context)
{
	struct conn *conn = context;
	struct error error;
	int err = 0;

	(void)fd;
	conn->in_callback = true;
	if (what & EV_READ)
		err = conn_read(conn, &error);
	else if (what & EV_WRITE)
		conn_flush(conn);
	else
		err = error_set(&error, -ETIMEDOUT, "no handshake within %d s",
				HANDSHAKE_TIMEOUT_S);
	if (!conn->freed) {
		if (err)
			conn->ops->closed(conn->context, error.text);
		else if (conn->ops->idle)
			conn->ops->idle(conn->context);
	}
	conn->in_callback = false;
	if (conn->freed)
		conn_free(conn);
}

/*
 * Pullers notice a dead peer by its silence. Exporters leave that to the kernel, and are in no
 * hurry unless it is they who must dial again while the rings still hold what was missed.
 */
static void conn_tune(int fd, enum role role, bool is_dialler)
{
	int on = 1, idle_s = is_dialler ? 10 : 300, probe_s = 2, give_up_ms = 15000;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	if (role != ROLE_EXPORTER)
		return;
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_s, sizeof(idle_s));
	if (!is_dialler)
		return;
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &probe_s, sizeof(probe_s));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &give_up_ms, sizeof(give_up_ms));
}

struct conn *conn_new(const struct conn_config *config, int fd, bool is_dialler,
		      const struct conn_ops *ops, void *context)
{
	const struct timeval timeout = { .tv_sec = HANDSHAKE_TIMEOUT_S };
	struct conn *conn = xzalloc(sizeof(*conn));

	conn_adopt(conn, ops, context);
	conn->fd = fd;
	conn->max_payload = FRAME_MAX_REQUEST;
	conn->handshake = xzalloc(sizeof(*conn->handshake));
	conn->reader =
		xcheck(event_new(config->base, fd, EV_READ | EV_PERSIST, conn_on_event, conn));
	conn->writer = xcheck(event_new(config->base, fd, EV_WRITE, conn_on_event, conn));
	conn->deadline = xcheck(evtimer_new(config->base, conn_on_event, conn));
	/* If this fails the peer has gone, as the first read will say. */
	net_ends(fd, &conn->local, &conn->peer);
	conn_tune(fd, config->role, is_dialler);
	handshake_init(conn->handshake, config->key, config->role, is_dialler);
	conn_send(conn, (struct frame){ .type = FRAME_HELLO, .size = sizeof(struct wire_hello) },
		  &conn->handshake->own);
	event_add(conn->reader, NULL);
	event_add(conn->deadline, &timeout);
	return conn;
}

void conn_use_tls(struct conn *conn, const struct tls_plugin *tls)
{
	struct event_base *base = event_get_base(conn->reader);

	if (!tls)
		return;
	event_del(conn->reader);
	event_del(conn->writer);
	conn->tls = tls;
	conn->relay = tls->open(base, &conn->fd, conn->handshake->is_dialler, conn->handshake->key);
	if (!conn->relay) {
		/* Reading from it fails, which is how the owner learns. */
		conn->fd = -1;
		conn->write_errno = EMFILE;
		event_active(conn->reader, EV_READ, 0);
		return;
	}
	event_assign(conn->reader, base, conn->fd, EV_READ | EV_PERSIST, conn_on_event, conn);
	event_assign(conn->writer, base, conn->fd, EV_WRITE, conn_on_event, conn);
	event_add(conn->reader, NULL);
	event_add(conn->writer, NULL);
}

bool conn_has_tls(const struct conn *conn)
{
	return conn->tls;
}

void conn_adopt(struct conn *conn, const struct conn_ops *ops, void *context)
{
	conn->ops = ops;
	conn->context = context;
}

struct trail *conn_trail(struct conn *conn)
{
	return &conn->trail;
}

const union net_address *conn_local(const struct conn *conn)
{
	return &conn->local;
}

const union net_address *conn_peer(const struct conn *conn)
{
	return &conn->peer;
}
