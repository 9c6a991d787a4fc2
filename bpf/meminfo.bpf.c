// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The lines of /proc/meminfo that come from variables which the kernel does not export. */
#include "probe.h"

#define MISSING	    KMETRIC_FOLD_MISSING
#define MAX_HSTATES 8

/* The names are those of the module's set, whose units and kinds stand. */
struct row {
	__u64 SwapTotal, Zswap, Zswapped, CommitLimit, VmallocUsed, Percpu, HardwareCorrupted;
	__u64 CmaTotal, HugePages_Total, HugePages_Free, HugePages_Rsvd, HugePages_Surp;
	__u64 Hugepagesize, Hugetlb, DirectMap4k, DirectMap2M, DirectMap1G;
};

PROBE_SINGLE(struct row);

/* One that this kernel lacks has the address 0. */
#define VARIABLE(name) extern const void name __ksym __weak

VARIABLE(_totalram_pages);
VARIABLE(cma_area_count);
VARIABLE(default_hstate_idx);
VARIABLE(direct_gbpages);
VARIABLE(direct_pages_count);
VARIABLE(hstates);
VARIABLE(hugetlb_max_hstate);
VARIABLE(nr_vmalloc_pages);
VARIABLE(num_poisoned_pages);
VARIABLE(pcpu_nr_populated);
VARIABLE(pcpu_nr_units);
VARIABLE(sysctl_overcommit_kbytes);
VARIABLE(sysctl_overcommit_ratio);
VARIABLE(total_swap_pages);
VARIABLE(totalcma_pages);
VARIABLE(zswap_pool_total_size);
VARIABLE(zswap_stored_pages);

static __always_inline __u64 read_bytes(const void *address, __u32 size)
{
	__u64 value = 0;

	return !address || bpf_probe_read_kernel(&value, size, address) ? MISSING : value;
}

#define read_long(address) read_bytes(address, sizeof(long))
#define read_int(address)  read_bytes(address, sizeof(int))

static __always_inline __u64 times(__u64 a, __u64 b)
{
	return a == MISSING || b == MISSING ? MISSING : a * b;
}

/* Returns how many ordinary pages the huge ones take. */
static __always_inline __u64 read_hugetlb(struct row *row, __u64 page_kb)
{
	__u64 nr_hstates = read_int(&hugetlb_max_hstate), usual = read_int(&default_hstate_idx);
	__u64 total = 0;

	row->HugePages_Total = row->HugePages_Free = row->HugePages_Rsvd = MISSING;
	row->HugePages_Surp = row->Hugepagesize = row->Hugetlb = MISSING;
	if (!bpf_core_type_exists(struct hstate) || !bpf_core_field_exists(struct hstate, order) ||
	    nr_hstates == MISSING)
		return 0;
	for (__u32 i = 0; i < MAX_HSTATES && i < nr_hstates; i++) {
		const struct hstate *size = &hstates + i * bpf_core_type_size(struct hstate);
		__u64 count = BPF_CORE_READ(size, nr_huge_pages);
		__u32 order = BPF_CORE_READ(size, order);

		total += count << order;
		if (i != usual)
			continue;
		row->HugePages_Total = count;
		row->HugePages_Free = BPF_CORE_READ(size, free_huge_pages);
		row->HugePages_Rsvd = BPF_CORE_READ(size, resv_huge_pages);
		row->HugePages_Surp = BPF_CORE_READ(size, surplus_huge_pages);
		row->Hugepagesize = page_kb << order;
	}
	row->Hugetlb = total * page_kb;
	return total;
}

/* In pages, like the arguments. */
static __always_inline __u64 commit_limit(__u64 swap, __u64 huge, __u64 page_kb)
{
	__u64 fixed_kb = read_long(&sysctl_overcommit_kbytes);
	__u64 ratio = read_int(&sysctl_overcommit_ratio);
	__u64 ram = read_long(&_totalram_pages);

	if ((fixed_kb | ratio | ram | swap) & MISSING)
		return MISSING;
	return swap + (fixed_kb ? fixed_kb / page_kb : (ram - huge) * ratio / 100);
}

/* Only x86 has direct_gbpages; other architectures mean other sizes by the same array. */
static __always_inline void read_direct_map(struct row *row)
{
	__u64 has_1g = read_int(&direct_gbpages), pages[4];

	row->DirectMap4k = row->DirectMap2M = row->DirectMap1G = MISSING;
	if (has_1g == MISSING || bpf_probe_read_kernel(pages, sizeof(pages), &direct_pages_count))
		return;
	row->DirectMap4k = pages[1] << 2;
	row->DirectMap2M = pages[2] << 11;
	if (has_1g)
		row->DirectMap1G = pages[3] << 20;
}

PROBE_TICK
int kmetric_meminfo(const struct probe_tick *tick)
{
	__u64 swap = read_long(&total_swap_pages), zswap = read_long(&zswap_pool_total_size);
	__u64 page_kb = tick->page_size / 1024;
	struct row *row = probe_row(0);

	if (!row)
		return 1;
	row->SwapTotal = times(swap, page_kb);
	row->Zswap = zswap == MISSING ? MISSING : zswap / 1024;
	row->Zswapped = times(read_int(&zswap_stored_pages), page_kb);
	row->CommitLimit = times(commit_limit(swap, read_hugetlb(row, page_kb), page_kb), page_kb);
	row->VmallocUsed = times(read_long(&nr_vmalloc_pages), page_kb);
	row->Percpu = times(times(read_long(&pcpu_nr_populated), read_int(&pcpu_nr_units)),
			    page_kb);
	row->HardwareCorrupted = times(read_long(&num_poisoned_pages), page_kb);
	/* The total exists even in a kernel without CMA. */
	row->CmaTotal = read_int(&cma_area_count) == MISSING ?
				MISSING :
				times(read_long(&totalcma_pages), page_kb);
	read_direct_map(row);
	return row->CommitLimit == MISSING;
}
