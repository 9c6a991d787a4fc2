// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/remote.h"

#include "lib/dialer.h"
#include "lib/exporter.h"
#include "lib/link.h"
#include "lib/mirror.h"
#include "lib/timer.h"
#include "lib/xalloc.h"

/* Nothing is sent between refreshes, when nobody reads the socket. */
#define NEVER_NS MAX_PERIOD_NS
/* Address space for two samples of each set. */
#define REMOTE_MIRROR_SIZE (8ULL << 30)

struct remote {
	struct remote_config config;
	struct conn_config conn_config;
	struct key key;
	char *address;
	struct resolver *resolver;
	struct puller *puller;
	struct mirror mirror;
	struct dialer *dialer;
	struct link *link;
	struct timer deadline;
	bool progressed; /* since the deadline was set */
	bool waiting;
	int result;
	struct error error;
};

static void remote_fail(struct remote *remote, int code, const char *reason)
{
	remote->result = error_set(&remote->error, code, "%s: %s", remote->address, reason);
	remote->waiting = false;
}

static void remote_on_ring_gone(void *context, struct link_ring *ring)
{
	(void)context;
	if (ring->owner)
		mirror_retire(ring->owner);
	free(ring->owner);
	ring->owner = NULL;
}

static void remote_on_ring(void *context, struct link_ring *ring)
{
	struct remote *remote = context;

	remote->progressed = true;
	if (ring->desc.flags & KMETRIC_RING_RETIRED) {
		remote_on_ring_gone(remote, ring);
	} else if (ring->owner) {
		mirror_update(ring->owner, &ring->desc, 0);
	} else if (!remote->config.wants ||
		   remote->config.wants(&ring->desc, remote->config.context)) {
		ring->owner = xzalloc(sizeof(struct mirror_set));
		link_want(remote->link, ring, 1, NEVER_NS, true);
	}
}

static void remote_on_sample(void *context, struct link_ring *ring,
			     const struct kmetric_sample *sample)
{
	struct remote *remote = context;
	int err = 0;

	remote->progressed = true;
	if (ring->owner)
		err = mirror_put(&remote->mirror, ring->owner, &ring->desc, ring->schema, sample,
				 0);
	if (err)
		remote_fail(remote, err, strerror(-err));
}

static void remote_on_answered(void *context)
{
	struct remote *remote = context;

	remote->waiting = false;
}

static void remote_hang_up(struct remote *remote)
{
	link_free(remote->link);
	dialer_free(remote->dialer);
	remote->link = NULL;
	remote->dialer = NULL;
}

static void remote_on_failure(void *context, const char *reason)
{
	remote_fail(context, -ECONNREFUSED, reason);
	remote_hang_up(context);
}

static const struct link_ops remote_link_ops = {
	.ring = remote_on_ring,
	.ring_gone = remote_on_ring_gone,
	.sample = remote_on_sample,
	.answered = remote_on_answered,
	.down = remote_on_failure,
};

static void remote_on_connected(void *context, struct conn *conn)
{
	const struct link_config config = { .transport = TRANSPORT_TCP, .interval_ns = NEVER_NS };
	struct remote *remote = context;

	remote->progressed = true;
	remote->link = link_new(remote->puller, conn, &config, &remote_link_ops, remote);
}

static const struct dialer_ops remote_dialer_ops = {
	.connected = remote_on_connected,
	.failed = remote_on_failure,
};

/* One turn of the loop is one wait for the daemon, so any progress starts the time-out again. */
static int remote_wait(struct remote *remote)
{
	remote->waiting = true;
	remote->progressed = true;
	remote->result = 0;
	while (remote->waiting) {
		if (remote->progressed)
			timer_set(&remote->deadline, remote->config.timeout_ns);
		remote->progressed = false;
		event_base_loop(remote->conn_config.base, EVLOOP_ONCE);
	}
	timer_stop(&remote->deadline);
	return remote->result;
}

static void remote_on_deadline(void *context)
{
	struct remote *remote = context;
	struct error reason;

	if (remote->progressed || !remote->waiting)
		return;
	error_format(&reason, "no answer within %g s",
		     (double)remote->config.timeout_ns / NSEC_PER_SEC);
	remote_fail(remote, -ETIMEDOUT, reason.text);
	remote_hang_up(remote);
}

int remote_refresh(struct remote *remote, struct error *error)
{
	int err = -ECONNREFUSED;

	mirror_expire(&remote->mirror);
	puller_trim(remote->puller);
	if (remote->link) {
		link_poll(remote->link, NEVER_NS);
		err = remote_wait(remote);
	}
	/* Also when the daemon has restarted since the last time. */
	if (err == -ECONNREFUSED) {
		remote->dialer = dialer_new(&remote->conn_config, remote->resolver, remote->address,
					    COLLECTOR_PORT, &remote_dialer_ops, remote);
		err = remote_wait(remote);
	}
	if (err)
		*error = remote->error;
	return err;
}

int remote_open(const struct remote_config *config, struct remote **out, struct error *error)
{
	struct event_base *base;
	struct remote *remote;
	int err = dialer_check(config->address, error);

	if (err)
		return err;
	base = event_base_new();
	if (!base)
		return error_errno(error, "cannot make an event loop");
	remote = xzalloc(sizeof(*remote));
	remote->config = *config;
	if (config->key)
		remote->key = *config->key;
	remote->conn_config = (struct conn_config){ base, config->key ? &remote->key : NULL,
						    ROLE_PULLER };
	remote->address = xstrdup(config->address);
	remote->resolver = resolver_new(base);
	remote->puller = puller_new(base);
	timer_init(&remote->deadline, base, remote_on_deadline, remote);
	err = mirror_open(&remote->mirror, NULL, REMOTE_MIRROR_SIZE, false, error);
	if (!err)
		err = remote_refresh(remote, error);
	if (err) {
		remote_close(remote);
		return err;
	}
	*out = remote;
	return 0;
}

const struct region *remote_region(const struct remote *remote)
{
	return &remote->mirror.public.region;
}

void remote_close(struct remote *remote)
{
	if (!remote)
		return;
	remote_hang_up(remote);
	mirror_close(&remote->mirror);
	puller_free(remote->puller);
	resolver_free(remote->resolver);
	event_base_free(remote->conn_config.base);
	free(remote->address);
	free(remote);
}
