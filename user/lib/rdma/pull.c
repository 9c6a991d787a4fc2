// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/rdma/pull.h"

#include <event2/event.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "lib/rdma/cm.h"
#include "lib/xalloc.h"

#define RESOLVE_TIMEOUT_MS 2000
#define MAX_EXTENTS	   4096
#define MAX_READS_AT_ONCE  16
#define BUFFER_UNIT	   4096
/* A buffer that this many batches in a row have left mostly unused is replaced by a smaller. */
#define SHRINK_AFTER 16

/*
 * Queue pairs that share a completion queue, so that one wake-up serves many. The queue has room
 * for all of them failing at once, twice over.
 */
struct group {
	SLIST_ENTRY(group) node;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct event *event;
	struct ibv_pd *pd;
	u32 nr_members;
	u64 nr_joined;
	struct rdma_pull *members[RDMA_GROUP_SIZE];
};

struct rdma_hub {
	struct event_base *base;
	struct cm cm;
	SLIST_HEAD(, group) groups;
};

struct read {
	u64 address;
	u32 rkey;
	u32 size;
};

struct rdma_pull {
	struct rdma_hub *hub;
	const struct rdma_pull_ops *ops;
	void *context;
	struct rdma_cm_id *id;
	struct group *group;
	/* The member's place, and above it a count: a destroyed pair's completions may still come. */
	u64 wr_id;
	u8 token[RDMA_TOKEN_SIZE];

	struct wire_extent *extents; /* sorted by offset */
	u32 nr_extents;
	u32 capacity;

	/* Each pull has a buffer of its own, so that dead nodes cannot tie up a common pool. */
	struct ibv_mr *buffer;
	u32 recent_need;
	u32 nr_underused;

	u32 batch_size;
	u32 nr_reads;
	struct read reads[PULL_DEPTH];
};

static void group_dispatch(struct group *group, const struct ibv_wc *completion)
{
	struct rdma_pull *pull = group->members[completion->wr_id % RDMA_GROUP_SIZE];

	if (!pull || pull->wr_id != completion->wr_id)
		return;
	if (completion->status == IBV_WC_SUCCESS)
		pull->ops->done(pull->context, pull->buffer->addr);
	else
		pull->ops->failed(pull->context, -EIO,
				  verbs->ibv_wc_status_str(completion->status));
}

static void group_on_event(evutil_socket_t fd, short what, void *context)
{
	struct ibv_wc completions[RDMA_GROUP_SIZE];
	struct group *group = context;
	struct ibv_cq *cq;
	void *cq_context;
	int count;

	(void)fd;
	(void)what;
	if (!verbs->ibv_get_cq_event(group->channel, &cq, &cq_context))
		verbs->ibv_ack_cq_events(cq, 1);
	ibv_req_notify_cq(group->cq, 0);
	/* Handlers post more, so to poll until the queue is empty could starve the loop. */
	count = ibv_poll_cq(group->cq, RDMA_GROUP_SIZE, completions);
	for (int i = 0; i < count; i++)
		group_dispatch(group, &completions[i]);
	if (count == RDMA_GROUP_SIZE)
		event_active(group->event, EV_READ, 0);
}

static void group_free(struct group *group)
{
	if (group->event)
		event_free(group->event);
	if (group->cq)
		verbs->ibv_destroy_cq(group->cq);
	if (group->channel)
		verbs->ibv_destroy_comp_channel(group->channel);
	if (group->pd)
		verbs->ibv_dealloc_pd(group->pd);
	free(group);
}

static int group_open(struct group *group, struct event_base *base, struct ibv_context *device)
{
	group->pd = verbs->ibv_alloc_pd(device);
	group->channel = group->pd ? verbs->ibv_create_comp_channel(device) : NULL;
	if (!group->channel)
		return -1;
	group->cq = verbs->ibv_create_cq(device, 2 * RDMA_GROUP_SIZE * PULL_DEPTH, NULL,
					 group->channel, 0);
	if (!group->cq || ibv_req_notify_cq(group->cq, 0))
		return -1;
	evutil_make_socket_nonblocking(group->channel->fd);
	group->event = xcheck(
		event_new(base, group->channel->fd, EV_READ | EV_PERSIST, group_on_event, group));
	return event_add(group->event, NULL);
}

