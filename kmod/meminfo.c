// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The lines of /proc/meminfo that exported symbols give. bpf/meminfo.bpf.c adds others. */
#include <linux/mman.h>
#include <linux/swap.h>
#include <linux/vmalloc.h>

#include <metrics/meminfo.h>

#include "compat.h"
#include "sampler.h"

struct meminfo_row {
	u64 missing;
	u64 kb[NR_MEMINFO_METRICS];
};

/* The compiler folds "present" into one constant. */
struct meminfo_writer {
	u64 *kb;
	u64 present;
};

static __always_inline void put_kb(struct meminfo_writer *writer, int metric, u64 kb)
{
	writer->kb[metric] = kb;
	writer->present |= BIT_ULL(metric);
}

static __always_inline void put_pages(struct meminfo_writer *writer, int metric, u64 pages)
{
	put_kb(writer, metric, pages << (PAGE_SHIFT - 10));
}

static __always_inline u64 node(enum node_stat_item item)
{
	return global_node_page_state_pages(item);
}

static __always_inline void meminfo_totals(struct meminfo_writer *w)
{
	long swap_cached = total_swapcache_pages();
	struct sysinfo info;

	si_meminfo(&info);
	put_pages(w, MEMINFO_MEM_TOTAL, info.totalram);
	put_pages(w, MEMINFO_MEM_FREE, info.freeram);
	put_pages(w, MEMINFO_MEM_AVAILABLE, si_mem_available());
	put_pages(w, MEMINFO_BUFFERS, info.bufferram);
	put_pages(w, MEMINFO_CACHED,
		  max_t(long, node(NR_FILE_PAGES) - swap_cached - info.bufferram, 0));
	put_pages(w, MEMINFO_SWAP_CACHED, swap_cached);
	put_pages(w, MEMINFO_SWAP_FREE, max_t(long, get_nr_swap_pages(), 0));
	put_pages(w, MEMINFO_SHMEM, info.sharedram);
	put_pages(w, MEMINFO_COMMITTED_AS, vm_memory_committed());
	put_kb(w, MEMINFO_VMALLOC_TOTAL, VMALLOC_TOTAL >> 10);
	put_kb(w, MEMINFO_VMALLOC_CHUNK, 0);
	put_kb(w, MEMINFO_NFS_UNSTABLE, 0);
}

static __always_inline void meminfo_user_pages(struct meminfo_writer *w)
{
	u64 active_anon = node(NR_ACTIVE_ANON), inactive_anon = node(NR_INACTIVE_ANON);
	u64 active_file = node(NR_ACTIVE_FILE), inactive_file = node(NR_INACTIVE_FILE);

	put_pages(w, MEMINFO_ACTIVE, active_anon + active_file);
	put_pages(w, MEMINFO_INACTIVE, inactive_anon + inactive_file);
	put_pages(w, MEMINFO_ACTIVE_ANON, active_anon);
	put_pages(w, MEMINFO_INACTIVE_ANON, inactive_anon);
	put_pages(w, MEMINFO_ACTIVE_FILE, active_file);
	put_pages(w, MEMINFO_INACTIVE_FILE, inactive_file);
	put_pages(w, MEMINFO_UNEVICTABLE, node(NR_UNEVICTABLE));
	put_pages(w, MEMINFO_MLOCKED, global_zone_page_state(NR_MLOCK));
	put_pages(w, MEMINFO_DIRTY, node(NR_FILE_DIRTY));
	put_pages(w, MEMINFO_WRITEBACK, node(NR_WRITEBACK));
	put_pages(w, MEMINFO_ANON_PAGES, node(NR_ANON_MAPPED));
	put_pages(w, MEMINFO_MAPPED, node(NR_FILE_MAPPED));
	if (!IS_ENABLED(CONFIG_TRANSPARENT_HUGEPAGE))
		return;
	put_pages(w, MEMINFO_ANON_HUGE_PAGES, node(NR_ANON_THPS));
	put_pages(w, MEMINFO_SHMEM_HUGE_PAGES, node(NR_SHMEM_THPS));
	put_pages(w, MEMINFO_SHMEM_PMD_MAPPED, node(NR_SHMEM_PMDMAPPED));
	put_pages(w, MEMINFO_FILE_HUGE_PAGES, node(NR_FILE_THPS));
	put_pages(w, MEMINFO_FILE_PMD_MAPPED, node(NR_FILE_PMDMAPPED));
}

