// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/dialer.h"

#include <unistd.h>

#include "lib/timer.h"
#include "lib/xalloc.h"

#define MIN_WAIT_NS (20 * NSEC_PER_MSEC)
/* A connection that lasts this long was a success, and the next outage starts afresh. */
#define SETTLED_NS (NSEC_PER_SEC / 2)
/* A name that has resolved is looked up again only this often, however often we dial. */
#define RESOLVE_EVERY_NS (30 * NSEC_PER_SEC)

struct dialer {
	const struct conn_config *config;
	struct resolver *resolver;
	const struct dialer_ops *ops;
	void *context;
	char *host;
	u16 port;
	bool wants_tls;
	const struct tls_plugin *tls;
	bool unresolved; /* the last lookup failed */
	int nr_addresses;
	int next_address;
	union net_address addresses[RESOLVER_MAX_ADDRESSES];
	u64 resolve_after;
	u64 outage_start;
	u64 connected_at;

	/* An attempt goes through these in turn. */
	struct timer wait;
	struct lookup *lookup;
	struct event *connecting;
	struct conn *shaking;
};

/*
 * The wait is a fraction of the outage so far: a short one ends while even short rings still hold
 * its samples. The jitter keeps thousands of peers from coming back at once.
 */
static void dialer_wait(struct dialer *dialer)
{
	u64 wait = (clock_mono() - dialer->outage_start) / 4;

	wait = MIN(MAX(wait, MIN_WAIT_NS), DIAL_MAX_WAIT_S * NSEC_PER_SEC);
	timer_set(&dialer->wait, wait / 2 + arc4random_uniform(wait / 2));
}

static void dialer_fail(struct dialer *dialer, const char *reason)
{
	dialer_wait(dialer);
	dialer->ops->failed(dialer->context, reason);
}

static void dialer_on_ready(void *context, struct conn *conn)
{
	struct dialer *dialer = context;

	dialer->shaking = NULL;
	dialer->connected_at = clock_mono();
	dialer->ops->connected(dialer->context, conn);
}

static void dialer_on_closed(void *context, const char *reason)
{
	struct dialer *dialer = context;

	conn_free(dialer->shaking);
	dialer->shaking = NULL;
	dialer_fail(dialer, reason);
}

static const struct conn_ops shaking_ops = { .ready = dialer_on_ready, .closed = dialer_on_closed };

static void dialer_on_connect(evutil_socket_t fd, short what, void *context);

/* Tries the addresses that are left. @code is why the one before failed. */
static void dialer_connect_next(struct dialer *dialer, int code)
{
	const struct timeval timeout = { .tv_sec = DIAL_TIMEOUT_S };

	while (dialer->next_address < dialer->nr_addresses) {
		const union net_address *address = &dialer->addresses[dialer->next_address++];
		int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
				0);

		if (fd >= 0 &&
		    (!connect(fd, &address->any, net_length(address)) || errno == EINPROGRESS)) {
			dialer->connecting = xcheck(event_new(dialer->config->base, fd, EV_WRITE,
							      dialer_on_connect, dialer));
			event_add(dialer->connecting, &timeout);
			return;
		}
		code = errno;
		if (fd >= 0)
			close(fd);
	}
	dialer_fail(dialer, strerror(code));
}

static void dialer_on_connect(evutil_socket_t fd, short what, void *context)
{
	struct dialer *dialer = context;
	socklen_t length = sizeof(int);
	int code = ETIMEDOUT;

	event_free(dialer->connecting);
	dialer->connecting = NULL;
	if (what & EV_WRITE)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &length);
	if (code) {
		close(fd);
		dialer_connect_next(dialer, code);
		return;
	}
	dialer->shaking = conn_new(dialer->config, fd, true, &shaking_ops, dialer);
	conn_use_tls(dialer->shaking, dialer->tls);
}

static void dialer_on_resolved(void *context, const union net_address *addresses, int count,
			       const char *reason)
{
	struct dialer *dialer = context;

	dialer->lookup = NULL;
	dialer->unresolved = count < 0;
	if (count > 0) {
		memcpy(dialer->addresses, addresses, count * sizeof(*addresses));
		dialer->nr_addresses = count;
	}
	/* While the name service is down, the addresses from before are the best guess. */
	if (!dialer->nr_addresses) {
		dialer_fail(dialer, reason);
		return;
	}
	dialer->resolve_after = clock_mono() + RESOLVE_EVERY_NS;
	dialer_connect_next(dialer, 0);
}

static void dialer_attempt(void *context)
{
	union net_address addresses[RESOLVER_MAX_ADDRESSES];
	struct dialer *dialer = context;
	struct error error;
	int count;

	if (dialer->wants_tls &&
	    tls_for_address(NET_TLS_PREFIX, dialer->config->key, &dialer->tls, &error)) {
		dialer_fail(dialer, error.text);
		return;
	}
	dialer->next_address = 0;
	if (clock_mono() < dialer->resolve_after) {
		dialer_connect_next(dialer, 0);
		return;
	}
	count = resolver_find_now(dialer->resolver, dialer->host, dialer->port, addresses);
	if (count)
		dialer_on_resolved(dialer, addresses, count, NULL);
	else
		dialer->lookup = lookup_start(dialer->resolver, dialer->host, dialer->port,
					      dialer->unresolved, dialer_on_resolved, dialer);
}

int dialer_check(const char *address, struct error *error)
{
	char host[NET_HOST_SIZE];
	u16 port;
	int err = net_split(address, 1, host, &port, error);

	if (!err && (!*host || !port))
		return error_set(error, -EINVAL,
				 "cannot dial %s: it needs a host, and a port above 0", address);
	return err;
}

struct dialer *dialer_new(const struct conn_config *config, struct resolver *resolver,
			  const char *address, u16 default_port, const struct dialer_ops *ops,
			  void *context)
{
	struct dialer *dialer = xzalloc(sizeof(*dialer));
	char host[NET_HOST_SIZE] = "";
	struct error ignored;
	int count;

	dialer->config = config;
	dialer->resolver = resolver;
	dialer->ops = ops;
	dialer->context = context;
	net_split(address, default_port, host, &dialer->port, &ignored);
	dialer->wants_tls = net_wants_tls(address);
	dialer->host = xstrdup(host);
	count = net_resolve(host, dialer->port, true, dialer->addresses, 1, &ignored);
	if (count > 0) {
		dialer->nr_addresses = count;
		dialer->resolve_after = UINT64_MAX;
	}
	dialer->outage_start = clock_mono();
	timer_init(&dialer->wait, config->base, dialer_attempt, dialer);
	timer_set(&dialer->wait, 0);
	return dialer;
}

void dialer_redial(struct dialer *dialer)
{
	u64 now = clock_mono();

	/* A peer that accepts and then drops us at once is still one outage, and backs us off. */
	if (now - dialer->connected_at >= SETTLED_NS)
		dialer->outage_start = now;
	/* The address has just worked, so try it before asking the name service again. */
	dialer->resolve_after = MAX(dialer->resolve_after, now + NSEC_PER_SEC);
	dialer_wait(dialer);
}

void dialer_free(struct dialer *dialer)
{
	if (!dialer)
		return;
	timer_stop(&dialer->wait);
	if (dialer->lookup)
		lookup_cancel(dialer->lookup);
	if (dialer->connecting) {
		int fd = event_get_fd(dialer->connecting);

		event_free(dialer->connecting);
		close(fd);
	}
	conn_free(dialer->shaking);
	free(dialer->host);
	free(dialer);
}