static int pull_join_group(struct rdma_pull *pull, struct error *error)
{
	struct ibv_context *device = pull->id->verbs;
	struct group *group;
	u32 place = 0;

	SLIST_FOREACH(group, &pull->hub->groups, node)
		if (group->pd->context == device && group->nr_members < RDMA_GROUP_SIZE)
			break;
	if (!group) {
		group = xzalloc(sizeof(*group));
		if (group_open(group, pull->hub->base, device)) {
			int err = error_errno(error, "cannot make a completion queue");

			group_free(group);
			return err;
		}
		SLIST_INSERT_HEAD(&pull->hub->groups, group, node);
	}
	while (group->members[place])
		place++;
	group->members[place] = pull;
	group->nr_members++;
	pull->group = group;
	pull->wr_id = ++group->nr_joined * RDMA_GROUP_SIZE + place;
	return 0;
}

static int pull_request(struct rdma_pull *pull, struct error *error)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = PULL_DEPTH,
			 .max_recv_wr = 1,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};
	struct rdma_conn_param param = {
		.private_data = pull->token,
		.private_data_len = sizeof(pull->token),
		.retry_count = 7,
	};
	struct ibv_device_attr device;
	int err = pull_join_group(pull, error);

	if (err)
		return err;
	attr.send_cq = pull->group->cq;
	attr.recv_cq = pull->group->cq;
	if (verbs->ibv_query_device(pull->id->verbs, &device) ||
	    verbs->rdma_create_qp(pull->id, pull->group->pd, &attr))
		return error_errno(error, "cannot make a queue pair");
	param.initiator_depth = MIN(device.max_qp_init_rd_atom, MAX_READS_AT_ONCE);
	return verbs->rdma_connect(pull->id, &param) ? error_errno(error, "cannot connect") : 0;
}

static void hub_on_cm_event(const struct cm_event *event)
{
	struct rdma_pull *pull = event->id->context;
	struct error error;
	int err = 0;

	switch (event->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (verbs->rdma_resolve_route(pull->id, RESOLVE_TIMEOUT_MS))
			err = error_errno(&error, "cannot find a route");
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		err = pull_request(pull, &error);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		pull->ops->connected(pull->context);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		err = error_set(&error, -ECONNRESET, "closed by the peer");
		break;
	default:
		err = error_set(&error, -EIO, "%s (status %d)", verbs->rdma_event_str(event->type),
				event->status);
	}
	if (err)
		pull->ops->failed(pull->context, err, error.text);
}

int rdma_hub_new(struct event_base *base, struct rdma_hub **out, struct error *error)
{
	struct rdma_hub *hub = xzalloc(sizeof(*hub));
	int err = cm_open(&hub->cm, base, hub_on_cm_event, error);

	if (err) {
		free(hub);
		return err;
	}
	hub->base = base;
	*out = hub;
	return 0;
}

void rdma_hub_free(struct rdma_hub *hub)
{
	if (!hub)
		return;
	while (!SLIST_EMPTY(&hub->groups)) {
		struct group *group = SLIST_FIRST(&hub->groups);

		SLIST_REMOVE_HEAD(&hub->groups, node);
		group_free(group);
	}
	cm_close(&hub->cm);
	free(hub);
}

struct rdma_pull *rdma_pull_new(struct rdma_hub *hub, const struct rdma_pull_ops *ops,
				void *context)
{
	struct rdma_pull *pull = xzalloc(sizeof(*pull));

	pull->hub = hub;
	pull->ops = ops;
	pull->context = context;
	return pull;
}

int rdma_pull_connect(struct rdma_pull *pull, const struct conn *conn,
		      const struct wire_rdma_offer *offer, struct error *error)
{
	union net_address local = *conn_local(conn), peer = *conn_peer(conn);

	if (pull->id)
		return error_set(error, -EPROTO, "it made two offers");
	memcpy(pull->token, offer->token, sizeof(pull->token));
	net_set_port(&local, 0);
	net_set_port(&peer, offer->port);
	if (verbs->rdma_create_id(pull->hub->cm.channel, &pull->id, pull, RDMA_PS_TCP) ||
	    verbs->rdma_resolve_addr(pull->id, &local.any, &peer.any, RESOLVE_TIMEOUT_MS))
		return error_errno(error, "no RDMA device here leads to it");
	return 0;
}

static void pull_drop_buffer(struct rdma_pull *pull)
{
	void *start;
	size_t size;

	if (!pull->buffer)
		return;
	start = pull->buffer->addr;
	size = pull->buffer->length;
	verbs->ibv_dereg_mr(pull->buffer);
	munmap(start, size);
	pull->buffer = NULL;
}

