/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The values of simulated nodes: a pure function of (node, generation, metric), so that a checker
 * can verify what was stored. tests/support/sim.py is its twin.
 *
 * Two metrics in five are zero. The rest spread over ten orders of magnitude: the even ones are
 * counters that rise, the odd ones gauges that wander.
 */
#ifndef KMETRIC_CLI_SIMULATE_VALUES_H
#define KMETRIC_CLI_SIMULATE_VALUES_H

#include <metrics/cpu.h>

static inline bool sim_is_counter(u32 metric)
{
	return metric % 2 == 0;
}

/* About how large the metric is. */
static inline u64 sim_scale(u32 metric)
{
	static const u64 scales[] = {
		3,	 20,	   500,	      4000,	  30000,       200000,
		7000000, 60000000, 100000000, 2000000000, 40000000000,
	};

	return metric % 5 >= 3 ? 0 : scales[metric % 11];
}

static inline u64 sim_mix(u64 x)
{
	x *= 0x9e3779b97f4a7c15ULL;
	return (x ^ x >> 32) * 0x9e3779b97f4a7c15ULL;
}

/* @node is the number in the node's name. */
static inline u64 sim_value(u32 node, u64 generation, u32 metric)
{
	u64 scale = sim_scale(metric), own, noise, phase;

	if (!scale)
		return 0;
	own = sim_mix((u64)node << 32 | metric);
	noise = sim_mix(own + generation) >> 56;
	/* A node's level is from one to two times the scale. */
	scale += scale * (own >> 56) >> 8;
	/* The noise is less than a step, so a counter never falls. */
	if (sim_is_counter(metric))
		return scale + (u64)((unsigned __int128)scale * (generation * 256 + noise) >> 18);
	phase = (generation + (own >> 40)) % 512;
	return scale + (scale * ((phase < 256 ? phase : 512 - phase) * 64 + noise) >> 16);
}

/* A row of the "cpu" set: about 100 cs a generation, mostly as user, after weeks of uptime. */
static inline void sim_cpu_row(u32 node, u64 generation, u32 cpu, u64 numbers[NR_CPU_METRICS])
{
	u64 own = sim_mix(~((u64)node << 32 | cpu)), noise = sim_mix(own + generation) >> 56;
	u64 time = (sim_mix(node) >> 42) + generation, busy = 64 + (own >> 59);

	memset(numbers, 0, NR_CPU_METRICS * sizeof(*numbers));
	numbers[CPU_TIME_USER] = time * busy + noise % 2;
	numbers[CPU_TIME_SYSTEM] = time * 3 + noise % 3;
	numbers[CPU_TIME_IDLE] = time * (97 - busy) + 3 - noise % 2 - noise % 3 / 2;
	numbers[CPU_TIME_IOWAIT] = (time + (own >> 48)) / 64;
	numbers[CPU_TIME_IRQ] = (time + (own >> 48)) / 128;
	numbers[CPU_TIME_SOFTIRQ] = (time + (own >> 48)) / 16;
}

#endif
