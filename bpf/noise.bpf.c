// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A kernel thread can be interrupted by a soft interrupt, and both by a hard one. Each is timed on
 * a clock that stands still during those that can interrupt it.
 */
#include <metrics/noise.h>

#include "probe.h"

struct row {
	NOISE_METRICS(METRIC_MEMBER)
} PROBE_ALIGNED;

PROBE_PER_CPU(struct row);

/* When each began, on its own clock; 0 if it is not under way. */
struct starts {
	__u64 hardirq, softirq, kthread;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct starts);
} cpu_starts SEC(".maps");

static __always_inline struct starts *this_cpu_starts(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&cpu_starts, &zero);
}

static __always_inline void finish(__u64 *start, __u64 now, __u64 *time, __u64 *count)
{
	if (*start) {
		*time += now > *start ? now - *start : 0;
		++*count;
	}
	*start = 0;
}

static __always_inline __u64 softirq_clock(const struct row *row)
{
	return bpf_ktime_get_ns() - row->NOISE_HARDIRQ_TIME;
}

static __always_inline int hardirq(bool entering)
{
	struct starts *starts = this_cpu_starts();
	struct row *row;

	if (!starts)
		return 0;
	if (entering) {
		starts->hardirq = bpf_ktime_get_ns();
		return 0;
	}
	row = probe_cpu_row();
	if (row)
		finish(&starts->hardirq, bpf_ktime_get_ns(), &row->NOISE_HARDIRQ_TIME,
		       &row->NOISE_HARDIRQ_COUNT);
	return 0;
}

static __always_inline int softirq(bool entering)
{
	struct starts *starts = this_cpu_starts();
	struct row *row = probe_cpu_row();

	if (!starts || !row)
		return 0;
	if (entering)
		starts->softirq = softirq_clock(row);
	else
		finish(&starts->softirq, softirq_clock(row), &row->NOISE_SOFTIRQ_TIME,
		       &row->NOISE_SOFTIRQ_COUNT);
	return 0;
}

#define BRACKET(optional, event, handler)       \
	SEC(optional "raw_tp/" #event "_entry") \
	int kmetric_in_##event(void *context)   \
	{                                       \
		return handler(true);           \
	}                                       \
	SEC(optional "raw_tp/" #event "_exit")  \
	int kmetric_out_##event(void *context)  \
	{                                       \
		return handler(false);          \
	}

/* clang-format off */
BRACKET("", softirq, softirq)
BRACKET("", irq_handler, hardirq)
/* On x86, the timer and the interrupts between CPUs pass by irq_handler. */
BRACKET("?", local_timer, hardirq)
BRACKET("?", reschedule, hardirq)
BRACKET("?", call_function, hardirq)
BRACKET("?", call_function_single, hardirq)
BRACKET("?", irq_work, hardirq)
/* clang-format on */

static __always_inline bool is_kthread(const struct task_struct *task)
{
	return task->flags & PF_KTHREAD && task->pid;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(kmetric_kthread, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct starts *starts;
	struct row *row;
	__u64 now;

	if (!is_kthread(prev) && !is_kthread(next))
		return 0;
	starts = this_cpu_starts();
	row = probe_cpu_row();
	if (!starts || !row)
		return 0;
	now = softirq_clock(row) - row->NOISE_SOFTIRQ_TIME;
	finish(&starts->kthread, now, &row->NOISE_KTHREAD_TIME, &row->NOISE_KTHREAD_COUNT);
	if (is_kthread(next))
		starts->kthread = now;
	return 0;
}
