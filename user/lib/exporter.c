// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/exporter.h"

#include <sys/queue.h>

#include "lib/dialer.h"
#include "lib/listener.h"
#include "lib/log.h"
#include "lib/rdma/export.h"
#include "lib/stream.h"
#include "lib/xalloc.h"

/* An aggregator that this exporter dials. */
struct callee {
	SLIST_ENTRY(callee) node;
	struct exporter *exporter;
	struct dialer *dialer;
	char *address;
	bool failure_logged;
};

/* One puller. */
struct session {
	LIST_ENTRY(session) node;
	struct exporter *exporter;
	struct callee *callee; /* if we dialled it */
	struct stream stream;
	struct rdma_grant *grant;
	bool rdma_asked;
};

struct exporter {
	struct exporter_config config;
	struct conn_config conn_config;
	struct listener *listener;
	struct resolver *resolver;
	struct rdma_export *rdma; /* from the first request for it */
	SLIST_HEAD(, callee) callees;
	LIST_HEAD(, session) sessions;
	u32 nr_sessions;
};

static void session_free(struct session *session)
{
	LIST_REMOVE(session, node);
	session->exporter->nr_sessions--;
	rdma_grant_free(session->grant);
	stream_destroy(&session->stream);
	conn_free(session->stream.conn);
	free(session);
}

static int session_grant_rdma(struct session *session, struct error *error)
{
	struct exporter *exporter = session->exporter;

	if (!exporter->config.rdma)
		return error_set(error, -EOPNOTSUPP, "it is turned off");
	if (conn_has_tls(session->stream.conn))
		return error_set(error, -EOPNOTSUPP, "it would not be encrypted");
	if (!exporter->rdma) {
		int err = rdma_export_new(exporter->conn_config.base, exporter->config.region,
					  exporter->config.whole, &exporter->rdma, error);

		if (err)
			return err;
	}
	return rdma_grant_new(exporter->rdma, session->stream.conn, &session->grant, error);
}

static int session_on_frame(void *context, const struct frame *frame, struct error *error)
{
	struct session *session = context;

	if (frame->type != FRAME_RDMA_ASK)
		return stream_on_frame(&session->stream, frame, error);
	if (session->rdma_asked)
		return error_set(error, -EPROTO, "RDMA was asked for twice");
	session->rdma_asked = true;
	if (session_grant_rdma(session, error))
		conn_send(session->stream.conn,
			  (struct frame){ .type = FRAME_RDMA_REFUSAL, .size = strlen(error->text) },
			  error->text);
	return 0;
}

static void session_on_idle(void *context)
{
	struct session *session = context;

	stream_serve(&session->stream);
}

static void session_on_closed(void *context, const char *reason)
{
	struct session *session = context;

	if (session->callee) {
		log_warn_limited("lost %s: %s", session->callee->address, reason);
		dialer_redial(session->callee->dialer);
	}
	session_free(session);
}

static const struct conn_ops session_ops = {
	.frame = session_on_frame,
	.idle = session_on_idle,
	.closed = session_on_closed,
};

static struct session *session_new(struct exporter *exporter, struct conn *conn)
{
	struct session *session = xzalloc(sizeof(*session));
	const struct exporter_config *config = &exporter->config;

	session->exporter = exporter;
	stream_init(&session->stream, exporter->conn_config.base, conn, &config->lag_ns);
	session->stream.regions[REGION_PUBLIC].region = config->region;
	if (config->private_region &&
	    (config->key || net_peer_is_owner(conn_local(conn), conn_peer(conn))))
		session->stream.regions[REGION_PRIVATE].region = config->private_region;
	LIST_INSERT_HEAD(&exporter->sessions, session, node);
	exporter->nr_sessions++;
	conn_adopt(conn, &session_ops, session);
	return session;
}

static void exporter_on_accept(void *context, struct conn *conn)
{
	struct exporter *exporter = context;

	if (exporter->nr_sessions >= EXPORTER_MAX_PULLERS) {
		log_warn_limited("turned a puller away: there are %d already",
				 EXPORTER_MAX_PULLERS);
		conn_free(conn);
		return;
	}
	session_new(exporter, conn);
}