void rdma_pull_free(struct rdma_pull *pull)
{
	if (!pull)
		return;
	cm_destroy_id(pull->id);
	pull_drop_buffer(pull);
	if (pull->group) {
		pull->group->members[pull->wr_id % RDMA_GROUP_SIZE] = NULL;
		pull->group->nr_members--;
	}
	free(pull->extents);
	free(pull);
}

/* The number of extents that start at or before @offset. */
static u32 pull_count_extents(const struct rdma_pull *pull, u64 offset)
{
	u32 low = 0, high = pull->nr_extents;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (pull->extents[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int rdma_pull_add_extent(struct rdma_pull *pull, const struct wire_extent *extent)
{
	u32 i = pull_count_extents(pull, extent->offset);

	if (pull->nr_extents == MAX_EXTENTS)
		return -E2BIG;
	pull->extents = xgrow(pull->extents, &pull->capacity, pull->nr_extents + 1,
			      sizeof(*extent));
	memmove(&pull->extents[i + 1], &pull->extents[i],
		(pull->nr_extents++ - i) * sizeof(*extent));
	pull->extents[i] = *extent;
	return 0;
}

int rdma_pull_add(struct rdma_pull *pull, u64 offset, u32 size)
{
	u32 nr_reads = pull->nr_reads;

	for (u64 end = offset + size; offset < end; offset += pull->reads[nr_reads++].size) {
		u32 count = pull_count_extents(pull, offset);
		const struct wire_extent *extent = count ? &pull->extents[count - 1] : NULL;
		u64 skip = extent ? offset - extent->offset : 0;

		if (!extent || skip >= extent->size)
			return -EAGAIN;
		if (nr_reads == PULL_DEPTH)
			return -ENOBUFS;
		pull->reads[nr_reads] = (struct read){
			.address = extent->address + skip,
			.rkey = extent->rkey,
			.size = MIN(end - offset, extent->size - skip),
		};
	}
	pull->nr_reads = nr_reads;
	pull->batch_size += size;
	return 0;
}

u32 rdma_pull_batch_size(const struct rdma_pull *pull)
{
	return pull->batch_size;
}

static int pull_fit_buffer(struct rdma_pull *pull, struct error *error)
{
	size_t have = pull->buffer ? pull->buffer->length : 0;
	size_t size = roundup(pull->batch_size, BUFFER_UNIT);
	void *start;
	int err;

	if (size <= have) {
		pull->recent_need = pull->nr_underused ? MAX(pull->recent_need, size) : size;
		pull->nr_underused = size <= have / 4 ? pull->nr_underused + 1 : 0;
		if (pull->nr_underused < SHRINK_AFTER)
			return 0;
		size = pull->recent_need;
	}
	pull->nr_underused = 0;
	pull_drop_buffer(pull);
	size = MAX(size, BUFFER_UNIT);
	start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED)
		return error_errno(error, "cannot make a buffer");
	err = cm_register(pull->group->pd, start, size, IBV_ACCESS_LOCAL_WRITE, &pull->buffer,
			  error);
	if (err)
		munmap(start, size);
	return err;
}

int rdma_pull_post(struct rdma_pull *pull, struct error *error)
{
	struct ibv_send_wr requests[PULL_DEPTH], *bad;
	struct ibv_sge targets[PULL_DEPTH];
	int err = pull_fit_buffer(pull, error);
	uintptr_t target;

	if (err)
		return err;
	target = (uintptr_t)pull->buffer->addr;
	for (u32 i = 0; i < pull->nr_reads; i++) {
		const struct read *read = &pull->reads[i];
		bool last = i + 1 == pull->nr_reads;

		targets[i] = (struct ibv_sge){ target, read->size, pull->buffer->lkey };
		requests[i] = (struct ibv_send_wr){
			.wr_id = pull->wr_id,
			.next = last ? NULL : &requests[i + 1],
			.sg_list = &targets[i],
			.num_sge = 1,
			.opcode = IBV_WR_RDMA_READ,
			.send_flags = last ? IBV_SEND_SIGNALED : 0,
			.wr.rdma = { .remote_addr = read->address, .rkey = read->rkey },
		};
		target += read->size;
	}
	pull->nr_reads = 0;
	pull->batch_size = 0;
	errno = ibv_post_send(pull->id->qp, requests, &bad);
	return errno ? error_errno(error, "cannot post a READ") : 0;
}
