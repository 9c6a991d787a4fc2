/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A queue pair that reads ranges of an exporter's region, one batch at a time. */
#ifndef KMETRIC_LIB_RDMA_PULL_H
#define KMETRIC_LIB_RDMA_PULL_H

#include "lib/conn.h"

/* The READs in a batch, which are chained under one completion. */
#define PULL_DEPTH 32

/* The queue pairs that share a completion queue, and so a descriptor. */
#define RDMA_GROUP_SIZE 64

/* The connection manager, and what queue pairs on one device share. */
struct rdma_hub;
struct rdma_pull;

/* All come from the event loop, and may free the pull. After "failed" nothing else may be done. */
struct rdma_pull_ops {
	void (*connected)(void *context);
	/* The batch's ranges, back to back. They last until the next rdma_pull_post(). */
	void (*done)(void *context, const char *data);
	void (*failed)(void *context, int code, const char *reason);
};

int rdma_hub_new(struct event_base *base, struct rdma_hub **out, struct error *error);
/* Its pulls must have been freed. Takes NULL. */
void rdma_hub_free(struct rdma_hub *hub);

struct rdma_pull *rdma_pull_new(struct rdma_hub *hub, const struct rdma_pull_ops *ops,
				void *context);
void rdma_pull_free(struct rdma_pull *pull);
int rdma_pull_add_extent(struct rdma_pull *pull, const struct wire_extent *extent);
/* Connects to the host at the other end of @conn. */
int rdma_pull_connect(struct rdma_pull *pull, const struct conn *conn,
		      const struct wire_rdma_offer *offer, struct error *error);

/*
 * Adds a range to the batch. Returns -ENOBUFS if the batch has no READs left for it, and -EAGAIN
 * if the exporter has not registered all of it yet.
 */
int rdma_pull_add(struct rdma_pull *pull, u64 offset, u32 size);
u32 rdma_pull_batch_size(const struct rdma_pull *pull);
/* Starts a batch that is not empty. */
int rdma_pull_post(struct rdma_pull *pull, struct error *error);

#endif
