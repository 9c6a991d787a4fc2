// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * rdma_guards HOST:PORT KEYFILE: checks what a collector grants a puller that holds the key.
 * It must accept only the token, accept it once, allow a READ and refuse a WRITE.
 */
#include <err.h>
#include <event2/event.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>

#include "lib/dialer.h"

struct grant {
	struct event_base *base;
	struct conn *conn;
	struct wire_extent extent; /* the first, which starts with the header */
	struct wire_rdma_offer offer;
};

static int on_frame(void *context, const struct frame *frame, struct error *error)
{
	struct grant *grant = context;

	if (frame->type == FRAME_RDMA_REFUSAL)
		return error_set(error, -EIO, "%.*s", (int)frame->size, (const char *)(frame + 1));
	if (frame->type == FRAME_EXTENTS && !grant->extent.size)
		memcpy(&grant->extent, frame + 1, sizeof(grant->extent));
	if (frame->type == FRAME_RDMA_OFFER) {
		memcpy(&grant->offer, frame + 1, sizeof(grant->offer));
		event_base_loopbreak(grant->base);
	}
	return 0;
}

static void on_failure(void *context, const char *reason)
{
	(void)context;
	errx(1, "%s", reason);
}

static void on_connected(void *context, struct conn *conn)
{
	static const struct conn_ops ops = { .frame = on_frame, .closed = on_failure };
	struct grant *grant = context;

	grant->conn = conn;
	conn_adopt(conn, &ops, grant);
	conn_send(conn, (struct frame){ .type = FRAME_RDMA_ASK }, NULL);
}

/* Returns NULL if the connection is rejected. */
static struct rdma_cm_id *try_token(const struct grant *grant, const u8 *token)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};
	struct rdma_conn_param param = {
		.private_data = token,
		.private_data_len = RDMA_TOKEN_SIZE,
		.initiator_depth = 1,
		.retry_count = 7,
	};
	union net_address peer = *conn_peer(grant->conn);
	struct rdma_cm_id *id;

	net_set_port(&peer, grant->offer.port);
	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) ||
	    rdma_resolve_addr(id, NULL, &peer.any, 30000) || rdma_resolve_route(id, 30000) ||
	    rdma_create_qp(id, NULL, &attr))
		err(1, "cannot prepare a connection");
	if (!rdma_connect(id, &param))
		return id;
	if (errno != ECONNREFUSED)
		err(1, "cannot connect");
	return NULL;
}

static enum ibv_wc_status transfer(struct rdma_cm_id *id, const struct grant *grant, bool write,
				   u64 *word)
{
	struct ibv_mr *mr = rdma_reg_msgs(id, word, sizeof(*word));
	struct ibv_wc completion;

	if (!mr ||
	    (write ? rdma_post_write : rdma_post_read)(id, NULL, word, sizeof(*word), mr,
						       IBV_SEND_SIGNALED, grant->extent.address,
						       grant->extent.rkey) ||
	    rdma_get_send_comp(id, &completion) != 1)
		err(1, "cannot post");
	return completion.status;
}

int main(int argc, char **argv)
{
	static const struct dialer_ops ops = { .connected = on_connected, .failed = on_failure };
	static const u8 wrong_token[RDMA_TOKEN_SIZE];
	struct grant grant = { .base = event_base_new() };
	struct key key;
	struct conn_config config = { grant.base, &key, ROLE_PULLER };
	struct rdma_cm_id *id;
	struct error error;
	u64 word = 0;

	if (argc != 3 || key_load(&key, argv[2], &error))
		errx(2, "usage: rdma_guards HOST:PORT KEYFILE");
	dialer_new(&config, resolver_new(grant.base), argv[1], 0, &ops, &grant);
	event_base_dispatch(grant.base);

	if (try_token(&grant, wrong_token))
		errx(1, "a wrong token was accepted");
	id = try_token(&grant, grant.offer.token);
	if (!id)
		errx(1, "the token was refused");
	if (try_token(&grant, grant.offer.token))
		errx(1, "the token was accepted twice");
	if (transfer(id, &grant, false, &word) != IBV_WC_SUCCESS || word != KMETRIC_MAGIC)
		errx(1, "a READ did not bring the region's magic");
	word = 0;
	if (transfer(id, &grant, true, &word) != IBV_WC_REM_ACCESS_ERR)
		errx(1, "a WRITE was not refused");
	puts("only the token is accepted, once; READ works; WRITE is refused");
	return 0;
}
