/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The functions of libibverbs and librdmacm, reached through the plugin verbs.so. So a program
 * that uses no RDMA maps neither, nor the libnl that they bring. Their inline functions go
 * straight to the device's driver, and are called as they are.
 */
#ifndef KMETRIC_LIB_RDMA_VERBS_H
#define KMETRIC_LIB_RDMA_VERBS_H

#include <rdma/rdma_cma.h>

/* Append only: a daemon may load the plugin of a later version, after an upgrade. */
/* clang-format off */
#define VERBS_CALLS(X) \
	X(ibv_ack_cq_events) X(ibv_alloc_pd) X(ibv_create_comp_channel) X(ibv_create_cq) \
	X(ibv_dealloc_pd) X(ibv_dereg_mr) X(ibv_destroy_comp_channel) X(ibv_destroy_cq) \
	X(ibv_get_cq_event) X(ibv_get_device_name) X(ibv_query_device) X(ibv_reg_mr) \
	X(ibv_wc_status_str) X(rdma_accept) X(rdma_ack_cm_event) X(rdma_bind_addr) \
	X(rdma_connect) X(rdma_create_event_channel) X(rdma_create_id) X(rdma_create_qp) \
	X(rdma_destroy_event_channel) X(rdma_destroy_id) X(rdma_destroy_qp) X(rdma_event_str) \
	X(rdma_get_cm_event) X(rdma_get_src_port) X(rdma_listen) X(rdma_reject) \
	X(rdma_resolve_addr) X(rdma_resolve_route)
/* clang-format on */

#define VERBS_MEMBER(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */

struct verbs_plugin {
	VERBS_CALLS(VERBS_MEMBER)
};

/* Set by the first cm_open(). RDMA is used by one thread in a process. */
extern const struct verbs_plugin *verbs;

#endif
