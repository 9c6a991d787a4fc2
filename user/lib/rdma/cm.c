// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/rdma/cm.h"

#include <event2/event.h>

#include "lib/plugin.h"
#include "lib/xalloc.h"

const struct verbs_plugin *verbs;

static void cm_on_event(evutil_socket_t fd, short what, void *context)
{
	struct rdma_cm_event *event;
	struct cm *cm = context;

	(void)fd;
	(void)what;
	while (!verbs->rdma_get_cm_event(cm->channel, &event)) {
		const struct rdma_conn_param *param = &event->param.conn;
		struct cm_event copy = {
			.type = event->event,
			.status = event->status,
			.id = event->id,
			.responder_resources = param->responder_resources,
		};

		if (param->private_data)
			memcpy(copy.private_data, param->private_data,
			       MIN(param->private_data_len, sizeof(copy.private_data)));
		verbs->rdma_ack_cm_event(event);
		cm->handle(&copy);
	}
}

int cm_open(struct cm *cm, struct event_base *base, void (*handle)(const struct cm_event *),
	    struct error *error)
{
	const void *plugin = verbs;
	int err = plugin ? 0 : plugin_load("verbs", "kmetric_verbs_plugin", &plugin, error);

	if (err)
		return err;
	verbs = plugin;
	cm->channel = verbs->rdma_create_event_channel();
	if (!cm->channel) {
		if (errno == ENODEV || errno == ENOENT || errno == ENOSYS)
			return error_set(error, -ENODEV,
					 "no RDMA device, or rdma_ucm is not loaded");
		return error_errno(error, "cannot open the RDMA connection manager");
	}
	evutil_make_socket_nonblocking(cm->channel->fd);
	cm->handle = handle;
	cm->event = xcheck(event_new(base, cm->channel->fd, EV_READ | EV_PERSIST, cm_on_event, cm));
	event_add(cm->event, NULL);
	return 0;
}

void cm_close(struct cm *cm)
{
	event_free(cm->event);
	verbs->rdma_destroy_event_channel(cm->channel);
}

void cm_destroy_id(struct rdma_cm_id *id)
{
	if (!id)
		return;
	if (id->qp)
		verbs->rdma_destroy_qp(id);
	verbs->rdma_destroy_id(id);
}

int cm_register(struct ibv_pd *pd, const void *start, size_t size, int access, struct ibv_mr **out,
		struct error *error)
{
	/* The function, not the macro, which picks among variants that we have no use for. */
	*out = (verbs->ibv_reg_mr)(pd, (void *)start, size, access);
	if (*out)
		return 0;
	if (errno == ENOMEM || errno == EPERM)
		return error_set(error, -ENOMEM,
				 "cannot lock memory for RDMA: raise LimitMEMLOCK (ulimit -l)");
	return error_errno(error, "cannot register memory for RDMA");
}
