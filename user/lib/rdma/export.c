// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/rdma/export.h"

#include <sodium.h>
#include <sys/queue.h>

#include "lib/log.h"
#include "lib/rdma/cm.h"
#include "lib/xalloc.h"

/* An area that grows is registered ahead by this much, or by an eighth if that is more. */
#define MIN_EXTENT (64 << 10)

/* The parts of a region that grow, each from its start. */
enum {
	AREA_MARKS,
	AREA_DESCS,
	AREA_HEAP,
	NR_AREAS
};

struct adapter {
	SLIST_ENTRY(adapter) node;
	struct ibv_context *device;
	struct ibv_pd *pd;
	struct ibv_cq *cq;   /* a queue pair needs one; nothing ever completes */
	struct ibv_mr **mrs; /* none is dropped while a puller might use it */
	u32 nr_mrs;
	u32 capacity;
	u64 registered[NR_AREAS]; /* bytes, from each area's start */
	LIST_HEAD(, rdma_grant) grants;
};

struct rdma_grant {
	LIST_ENTRY(rdma_grant) node;
	struct adapter *adapter;
	struct conn *conn;
	struct rdma_cm_id *listener; /* until the token is used */
	struct rdma_cm_id *id;
	u8 token[RDMA_TOKEN_SIZE];
	u32 nr_mrs_sent;
};

struct rdma_export {
	const struct region *region;
	bool whole;
	struct cm cm;
	SLIST_HEAD(, adapter) adapters;
};

static int adapter_register(struct adapter *adapter, const char *start, u64 size,
			    struct error *error)
{
	int err;

	adapter->mrs = xgrow(adapter->mrs, &adapter->capacity, adapter->nr_mrs + 1, sizeof(void *));
	err = cm_register(adapter->pd, start, size, IBV_ACCESS_REMOTE_READ,
			  &adapter->mrs[adapter->nr_mrs], error);
	adapter->nr_mrs += !err;
	return err;
}

static int adapter_cover(struct adapter *adapter, const struct rdma_export *export,
			 struct error *error)
{
	const struct region *region = export->region;
	u64 nr_rings = region_nr_rings(region);
	u64 descs_size = region->max_rings * sizeof(struct kmetric_ring_desc);
	const u64 starts[NR_AREAS + 1] = { 0, region->descs_offset,
					   region->descs_offset + descs_size, region->size };
	const u64 ends[NR_AREAS] = {
		(const char *)region_mark(region, nr_rings) - region->base,
		starts[AREA_DESCS] + nr_rings * sizeof(struct kmetric_ring_desc),
		MIN(env_load(region_header(region)->used), region->size),
	};

	if (export->whole)
		return adapter->nr_mrs ?
			       0 :
			       adapter_register(adapter, region->base, region->size, error);
	for (int area = 0; area < NR_AREAS; area++) {
		u64 from = starts[area] + adapter->registered[area];
		u64 ahead = MAX(adapter->registered[area] / 8, MIN_EXTENT);
		u64 to = MIN(roundup(ends[area] + ahead, MIN_EXTENT), starts[area + 1]);
		int err;

		if (ends[area] <= from)
			continue;
		err = adapter_register(adapter, region->base + from, to - from, error);
		if (err)
			return err;
		adapter->registered[area] += to - from;
	}
	return 0;
}

static void adapter_free(struct adapter *adapter)
{
	while (adapter->nr_mrs)
		verbs->ibv_dereg_mr(adapter->mrs[--adapter->nr_mrs]);
	if (adapter->cq)
		verbs->ibv_destroy_cq(adapter->cq);
	if (adapter->pd)
		verbs->ibv_dealloc_pd(adapter->pd);
	free(adapter->mrs);
	free(adapter);
}

static int adapter_get(struct rdma_export *export, struct ibv_context *device, struct adapter **out,
		       struct error *error)
{
	struct adapter *adapter;

	SLIST_FOREACH(adapter, &export->adapters, node) {
		if (adapter->device == device) {
			*out = adapter;
			return 0;
		}
	}
	adapter = xzalloc(sizeof(*adapter));
	adapter->device = device;
	adapter->pd = verbs->ibv_alloc_pd(device);
	adapter->cq = adapter->pd ? verbs->ibv_create_cq(device, 1, NULL, NULL, 0) : NULL;
	if (!adapter->cq) {
		int err = error_errno(error, "cannot use %s",
				      verbs->ibv_get_device_name(device->device));

		adapter_free(adapter);
		return err;
	}
	SLIST_INSERT_HEAD(&export->adapters, adapter, node);
	*out = adapter;
	return 0;
}

static void grant_send_extents(struct rdma_grant *grant, const struct region *region)
{
	while (grant->nr_mrs_sent < grant->adapter->nr_mrs) {
		const struct ibv_mr *mr = grant->adapter->mrs[grant->nr_mrs_sent++];
		struct wire_extent extent = {
			.offset = (const char *)mr->addr - region->base,
			.size = mr->length,
			.address = (uintptr_t)mr->addr,
			.rkey = mr->rkey,
		};

		conn_send(grant->conn,
			  (struct frame){ .type = FRAME_EXTENTS, .size = sizeof(extent) }, &extent);
	}
}

