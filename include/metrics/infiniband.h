/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "infiniband" set. A row is a port, as "mlx5_0/1". A driver's own counters are added. */
#ifndef KMETRIC_METRICS_INFINIBAND_H
#define KMETRIC_METRICS_INFINIBAND_H

#include <metrics/table.h>

#define INFINIBAND_LABEL_SIZE 24

/* clang-format off */
#define INFINIBAND_METRICS(X) \
	X(IB_XMIT_DATA, "port_xmit_data", "B", COUNTER) \
	X(IB_RCV_DATA, "port_rcv_data", "B", COUNTER) \
	X(IB_XMIT_PACKETS, "port_xmit_packets", "", COUNTER) \
	X(IB_RCV_PACKETS, "port_rcv_packets", "", COUNTER) \
	X(IB_XMIT_WAIT, "port_xmit_wait", "ticks", COUNTER) \
	X(IB_UNICAST_XMIT_PACKETS, "unicast_xmit_packets", "", COUNTER) \
	X(IB_UNICAST_RCV_PACKETS, "unicast_rcv_packets", "", COUNTER) \
	X(IB_MULTICAST_XMIT_PACKETS, "multicast_xmit_packets", "", COUNTER) \
	X(IB_MULTICAST_RCV_PACKETS, "multicast_rcv_packets", "", COUNTER) \
	X(IB_SYMBOL_ERROR, "symbol_error", "", COUNTER) \
	X(IB_LINK_ERROR_RECOVERY, "link_error_recovery", "", COUNTER) \
	X(IB_LINK_DOWNED, "link_downed", "", COUNTER) \
	X(IB_RCV_ERRORS, "port_rcv_errors", "", COUNTER) \
	X(IB_RCV_REMOTE_PHYSICAL_ERRORS, "port_rcv_remote_physical_errors", "", COUNTER) \
	X(IB_RCV_SWITCH_RELAY_ERRORS, "port_rcv_switch_relay_errors", "", COUNTER) \
	X(IB_XMIT_DISCARDS, "port_xmit_discards", "", COUNTER) \
	X(IB_XMIT_CONSTRAINT_ERRORS, "port_xmit_constraint_errors", "", COUNTER) \
	X(IB_RCV_CONSTRAINT_ERRORS, "port_rcv_constraint_errors", "", COUNTER) \
	X(IB_LOCAL_LINK_INTEGRITY_ERRORS, "local_link_integrity_errors", "", COUNTER) \
	X(IB_BUFFER_OVERRUN_ERRORS, "excessive_buffer_overrun_errors", "", COUNTER) \
	X(IB_VL15_DROPPED, "VL15_dropped", "", COUNTER) \
	X(IB_RATE, "rate", "Gb/s", REAL) \
	X(IB_STATE, "state", "", GAUGE) \
	X(IB_PHYS_STATE, "phys_state", "", GAUGE)
/* clang-format on */

enum {
	INFINIBAND_METRICS(METRIC_ID) NR_INFINIBAND_METRICS
};

static const struct kmetric_metric_desc infiniband_metrics[] = {
	INFINIBAND_METRICS(METRIC_ROW) METRIC("link_layer", "", KMETRIC_TEXT, KMETRIC_GAUGE),
};

#define IB_LINK_LAYER NR_INFINIBAND_METRICS

#endif
