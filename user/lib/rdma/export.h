/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lets authenticated pullers read a region by RDMA. Once they are connected, it costs no CPU. */
#ifndef KMETRIC_LIB_RDMA_EXPORT_H
#define KMETRIC_LIB_RDMA_EXPORT_H

#include "lib/conn.h"
#include "lib/region.h"

struct rdma_export;
/* One puller's permission, and then its queue pair. */
struct rdma_grant;

/* Unless @whole, only the parts in use are registered, as they come into use. */
int rdma_export_new(struct event_base *base, const struct region *region, bool whole,
		    struct rdma_export **out, struct error *error);
/* Registers what the region has grown by, and tells the pullers. */
void rdma_export_follow(struct rdma_export *export);
/* Its grants must have been freed. Takes NULL. */
void rdma_export_free(struct rdma_export *export);

/* Sends the keys and an offer on @conn, which must outlive the grant. */
int rdma_grant_new(struct rdma_export *export, struct conn *conn, struct rdma_grant **out,
		   struct error *error);
bool rdma_grant_is_connected(const struct rdma_grant *grant);
/* Takes NULL. */
void rdma_grant_free(struct rdma_grant *grant);

#endif
