/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "meminfo" set: /proc/meminfo. What a kernel or a source lacks is a missing value. */
#ifndef KMETRIC_METRICS_MEMINFO_H
#define KMETRIC_METRICS_MEMINFO_H

#include <metrics/table.h>

/* clang-format off */
#define MEMINFO_METRICS(X) \
	X(MEMINFO_MEM_TOTAL, "MemTotal", "kB", GAUGE) \
	X(MEMINFO_MEM_FREE, "MemFree", "kB", GAUGE) \
	X(MEMINFO_MEM_AVAILABLE, "MemAvailable", "kB", GAUGE) \
	X(MEMINFO_BUFFERS, "Buffers", "kB", GAUGE) \
	X(MEMINFO_CACHED, "Cached", "kB", GAUGE) \
	X(MEMINFO_SWAP_CACHED, "SwapCached", "kB", GAUGE) \
	X(MEMINFO_ACTIVE, "Active", "kB", GAUGE) \
	X(MEMINFO_INACTIVE, "Inactive", "kB", GAUGE) \
	X(MEMINFO_ACTIVE_ANON, "Active(anon)", "kB", GAUGE) \
	X(MEMINFO_INACTIVE_ANON, "Inactive(anon)", "kB", GAUGE) \
	X(MEMINFO_ACTIVE_FILE, "Active(file)", "kB", GAUGE) \
	X(MEMINFO_INACTIVE_FILE, "Inactive(file)", "kB", GAUGE) \
	X(MEMINFO_UNEVICTABLE, "Unevictable", "kB", GAUGE) \
	X(MEMINFO_MLOCKED, "Mlocked", "kB", GAUGE) \
	X(MEMINFO_SWAP_TOTAL, "SwapTotal", "kB", GAUGE) \
	X(MEMINFO_SWAP_FREE, "SwapFree", "kB", GAUGE) \
	X(MEMINFO_ZSWAP, "Zswap", "kB", GAUGE) \
	X(MEMINFO_ZSWAPPED, "Zswapped", "kB", GAUGE) \
	X(MEMINFO_DIRTY, "Dirty", "kB", GAUGE) \
	X(MEMINFO_WRITEBACK, "Writeback", "kB", GAUGE) \
	X(MEMINFO_ANON_PAGES, "AnonPages", "kB", GAUGE) \
	X(MEMINFO_MAPPED, "Mapped", "kB", GAUGE) \
	X(MEMINFO_SHMEM, "Shmem", "kB", GAUGE) \
	X(MEMINFO_KRECLAIMABLE, "KReclaimable", "kB", GAUGE) \
	X(MEMINFO_SLAB, "Slab", "kB", GAUGE) \
	X(MEMINFO_SRECLAIMABLE, "SReclaimable", "kB", GAUGE) \
	X(MEMINFO_SUNRECLAIM, "SUnreclaim", "kB", GAUGE) \
	X(MEMINFO_KERNEL_STACK, "KernelStack", "kB", GAUGE) \
	X(MEMINFO_PAGE_TABLES, "PageTables", "kB", GAUGE) \
	X(MEMINFO_SEC_PAGE_TABLES, "SecPageTables", "kB", GAUGE) \
	X(MEMINFO_NFS_UNSTABLE, "NFS_Unstable", "kB", GAUGE) \
	X(MEMINFO_BOUNCE, "Bounce", "kB", GAUGE) \
	X(MEMINFO_WRITEBACK_TMP, "WritebackTmp", "kB", GAUGE) \
	X(MEMINFO_COMMIT_LIMIT, "CommitLimit", "kB", GAUGE) \
	X(MEMINFO_COMMITTED_AS, "Committed_AS", "kB", GAUGE) \
	X(MEMINFO_VMALLOC_TOTAL, "VmallocTotal", "kB", GAUGE) \
	X(MEMINFO_VMALLOC_USED, "VmallocUsed", "kB", GAUGE) \
	X(MEMINFO_VMALLOC_CHUNK, "VmallocChunk", "kB", GAUGE) \
	X(MEMINFO_PERCPU, "Percpu", "kB", GAUGE) \
	X(MEMINFO_HARDWARE_CORRUPTED, "HardwareCorrupted", "kB", GAUGE) \
	X(MEMINFO_ANON_HUGE_PAGES, "AnonHugePages", "kB", GAUGE) \
	X(MEMINFO_SHMEM_HUGE_PAGES, "ShmemHugePages", "kB", GAUGE) \
	X(MEMINFO_SHMEM_PMD_MAPPED, "ShmemPmdMapped", "kB", GAUGE) \
	X(MEMINFO_FILE_HUGE_PAGES, "FileHugePages", "kB", GAUGE) \
	X(MEMINFO_FILE_PMD_MAPPED, "FilePmdMapped", "kB", GAUGE) \
	X(MEMINFO_CMA_TOTAL, "CmaTotal", "kB", GAUGE) \
	X(MEMINFO_CMA_FREE, "CmaFree", "kB", GAUGE) \
	X(MEMINFO_UNACCEPTED, "Unaccepted", "kB", GAUGE) \
	X(MEMINFO_BALLOON, "Balloon", "kB", GAUGE) \
	X(MEMINFO_GPU_ACTIVE, "GPUActive", "kB", GAUGE) \
	X(MEMINFO_GPU_RECLAIM, "GPUReclaim", "kB", GAUGE) \
	X(MEMINFO_HUGE_PAGES_TOTAL, "HugePages_Total", "", GAUGE) \
	X(MEMINFO_HUGE_PAGES_FREE, "HugePages_Free", "", GAUGE) \
	X(MEMINFO_HUGE_PAGES_RSVD, "HugePages_Rsvd", "", GAUGE) \
	X(MEMINFO_HUGE_PAGES_SURP, "HugePages_Surp", "", GAUGE) \
	X(MEMINFO_HUGEPAGESIZE, "Hugepagesize", "kB", GAUGE) \
	X(MEMINFO_HUGETLB, "Hugetlb", "kB", GAUGE) \
	X(MEMINFO_DIRECT_MAP4K, "DirectMap4k", "kB", GAUGE) \
	X(MEMINFO_DIRECT_MAP2M, "DirectMap2M", "kB", GAUGE) \
	X(MEMINFO_DIRECT_MAP1G, "DirectMap1G", "kB", GAUGE)
/* clang-format on */

enum {
	MEMINFO_METRICS(METRIC_ID) NR_MEMINFO_METRICS
};

static const struct kmetric_metric_desc meminfo_metrics[] = { MEMINFO_METRICS(METRIC_ROW) };

#endif
