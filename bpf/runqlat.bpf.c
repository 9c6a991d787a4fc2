// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/runqlat.h>

#include "probe.h"

struct row {
	RUNQLAT_METRICS(METRIC_MEMBER)
} PROBE_ALIGNED;

PROBE_SUM(struct row);

/* Since when a task has been waiting; 0 while it is not. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u64);
} waiting SEC(".maps");

static __always_inline void start_waiting(struct task_struct *task, __u64 now)
{
	__u64 *since = bpf_task_storage_get(&waiting, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (since)
		*since = now;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(kmetric_rq_wake, struct task_struct *task)
{
	/* A task can be woken before it has left its CPU, and then it does not wait. */
	if (!BPF_CORE_READ_BITFIELD(task, on_cpu))
		start_waiting(task, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(kmetric_rq_new, struct task_struct *task)
{
	start_waiting(task, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(kmetric_rq_run, bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	__u64 now = bpf_ktime_get_ns(), *since;
	struct row *row;

	if (prev->pid && (preempt || prev_state == TASK_RUNNING))
		start_waiting(prev, now);
	if (!next->pid)
		return 0;
	since = bpf_task_storage_get(&waiting, next, NULL, 0);
	row = probe_cpu_row();
	if (!since || !*since || !row)
		return 0;
	if (now >= *since) {
		row->RUNQLAT_TIME += now - *since;
		histogram_add(&row->RUNQLAT_BUCKET_0, now - *since);
	}
	*since = 0;
	return 0;
}
