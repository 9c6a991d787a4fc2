// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/sched.h>

#include "probe.h"

struct row {
	SCHED_METRICS(METRIC_MEMBER)
} PROBE_ALIGNED;

PROBE_PER_CPU(struct row);

/* The kernel's own rule for a task's two counts. Leaving the idle task is neither. */
SEC("tp_btf/sched_switch")
int BPF_PROG(kmetric_sched, bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	struct row *row;

	if (!prev->pid)
		return 0;
	row = probe_cpu_row();
	if (!row)
		return 0;
	if (preempt || prev_state == TASK_RUNNING)
		row->SCHED_INVOLUNTARY++;
	else
		row->SCHED_VOLUNTARY++;
	return 0;
}
