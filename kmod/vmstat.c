// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /proc/vmstat, less the few lines that are no counter: the set has what this kernel counts. */
#include <linux/cpu.h>
#include <linux/mm.h>

#include <metrics/vmstat.h>

#include "compat.h"
#include "sampler.h"

#define DESCRIBE_ABSENT(...)
#define DESCRIBE_ZERO	  METRIC_ROW
#define DESCRIBE_ZONE	  METRIC_ROW
#define DESCRIBE_NUMA	  METRIC_ROW
#define DESCRIBE_NODE	  METRIC_ROW
#define DESCRIBE_EVENT	  METRIC_ROW
#define DESCRIBE(id, ...) FOR_VM_FAMILY(DESCRIBE_, HAVE_##id)(id, __VA_ARGS__)

static const struct kmetric_metric_desc metrics[] = { VMSTAT_METRICS(DESCRIBE) };

static unsigned long events[NR_VM_EVENT_ITEMS];

/* On a large machine this is most of a tick's work. Kernel code has no vector instructions. */
static void events_sum(const struct cpumask *cpus)
{
	int cpu = cpumask_first(cpus), i;
	const unsigned long *counts = per_cpu(vm_event_states, cpu).event;

#pragma GCC unroll 16
	for (i = 0; i < NR_VM_EVENT_ITEMS; i++)
		events[i] = READ_ONCE(counts[i]);
	while ((cpu = cpumask_next(cpu, cpus)) < nr_cpu_ids) {
		counts = per_cpu(vm_event_states, cpu).event;
#pragma GCC unroll 16
		for (i = 0; i < NR_VM_EVENT_ITEMS; i++)
			events[i] += counts[i];
	}
}

static unsigned long events_left_offline(void)
{
	unsigned long sum = 0;
	int cpu, i;

	for_each_possible_cpu(cpu) {
		for (i = 0; i < NR_VM_EVENT_ITEMS && !cpu_online(cpu); i++)
			sum += READ_ONCE(per_cpu(vm_event_states, cpu).event[i]);
	}
	return sum;
}

/*
 * all_vm_events() would wait out a CPU's hotplug, and ticks would be lost. The counts of a CPU
 * that has gone are moved to another, once: during hotplug, sum again if that came in between.
 */
static void events_read(void)
{
	unsigned long before;

	if (cpus_read_trylock()) {
		events_sum(cpu_online_mask);
		cpus_read_unlock();
		return;
	}
	before = events_left_offline();
	events_sum(cpu_possible_mask);
	if (events_left_offline() != before)
		events_sum(cpu_possible_mask);
}

static __always_inline u64 event(enum vm_event_item item)
{
	/* These two are counted in sectors. */
	return item == PGPGIN || item == PGPGOUT ? events[item] / 2 : events[item];
}

#ifdef CONFIG_NUMA
static unsigned long numa_events[NR_VM_NUMA_EVENT_ITEMS];

static void numa_add_zone(struct zone *zone, unsigned long *sums)
{
	int cpu, i;

	for (i = 0; i < NR_VM_NUMA_EVENT_ITEMS; i++)
		sums[i] += zone_numa_event_state(zone, i);
	/* The zone's total before the counts that may be on their way into it. */
	smp_rmb();
	for_each_online_cpu(cpu) {
		const struct per_cpu_zonestat *stat = per_cpu_ptr(zone->per_cpu_zonestats, cpu);

		for (i = 0; i < NR_VM_NUMA_EVENT_ITEMS; i++)
			sums[i] += READ_ONCE(stat->vm_numa_event[i]);
	}
}

/*
 * Unlike /proc/vmstat, this writes to no other CPU's counters. But a reader of that file moves
 * them into their zones, and a count that is on its way is in neither place: never step back.
 */
static void numa_read(void)
{
	unsigned long sums[NR_VM_NUMA_EVENT_ITEMS] = {};
	int node, i;

	for_each_online_node(node) {
		struct zone *zones = NODE_DATA(node)->node_zones;

		for (i = 0; i < MAX_NR_ZONES; i++) {
			if (populated_zone(&zones[i]))
				numa_add_zone(&zones[i], sums);
		}
	}
	for (i = 0; i < NR_VM_NUMA_EVENT_ITEMS; i++)
		numa_events[i] = max(numa_events[i], sums[i]);
}
#else
#define numa_read()
#endif

static __always_inline u64 node_item(enum node_stat_item item)
{
	u64 pages = global_node_page_state_pages(item);

	return vmstat_item_print_in_thp(item) ? pages / HPAGE_PMD_NR : pages;
}

/* clang-format off */
#define READ_ABSENT(id)	   {}
#define READ_ZERO(id)	   { *next++ = 0; }
#define READ_ZONE(id)	   { *next++ = global_zone_page_state(id); }
#define READ_NUMA(id)	   { *next++ = numa_events[id]; }
#define READ_NODE(id)	   { *next++ = node_item(id); }
#define READ_EVENT(id)	   { *next++ = event(id); }
#define READ_ITEM(id, ...) FOR_VM_FAMILY(READ_, HAVE_##id)(id)
/* clang-format on */

static u32 vmstat_sample(const struct sampler *sampler, char *row, u32 max_rows)
{
	u64 *next = row_numbers(&sampler->ring.shape, row);

	events_read();
	numa_read();
	VMSTAT_METRICS(READ_ITEM);
	row_mark_all(&sampler->ring.shape, row, false);
	return 1;
}

struct sampler vmstat_sampler = {
	.name = "vmstat",
	.metrics = metrics,
	.nr_metrics = ARRAY_SIZE(metrics),
	.sample = vmstat_sample,
};