void rdma_export_follow(struct rdma_export *export)
{
	struct rdma_grant *grant;
	struct adapter *adapter;
	struct error error;

	SLIST_FOREACH(adapter, &export->adapters, node) {
		int err = LIST_EMPTY(&adapter->grants) ? 0 : adapter_cover(adapter, export, &error);

		if (err)
			log_warn_limited("%s", error.text);
		LIST_FOREACH(grant, &adapter->grants, node) {
			grant_send_extents(grant, export->region);
			/* The puller starts again, and is then refused RDMA with this cause. */
			if (err)
				conn_send(grant->conn,
					  (struct frame){ .type = FRAME_REFUSAL,
							  .size = strlen(error.text) },
					  error.text);
		}
	}
}

static void grant_on_request(struct rdma_grant *grant, const struct cm_event *event)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = grant->adapter->cq,
		.recv_cq = grant->adapter->cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};
	struct rdma_conn_param param = { .responder_resources = event->responder_resources };
	struct ibv_device_attr device;

	if (!verbs->ibv_query_device(event->id->verbs, &device))
		param.responder_resources = MIN(param.responder_resources, device.max_qp_rd_atom);
	if (grant->id || crypto_verify_16(event->private_data, grant->token) ||
	    verbs->rdma_create_qp(event->id, grant->adapter->pd, &attr) ||
	    verbs->rdma_accept(event->id, &param)) {
		verbs->rdma_reject(event->id, NULL, 0);
		cm_destroy_id(event->id);
		return;
	}
	grant->id = event->id;
	cm_destroy_id(grant->listener);
	grant->listener = NULL;
}

/* A grant lasts as long as its TCP connection, so that no other event matters. */
static void export_on_cm_event(const struct cm_event *event)
{
	if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST)
		grant_on_request(event->id->context, event);
}

static int grant_listen(struct rdma_grant *grant, struct rdma_export *export, struct error *error)
{
	union net_address local = *conn_local(grant->conn);
	int err;

	net_set_port(&local, 0);
	if (verbs->rdma_create_id(export->cm.channel, &grant->listener, grant, RDMA_PS_TCP))
		return error_errno(error, "cannot listen for RDMA");
	if (verbs->rdma_bind_addr(grant->listener, &local.any) || !grant->listener->verbs)
		return error_set(error, -ENODEV, "no RDMA device has the connection's address");
	err = adapter_get(export, grant->listener->verbs, &grant->adapter, error);
	if (!err)
		err = adapter_cover(grant->adapter, export, error);
	if (!err && verbs->rdma_listen(grant->listener, 8))
		err = error_errno(error, "cannot listen for RDMA");
	return err;
}

int rdma_grant_new(struct rdma_export *export, struct conn *conn, struct rdma_grant **out,
		   struct error *error)
{
	struct rdma_grant *grant = xzalloc(sizeof(*grant));
	struct wire_rdma_offer offer = { 0 };
	int err;

	grant->conn = conn;
	err = grant_listen(grant, export, error);
	if (err) {
		cm_destroy_id(grant->listener);
		free(grant);
		return err;
	}
	LIST_INSERT_HEAD(&grant->adapter->grants, grant, node);
	randombytes_buf(grant->token, sizeof(grant->token));
	memcpy(offer.token, grant->token, sizeof(offer.token));
	offer.port = ntohs(verbs->rdma_get_src_port(grant->listener));
	grant_send_extents(grant, export->region);
	conn_send(conn, (struct frame){ .type = FRAME_RDMA_OFFER, .size = sizeof(offer) }, &offer);
	*out = grant;
	return 0;
}

bool rdma_grant_is_connected(const struct rdma_grant *grant)
{
	return grant->id;
}

void rdma_grant_free(struct rdma_grant *grant)
{
	if (!grant)
		return;
	LIST_REMOVE(grant, node);
	cm_destroy_id(grant->listener);
	cm_destroy_id(grant->id);
	free(grant);
}

int rdma_export_new(struct event_base *base, const struct region *region, bool whole,
		    struct rdma_export **out, struct error *error)
{
	struct rdma_export *export = xzalloc(sizeof(*export));
	int err = cm_open(&export->cm, base, export_on_cm_event, error);

	if (err) {
		free(export);
		return err;
	}
	export->region = region;
	export->whole = whole;
	*out = export;
	return 0;
}

void rdma_export_free(struct rdma_export *export)
{
	if (!export)
		return;
	while (!SLIST_EMPTY(&export->adapters)) {
		struct adapter *adapter = SLIST_FIRST(&export->adapters);

		SLIST_REMOVE_HEAD(&export->adapters, node);
		adapter_free(adapter);
	}
	cm_close(&export->cm);
	free(export);
}
