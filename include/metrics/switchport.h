/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The "switchport" set. A row is a port of an InfiniBand switch, as the switch's GUID and the
 * port's number: "0x0002c90200410a30/7". Names and units are those of the "infiniband" set.
 */
#ifndef KMETRIC_METRICS_SWITCHPORT_H
#define KMETRIC_METRICS_SWITCHPORT_H

#include <metrics/table.h>

#define SWITCHPORT_LABEL_SIZE 24

/* clang-format off */
#define SWITCHPORT_METRICS(X) \
	X(SWITCHPORT_XMIT_DATA, "port_xmit_data", "B", COUNTER) \
	X(SWITCHPORT_RCV_DATA, "port_rcv_data", "B", COUNTER) \
	X(SWITCHPORT_XMIT_PACKETS, "port_xmit_packets", "", COUNTER) \
	X(SWITCHPORT_RCV_PACKETS, "port_rcv_packets", "", COUNTER) \
	X(SWITCHPORT_XMIT_WAIT, "port_xmit_wait", "ticks", COUNTER) \
	X(SWITCHPORT_XMIT_DISCARDS, "port_xmit_discards", "", COUNTER) \
	X(SWITCHPORT_RCV_ERRORS, "port_rcv_errors", "", COUNTER) \
	X(SWITCHPORT_SYMBOL_ERROR, "symbol_error", "", COUNTER) \
	X(SWITCHPORT_LINK_DOWNED, "link_downed", "", COUNTER) \
	X(SWITCHPORT_RATE, "rate", "Gb/s", REAL) \
	X(SWITCHPORT_STATE, "state", "", GAUGE)
/* clang-format on */

enum {
	SWITCHPORT_METRICS(METRIC_ID) SWITCHPORT_SWITCH,
	SWITCHPORT_PEER,
};

static const struct kmetric_metric_desc switchport_metrics[] = {
	SWITCHPORT_METRICS(METRIC_ROW) METRIC("switch", "", KMETRIC_TEXT, KMETRIC_GAUGE),
	METRIC("peer", "", KMETRIC_TEXT, KMETRIC_GAUGE),
};

#endif
