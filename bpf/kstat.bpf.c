// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/kstat.h>

#include "probe.h"

struct row {
	KSTAT_METRICS(METRIC_MEMBER)
};

PROBE_SINGLE(struct row);

extern const struct rq runqueues __ksym;
extern const void total_forks __ksym;

static long add_cpu(__u32 cpu, struct row *sum)
{
	const struct rq *rq = bpf_per_cpu_ptr(&runqueues, cpu);

	if (rq) {
		sum->KSTAT_CTXT += rq->nr_switches;
		sum->KSTAT_PROCS_RUNNING += rq->nr_running;
		sum->KSTAT_PROCS_BLOCKED += rq->nr_iowait.counter;
	}
	return 0;
}

PROBE_TICK
int kmetric_kstat(const struct probe_tick *tick)
{
	struct row *row = probe_row(0), sum = {};

	if (!row || bpf_probe_read_kernel(&sum.KSTAT_PROCESSES, sizeof(long), &total_forks))
		return 1;
	bpf_loop(tick->nr_cpus, add_cpu, &sum, 0);
	*row = sum;
	return 0;
}
