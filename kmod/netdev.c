// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/netdevice.h>

#include <metrics/netdev.h>

#include "sampler.h"

struct netdev_row {
	char label[NETDEV_LABEL_SIZE];
	u64 missing;
	u64 counts[NR_NETDEV_METRICS];
};

/* A rename takes no lock that would keep us out, so copy until the name holds still. */
static void netdev_label(const struct net_device *dev, char *label)
{
	char name[IFNAMSIZ];

	BUILD_BUG_ON(sizeof(name) != NETDEV_LABEL_SIZE);
	do {
		memcpy(name, dev->name, sizeof(name));
		barrier();
	} while (memcmp(name, dev->name, sizeof(name)));
	memset(label, 0, sizeof(name));
	memcpy(label, name, strnlen(name, sizeof(name)));
}

/* /proc/net/dev merges some of the counters, and so does this. */
static void netdev_read(struct net_device *dev, struct netdev_row *row)
{
	struct rtnl_link_stats64 storage;
	const struct rtnl_link_stats64 *stats = dev_get_stats(dev, &storage);
	u64 *counts = row->counts;

	netdev_label(dev, row->label);
	row->missing = 0;
	counts[NETDEV_RX_BYTES] = stats->rx_bytes;
	counts[NETDEV_RX_PACKETS] = stats->rx_packets;
	counts[NETDEV_RX_ERRS] = stats->rx_errors;
	counts[NETDEV_RX_DROP] = stats->rx_dropped + stats->rx_missed_errors;
	counts[NETDEV_RX_FIFO] = stats->rx_fifo_errors;
	counts[NETDEV_RX_FRAME] = stats->rx_length_errors + stats->rx_over_errors +
				  stats->rx_crc_errors + stats->rx_frame_errors;
	counts[NETDEV_RX_COMPRESSED] = stats->rx_compressed;
	counts[NETDEV_RX_MULTICAST] = stats->multicast;
	counts[NETDEV_TX_BYTES] = stats->tx_bytes;
	counts[NETDEV_TX_PACKETS] = stats->tx_packets;
	counts[NETDEV_TX_ERRS] = stats->tx_errors;
	counts[NETDEV_TX_DROP] = stats->tx_dropped;
	counts[NETDEV_TX_FIFO] = stats->tx_fifo_errors;
	counts[NETDEV_TX_COLLS] = stats->collisions;
	counts[NETDEV_TX_CARRIER] = stats->tx_carrier_errors + stats->tx_aborted_errors +
				    stats->tx_window_errors + stats->tx_heartbeat_errors;
	counts[NETDEV_TX_COMPRESSED] = stats->tx_compressed;
}

static u32 netdev_sample(const struct sampler *sampler, char *first, u32 max_rows)
{
	struct netdev_row *rows = (void *)first;
	struct net_device *dev;
	u32 nr_rows = 0;

	rcu_read_lock();
	for_each_netdev_rcu(&init_net, dev) {
		if (nr_rows < max_rows)
			netdev_read(dev, &rows[nr_rows]);
		nr_rows++;
	}
	rcu_read_unlock();
	return nr_rows;
}

u32 netdev_count(void)
{
	return netdev_sample(NULL, NULL, 0);
}

/* Interfaces that come one by one should not each cost a ring. */
static u32 netdev_room(u32 nr_rows)
{
	return nr_rows + max(nr_rows / 4, 2U);
}

struct sampler netdev_sampler = {
	.name = "netdev",
	.metrics = netdev_metrics,
	.nr_metrics = ARRAY_SIZE(netdev_metrics),
	.label_size = NETDEV_LABEL_SIZE,
	.sample = netdev_sample,
	.room = netdev_room,
};
