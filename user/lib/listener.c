// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/listener.h"

#include <sys/queue.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/timer.h"
#include "lib/xalloc.h"

/* Few enough that a friend's handshake gets its turns before a flood pushes it out. */
#define ACCEPTS_PER_TURN 16
#define PAUSE_NS	 (200 * NSEC_PER_MSEC)
#define MAX_ADDRESSES	 4

struct stranger {
	TAILQ_ENTRY(stranger) node;
	struct listener *listener;
	struct conn *conn;
};

struct listener {
	const struct conn_config *config;
	const struct tls_plugin *tls;
	listener_fn *accepted;
	void *context;
	struct event *event;
	struct timer pause;
	TAILQ_HEAD(, stranger) strangers;
	u32 nr_strangers;
	char address[sizeof(NET_TLS_PREFIX) + NET_TEXT_SIZE];
};

static struct conn *listener_forget(struct listener *listener, struct stranger *stranger)
{
	struct conn *conn = stranger->conn;

	TAILQ_REMOVE(&listener->strangers, stranger, node);
	listener->nr_strangers--;
	free(stranger);
	return conn;
}

static void listener_drop_oldest(struct listener *listener)
{
	conn_free(listener_forget(listener, TAILQ_FIRST(&listener->strangers)));
}

static void stranger_ready(void *context, struct conn *conn)
{
	struct stranger *stranger = context;
	struct listener *listener = stranger->listener;

	listener_forget(listener, stranger);
	listener->accepted(listener->context, conn);
}

static void stranger_closed(void *context, const char *reason)
{
	struct stranger *stranger = context;
	char peer[NET_TEXT_SIZE];

	log_warn_limited("turned away %s: %s", net_format(conn_peer(stranger->conn), peer), reason);
	conn_free(listener_forget(stranger->listener, stranger));
}

static const struct conn_ops stranger_ops = { .ready = stranger_ready, .closed = stranger_closed };

static void listener_admit(struct listener *listener, int fd)
{
	struct stranger *stranger = xzalloc(sizeof(*stranger));

	if (listener->nr_strangers == LISTENER_MAX_STRANGERS)
		listener_drop_oldest(listener);
	stranger->listener = listener;
	stranger->conn = conn_new(listener->config, fd, false, &stranger_ops, stranger);
	conn_use_tls(stranger->conn, listener->tls);
	TAILQ_INSERT_TAIL(&listener->strangers, stranger, node);
	listener->nr_strangers++;
}

/* The queued connection keeps the socket readable, so that to do nothing would be to spin. */
static void listener_on_shortage(struct listener *listener)
{
	log_warn_limited("cannot accept on %s: %s", listener->address, strerror(errno));
	if (listener->nr_strangers > ACCEPTS_PER_TURN / 4) {
		listener_drop_oldest(listener);
		return;
	}
	event_del(listener->event);
	timer_set(&listener->pause, PAUSE_NS);
}

static void listener_on_event(evutil_socket_t socket, short what, void *context)
{
	struct listener *listener = context;

	(void)what;
	for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
		int fd = accept4(socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0) {
			if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS ||
			    errno == ENOMEM)
				listener_on_shortage(listener);
			return;
		}
		listener_admit(listener, fd);
	}
}

static void listener_resume(void *context)
{
	struct listener *listener = context;

	event_add(listener->event, NULL);
}

/* Returns the socket. @address gains the port that was picked. */
static int listener_bind(union net_address *address)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t length = net_length(address);
	int on = 1, off = 0, err;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (address->any.sa_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	if (!bind(fd, &address->any, length) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, &address->any, &length))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

int listener_open(const char *text, u16 default_port, const char *lacking, union net_address *bound,
		  struct error *error)
{
	union net_address addresses[MAX_ADDRESSES];
	char host[NET_HOST_SIZE];
	int count, fd = -EADDRNOTAVAIL;
	u16 port;

	count = net_split(text, default_port, host, &port, error);
	if (!count)
		count = net_resolve(host, port, false, addresses, MAX_ADDRESSES, error);
	if (count < 0)
		return count;
	/* An address of a family that this machine lacks is passed over. */
	for (int i = 0; i < count && (fd == -EADDRNOTAVAIL || fd == -EAFNOSUPPORT); i++) {
		*bound = addresses[i];
		if (lacking && !net_is_loopback(bound))
			return error_set(error, -EACCES,
					 "beyond loopback it needs %s (see kmetric keygen)",
					 lacking);
		fd = listener_bind(bound);
	}
	return fd < 0 ? error_set(error, fd, "%s", strerror(-fd)) : fd;
}

int listener_new(const struct conn_config *config, const char *address, u16 default_port,
		 listener_fn *accepted, void *context, struct listener **out, struct error *error)
{
	struct listener *listener;
	union net_address bound;
	const struct tls_plugin *tls;
	int fd = tls_for_address(address, config->key, &tls, error);

	if (!fd)
		fd = listener_open(address, default_port, config->key ? NULL : "--key", &bound,
				   error);
	if (fd < 0)
		return error_set(error, fd, "cannot listen on %s: %s", address, error->text);
	listener = xzalloc(sizeof(*listener));
	listener->config = config;
	listener->tls = tls;
	listener->accepted = accepted;
	listener->context = context;
	listener->event = xcheck(
		event_new(config->base, fd, EV_READ | EV_PERSIST, listener_on_event, listener));
	timer_init(&listener->pause, config->base, listener_resume, listener);
	TAILQ_INIT(&listener->strangers);
	net_format(&bound, stpcpy(listener->address, tls ? NET_TLS_PREFIX : ""));
	listener_resume(listener);
	*out = listener;
	return 0;
}

void listener_free(struct listener *listener)
{
	int fd;

	if (!listener)
		return;
	while (listener->nr_strangers)
		listener_drop_oldest(listener);
	timer_stop(&listener->pause);
	fd = event_get_fd(listener->event);
	event_free(listener->event);
	close(fd);
	free(listener);
}

const char *listener_address(const struct listener *listener)
{
	return listener->address;
}
