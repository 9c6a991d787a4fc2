// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/blockio.h>

#include "probe.h"

struct row {
	BLOCKIO_METRICS(METRIC_MEMBER)
} PROBE_ALIGNED;

PROBE_SUM(struct row);

/* A request carries the time of its making, so one probe is enough, and it keeps no state. */
SEC("tp_btf/block_rq_complete")
int BPF_PROG(kmetric_blockio, struct request *request, __u8 status, unsigned int nr_bytes)
{
	__u32 operation = request->cmd_flags & REQ_OP_MASK;
	__u64 start = request->start_time_ns, now;
	struct row *row = probe_cpu_row();

	/* A request can end in parts, and once more, empty, after a flush. */
	if (!row || !start || !nr_bytes || nr_bytes < request->__data_len)
		return 0;
	now = bpf_ktime_get_ns();
	if (now < start)
		now = start;
	if (operation == REQ_OP_READ) {
		row->BLOCKIO_READ_TIME += now - start;
		histogram_add(&row->BLOCKIO_READ_BUCKET_0, now - start);
	} else if (operation == REQ_OP_WRITE) {
		row->BLOCKIO_WRITE_TIME += now - start;
		histogram_add(&row->BLOCKIO_WRITE_BUCKET_0, now - start);
	}
	return 0;
}
