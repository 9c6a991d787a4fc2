// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/kernel_stat.h>
#include <linux/tick.h>

#include <metrics/cpu.h>
#include <metrics/fold.h>

#include "sampler.h"

#define NSEC_PER_CSEC (NSEC_PER_SEC / 100)

struct cpu_row {
	u64 label;
	u64 missing;
	u64 times[NR_CPU_METRICS];
};

/* In nanoseconds, from the sources that /proc/stat uses. */
static __always_inline void cpu_read(int cpu, bool online, u64 *times)
{
	u64 idle_us = online ? get_cpu_idle_time_us(cpu, NULL) : U64_MAX;
	u64 iowait_us = online ? get_cpu_iowait_time_us(cpu, NULL) : U64_MAX;
	struct kernel_cpustat fetched;
	const u64 *stat = fetched.cpustat;

	kcpustat_cpu_fetch(&fetched, cpu);
	times[CPU_TIME_USER] = stat[CPUTIME_USER];
	times[CPU_TIME_NICE] = stat[CPUTIME_NICE];
	times[CPU_TIME_SYSTEM] = stat[CPUTIME_SYSTEM];
	times[CPU_TIME_IDLE] = idle_us == U64_MAX ? stat[CPUTIME_IDLE] : idle_us * NSEC_PER_USEC;
	times[CPU_TIME_IOWAIT] = iowait_us == U64_MAX ? stat[CPUTIME_IOWAIT] :
							iowait_us * NSEC_PER_USEC;
	times[CPU_TIME_IRQ] = stat[CPUTIME_IRQ];
	times[CPU_TIME_SOFTIRQ] = stat[CPUTIME_SOFTIRQ];
	times[CPU_TIME_STEAL] = stat[CPUTIME_STEAL];
	times[CPU_TIME_GUEST] = stat[CPUTIME_GUEST];
	times[CPU_TIME_GUEST_NICE] = stat[CPUTIME_GUEST_NICE];
}

static void cpu_write(struct cpu_row *row, u64 label, const u64 *times)
{
	int i;

	row->label = label;
	row->missing = 0;
	for (i = 0; i < NR_CPU_METRICS; i++)
		row->times[i] = times[i] / NSEC_PER_CSEC;
}

/* The total keeps the time of CPUs that have gone offline. */
static u32 cpu_sample(const struct sampler *sampler, char *first, u32 max_rows)
{
	u64 total[NR_CPU_METRICS] = {}, times[NR_CPU_METRICS];
	struct cpu_row *rows = (void *)first;
	u32 nr_rows = 1;
	int cpu, i;

	BUILD_BUG_ON(sizeof(rows->label) != CPU_LABEL_SIZE);
	for_each_possible_cpu(cpu) {
		bool online = cpu_online(cpu);

		cpu_read(cpu, online, times);
		for (i = 0; i < NR_CPU_METRICS; i++)
			total[i] += times[i];
		if (online && nr_rows < max_rows)
			cpu_write(&rows[nr_rows], cpu_label(cpu), times);
		nr_rows += online;
	}
	if (max_rows)
		cpu_write(rows, 'u' << 16 | 'p' << 8 | 'c', total);
	return nr_rows;
}

static u32 cpu_room(u32 nr_rows)
{
	return max(nr_rows, num_present_cpus() + 1);
}

struct sampler cpu_sampler = {
	.name = "cpu",
	.metrics = cpu_metrics,
	.nr_metrics = ARRAY_SIZE(cpu_metrics),
	.label_size = CPU_LABEL_SIZE,
	.sample = cpu_sample,
	.room = cpu_room,
};