int exporter_listen(struct exporter *exporter, const char *address, u16 default_port,
		    struct error *error)
{
	return listener_new(&exporter->conn_config, address, default_port, exporter_on_accept,
			    exporter, &exporter->listener, error);
}

const char *exporter_address(const struct exporter *exporter)
{
	return exporter->listener ? listener_address(exporter->listener) : "";
}

static void callee_on_connected(void *context, struct conn *conn)
{
	struct callee *callee = context;

	log_info_limited("connected to %s", callee->address);
	callee->failure_logged = false;
	session_new(callee->exporter, conn)->callee = callee;
}

static void callee_on_failed(void *context, const char *reason)
{
	struct callee *callee = context;

	if (!callee->failure_logged)
		log_warn_limited("cannot reach %s, and will keep trying: %s", callee->address,
				 reason);
	callee->failure_logged = true;
}

static const struct dialer_ops callee_ops = {
	.connected = callee_on_connected,
	.failed = callee_on_failed,
};

int exporter_dial(struct exporter *exporter, const char *address, struct error *error)
{
	int err = dialer_check(address, error);
	struct callee *callee;

	if (err)
		return err;
	if (!exporter->config.key)
		return error_set(error, -EACCES, "dialling %s needs --key (see kmetric keygen)",
				 address);
	if (!exporter->resolver)
		exporter->resolver = resolver_new(exporter->conn_config.base);
	callee = xzalloc(sizeof(*callee));
	callee->exporter = exporter;
	callee->address = xstrdup(address);
	callee->dialer = dialer_new(&exporter->conn_config, exporter->resolver, address,
				    ACCEPT_PORT, &callee_ops, callee);
	SLIST_INSERT_HEAD(&exporter->callees, callee, node);
	return 0;
}

void exporter_notify(struct exporter *exporter)
{
	u64 now = clock_wall();
	struct session *session;

	if (exporter->rdma)
		rdma_export_follow(exporter->rdma);
	LIST_FOREACH(session, &exporter->sessions, node)
		stream_notify(&session->stream, now);
}

void exporter_set_lag(struct exporter *exporter, u64 lag_ns)
{
	exporter->config.lag_ns = lag_ns;
}

bool exporter_is_encrypting(const struct exporter *exporter)
{
	const struct session *session;

	LIST_FOREACH(session, &exporter->sessions, node)
		if (conn_has_tls(session->stream.conn) && conn_has_backlog(session->stream.conn))
			return true;
	return false;
}

struct exporter_stats exporter_stats(const struct exporter *exporter)
{
	struct exporter_stats stats = { 0 };
	const struct session *session;

	LIST_FOREACH(session, &exporter->sessions, node)
		stats.nr_rdma += session->grant && rdma_grant_is_connected(session->grant);
	stats.nr_tcp = exporter->nr_sessions - stats.nr_rdma;
	return stats;
}

struct exporter *exporter_new(struct event_base *base, const struct exporter_config *config)
{
	struct exporter *exporter = xzalloc(sizeof(*exporter));

	exporter->config = *config;
	exporter->conn_config = (struct conn_config){ base, config->key, ROLE_EXPORTER };
	return exporter;
}

void exporter_free(struct exporter *exporter)
{
	if (!exporter)
		return;
	listener_free(exporter->listener);
	for (struct session *session = LIST_FIRST(&exporter->sessions), *next; session;
	     session = next) {
		next = LIST_NEXT(session, node);
		stream_flush(&session->stream);
		session_free(session);
	}
	while (!SLIST_EMPTY(&exporter->callees)) {
		struct callee *callee = SLIST_FIRST(&exporter->callees);

		SLIST_REMOVE_HEAD(&exporter->callees, node);
		dialer_free(callee->dialer);
		free(callee->address);
		free(callee);
	}
	resolver_free(exporter->resolver);
	rdma_export_free(exporter->rdma);
	free(exporter);
}
