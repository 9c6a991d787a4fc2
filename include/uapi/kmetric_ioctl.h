/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * /dev/kmetric, beyond the region's format.
 *
 * Anyone may open the device read-only, map it, and ask KMETRIC_IOC_INFO. poll() reports POLLIN
 * once a tick has ended since the descriptor's last read(), or since its opening. read() waits
 * for that, and returns the number of ticks so far as a __u64.
 *
 * Opening it for writing needs CAP_SYS_ADMIN. One such descriptor at a time can attach as the
 * collector, and all other requests are for that descriptor alone (EPERM). When it closes, its
 * sets go stale and the job id becomes unknown.
 *
 * Reserved fields must be zero (EINVAL).
 */
#ifndef _UAPI_KMETRIC_IOCTL_H
#define _UAPI_KMETRIC_IOCTL_H

#include <linux/ioctl.h>

#include "kmetric_region.h"

#define KMETRIC_IOC_TYPE 0xc7

struct kmetric_info {
	__u64 region_size; /* what to map */
	__u64 interval_ns;
	__u64 offset_ns;
	__u32 history; /* slots in a new ring */
	__u32 cpu;     /* where the tick runs */
	__u64 reserved[4];
};

#define KMETRIC_IOC_INFO _IOR(KMETRIC_IOC_TYPE, 0, struct kmetric_info)

/*
 * Becomes the collector (EBUSY if there is one), and names the node in every descriptor. Stale
 * sets that are not opened again are freed after one span.
 */
struct kmetric_attach {
	char node[KMETRIC_NODE_SIZE];
	__u64 component_id;
	__u64 reserved[2];
};

#define KMETRIC_IOC_ATTACH _IOW(KMETRIC_IOC_TYPE, 1, struct kmetric_attach)

/*
 * Gives the collector a ring to write: a new set, a stale one resumed, or a new shape for one of
 * its own. In desc the caller fills name, nr_metrics, label_size, max_rows, nr_slots, interval_ns
 * and source, and gets the whole descriptor back. A region that is short of room gives fewer
 * slots, or ENOSPC. EBUSY means that the module is sampling a set of that name.
 */
struct kmetric_open_set {
	struct kmetric_ring_desc desc;
	__u64 metrics; /* address of nr_metrics of struct kmetric_metric_desc */
	__u32 index;   /* out: the directory entry */
	__u32 reserved;
};

#define KMETRIC_IOC_OPEN_SET _IOWR(KMETRIC_IOC_TYPE, 2, struct kmetric_open_set)

/* Marks the collector's set at this directory index stale, to be freed after one span. */
#define KMETRIC_IOC_CLOSE_SET _IOW(KMETRIC_IOC_TYPE, 3, __u32)

/* The job id for the samples that the module takes from now on. */
#define KMETRIC_IOC_SET_JOB _IOW(KMETRIC_IOC_TYPE, 4, __u64)

#endif
