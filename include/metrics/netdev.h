/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "netdev" set: /proc/net/dev's columns, in its order. A row is an interface. */
#ifndef KMETRIC_METRICS_NETDEV_H
#define KMETRIC_METRICS_NETDEV_H

#include <metrics/table.h>

#define NETDEV_LABEL_SIZE 16

/* clang-format off */
#define NETDEV_METRICS(X) \
	X(NETDEV_RX_BYTES, "rx_bytes", "B", COUNTER) \
	X(NETDEV_RX_PACKETS, "rx_packets", "", COUNTER) \
	X(NETDEV_RX_ERRS, "rx_errs", "", COUNTER) \
	X(NETDEV_RX_DROP, "rx_drop", "", COUNTER) \
	X(NETDEV_RX_FIFO, "rx_fifo", "", COUNTER) \
	X(NETDEV_RX_FRAME, "rx_frame", "", COUNTER) \
	X(NETDEV_RX_COMPRESSED, "rx_compressed", "", COUNTER) \
	X(NETDEV_RX_MULTICAST, "rx_multicast", "", COUNTER) \
	X(NETDEV_TX_BYTES, "tx_bytes", "B", COUNTER) \
	X(NETDEV_TX_PACKETS, "tx_packets", "", COUNTER) \
	X(NETDEV_TX_ERRS, "tx_errs", "", COUNTER) \
	X(NETDEV_TX_DROP, "tx_drop", "", COUNTER) \
	X(NETDEV_TX_FIFO, "tx_fifo", "", COUNTER) \
	X(NETDEV_TX_COLLS, "tx_colls", "", COUNTER) \
	X(NETDEV_TX_CARRIER, "tx_carrier", "", COUNTER) \
	X(NETDEV_TX_COMPRESSED, "tx_compressed", "", COUNTER)
/* clang-format on */

enum {
	NETDEV_METRICS(METRIC_ID) NR_NETDEV_METRICS
};

static const struct kmetric_metric_desc netdev_metrics[] = { NETDEV_METRICS(METRIC_ROW) };

#endif
