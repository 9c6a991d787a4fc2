/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * /dev/kmetric, beyond the region's format.
 *
 * Anyone may open the device read-only, map it (MAP_SHARED), and ask KMETRIC_IOC_INFO. poll()
 * reports POLLIN once a tick has ended since the descriptor's last read(), or since its opening.
 * read() waits for that, and returns the number of ticks so far as a __u64.
 *
 * Opening it for writing needs CAP_SYS_ADMIN. One such descriptor at a time can attach as the
 * collector, and all other requests are for that descriptor alone (EPERM). When it is closed and
 * unmapped, its sets and probes go stale and the job id becomes unknown.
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
 * slots, or ENOSPC. EBUSY means that the module is sampling a set of that name. Opening a set
 * again in the same shape changes only its interval_ns and source.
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

#define KMETRIC_MIN_INTERVAL_NS 1000000ULL
#define KMETRIC_MAX_INTERVAL_NS 86400000000000ULL
#define KMETRIC_REASON_SIZE	128

#define KMETRIC_SAMPLER_RUNNING (1U << 0)

/* One of the module's samplers, or a probe that it folds. */
struct kmetric_sampler {
	char name[KMETRIC_SET_SIZE];
	__u64 interval_ns; /* 0: the module's interval and offset, whatever they become */
	__u64 offset_ns;
	__u32 flags; /* KMETRIC_SAMPLER_* */
	__u32 index; /* for KMETRIC_IOC_GET_SAMPLER */

	/* Only the module fills these. */
	__u64 missed_ticks;		  /* that passed while the module could not run */
	__u32 source;			  /* enum kmetric_source */
	__u32 error;			  /* an errno while samples or rows are being lost */
	char reason[KMETRIC_REASON_SIZE]; /* of that, or of a short history; else empty */
	__u64 reserved[2];
};

/*
 * Describes the sampler of this name or, if the name is empty, at this index (from 0, without
 * holes). ENOENT if there is none.
 */
#define KMETRIC_IOC_GET_SAMPLER _IOWR(KMETRIC_IOC_TYPE, 5, struct kmetric_sampler)

/*
 * Starts, stops or retimes the sampler of this name, by flags, interval_ns and offset_ns, and
 * describes it. The change outlasts the collector. A stopped sampler's set goes stale, is freed
 * after one span, and can be opened by the collector. Starting gives EBUSY while the collector
 * has it open. ERANGE is for an interval or offset beyond the limits above.
 */
#define KMETRIC_IOC_SET_SAMPLER _IOWR(KMETRIC_IOC_TYPE, 6, struct kmetric_sampler)

/* How the rows of a BPF array become the rows of a set. */
enum kmetric_fold {
	KMETRIC_FOLD_SINGLE = 1,  /* one row, as it is */
	KMETRIC_FOLD_SUM = 2,	  /* one row: the sum of all */
	KMETRIC_FOLD_PER_CPU = 3, /* row N is labelled "cpuN", while that CPU is online */
	KMETRIC_FOLD_KEYED = 4,	  /* a row starts with a __u64, its label; 0 if it is unused */
};

/* In an array that is not summed: this metric has no value. */
#define KMETRIC_FOLD_MISSING (1ULL << 63)

#define KMETRIC_MAX_PROBES     64
#define KMETRIC_MAX_PROBE_SIZE (64U << 20)

/*
 * Instead of making a set, fills in the metrics of the same names in the module's own set of this
 * name, whenever that is sampled. For KMETRIC_FOLD_SINGLE.
 */
#define KMETRIC_PROBE_EXTENDS (1U << 0)

/*
 * Has the module fold an array into a set on its own tick, as a running sampler. It holds the
 * array's pages until the probe is removed. Before it folds, it fires the tracepoint
 * kmetric_tick(tick_ns, nr_cpus, page_size), on which BPF programs can refresh their arrays.
 *
 * EBUSY means that the name is in use, EMFILE that there are too many probes.
 */
struct kmetric_probe {
	char name[KMETRIC_SET_SIZE];
	__u64 interval_ns; /* as in struct kmetric_sampler */
	__u64 offset_ns;
	__u64 metrics; /* address of nr_metrics of struct kmetric_metric_desc; no text */
	__u64 array;   /* address of a shared, writable mapping; page-aligned */
	__u32 nr_metrics;
	__u32 nr_rows;
	__u32 row_size; /* a multiple of 8; a row holds the metrics in order, 8 bytes each */
	__u16 fold;	/* enum kmetric_fold */
	__u16 flags;	/* KMETRIC_PROBE_* */
	__u64 reserved[2];
};

#define KMETRIC_IOC_ADD_PROBE _IOW(KMETRIC_IOC_TYPE, 7, struct kmetric_probe)

/* Takes the probe of this name away. Its set goes stale, to be freed after one span. */
#define KMETRIC_IOC_REMOVE_PROBE _IOW(KMETRIC_IOC_TYPE, 8, char[KMETRIC_SET_SIZE])

#endif
