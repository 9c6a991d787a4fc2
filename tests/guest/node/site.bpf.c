// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A site's own probe: counts the renamings of tasks whose new name starts with "site". */
#include <uapi/kmetric_probe.h>

struct row {
	__u64 renames;
	__u64 name_bytes PROBE_COUNTER("B");
	__s64 balance PROBE_GAUGE("");
	__u64 by_parity[2];
#ifdef BAD_MEMBER
	__u32 narrow;
#endif
} PROBE_ALIGNED;

PROBE_SUM(struct row);

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("raw_tp/task_rename")
int on_rename(struct bpf_raw_tracepoint_args *context)
{
	struct row *row = probe_cpu_row();
	char name[16] = {};
	long length = bpf_probe_read_kernel_str(name, sizeof(name), (void *)context->args[1]) - 1;

#ifndef UNVERIFIABLE
	if (!row)
		return 0;
#endif
	if (name[0] != 's' || name[1] != 'i' || name[2] != 't' || name[3] != 'e')
		return 0;
	row->renames += STEP;
	row->name_bytes += length;
	row->balance--;
	row->by_parity[length & 1]++;
	return 0;
}
