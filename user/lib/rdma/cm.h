/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What both ends of an RDMA connection need: the connection manager's events, and registration. */
#ifndef KMETRIC_LIB_RDMA_CM_H
#define KMETRIC_LIB_RDMA_CM_H

#include "lib/error.h"
#include "lib/rdma/verbs.h"

struct event;
struct event_base;

/* A copy of an event that is acknowledged already, so that its handler may destroy the id. */
struct cm_event {
	enum rdma_cm_event_type type;
	int status;
	struct rdma_cm_id *id;
	u8 responder_resources;
	u8 private_data[56]; /* all that InfiniBand carries; padded with zeros */
};

struct cm {
	struct rdma_event_channel *channel;
	struct event *event;
	void (*handle)(const struct cm_event *event);
};

int cm_open(struct cm *cm, struct event_base *base, void (*handle)(const struct cm_event *),
	    struct error *error);
void cm_close(struct cm *cm);
/* Takes NULL, and an id with or without a queue pair. */
void cm_destroy_id(struct rdma_cm_id *id);

/* ibv_reg_mr(), with the usual cause of failure named. */
int cm_register(struct ibv_pd *pd, const void *start, size_t size, int access, struct ibv_mr **out,
		struct error *error);

#endif