static __always_inline void meminfo_kernel_pages(struct meminfo_writer *w)
{
	u64 reclaimable = node(NR_SLAB_RECLAIMABLE_B);
	u64 unreclaimable = node(NR_SLAB_UNRECLAIMABLE_B);

	put_pages(w, MEMINFO_KRECLAIMABLE, reclaimable + node(NR_KERNEL_MISC_RECLAIMABLE));
	put_pages(w, MEMINFO_SLAB, reclaimable + unreclaimable);
	put_pages(w, MEMINFO_SRECLAIMABLE, reclaimable);
	put_pages(w, MEMINFO_SUNRECLAIM, unreclaimable);
	put_kb(w, MEMINFO_KERNEL_STACK, node(NR_KERNEL_STACK_KB));
	put_pages(w, MEMINFO_PAGE_TABLES, node(NR_PAGETABLE));
	if (IS_ENABLED(CONFIG_CMA))
		put_pages(w, MEMINFO_CMA_FREE, global_zone_page_state(NR_FREE_CMA_PAGES));
}

/* The counters that only some kernels have. */
#define PUT_ABSENT(metric, item)
#define PUT_NODE(metric, item)	 put_pages(w, metric, node(item))
#define PUT_ZONE(metric, item)	 put_pages(w, metric, global_zone_page_state(item))
#define PUT_IF_ANY(metric, item) FOR_VM_FAMILY(PUT_, HAVE_##item)(metric, item)

static __always_inline void meminfo_optional_pages(struct meminfo_writer *w)
{
	/* /proc still prints these two where their counters have gone. */
	put_kb(w, MEMINFO_BOUNCE, 0);
	put_kb(w, MEMINFO_WRITEBACK_TMP, 0);
	PUT_IF_ANY(MEMINFO_BOUNCE, NR_BOUNCE);
	PUT_IF_ANY(MEMINFO_WRITEBACK_TMP, NR_WRITEBACK_TEMP);
	PUT_IF_ANY(MEMINFO_SEC_PAGE_TABLES, NR_SECONDARY_PAGETABLE);
	PUT_IF_ANY(MEMINFO_VMALLOC_USED, NR_VMALLOC);
	PUT_IF_ANY(MEMINFO_UNACCEPTED, NR_UNACCEPTED);
	PUT_IF_ANY(MEMINFO_BALLOON, NR_BALLOON_PAGES);
	PUT_IF_ANY(MEMINFO_GPU_ACTIVE, NR_GPU_ACTIVE);
	PUT_IF_ANY(MEMINFO_GPU_RECLAIM, NR_GPU_RECLAIM);
}

static u32 meminfo_sample(const struct sampler *sampler, char *first, u32 max_rows)
{
	struct meminfo_row *row = (void *)first;
	struct meminfo_writer writer = { .kb = row->kb };

	BUILD_BUG_ON(NR_MEMINFO_METRICS > 64);
	meminfo_totals(&writer);
	meminfo_user_pages(&writer);
	meminfo_kernel_pages(&writer);
	meminfo_optional_pages(&writer);
	row->missing = ~writer.present & GENMASK_ULL(NR_MEMINFO_METRICS - 1, 0);
	return 1;
}

struct sampler meminfo_sampler = {
	.name = "meminfo",
	.metrics = meminfo_metrics,
	.nr_metrics = ARRAY_SIZE(meminfo_metrics),
	.sample = meminfo_sample,
};
