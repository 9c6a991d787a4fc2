// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/interrupts.h>
#include <stdio.h>

#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"

#define MAX_CPUS 65536

struct column {
	u32 cpu;
	u64 sums[NR_INTERRUPTS_METRICS];
};

struct cpu_totals {
	bool seen;
	u32 last[NR_INTERRUPTS_METRICS];
	u64 totals[NR_INTERRUPTS_METRICS];
};

struct interrupts {
	struct sampler_file *file;
	VECTOR(struct column) columns; /* the online CPUs */
	struct cpu_totals *cpus;
	u32 nr_cpus;
	bool has[NR_INTERRUPTS_METRICS];
};

/* The metric that a line adds to beside the total, or -1 if it does not count per CPU. */
static int line_metric(const char *name, size_t length)
{
	static const char *const lines[] = {
		[INTERRUPTS_TIMER] = "LOC",
		[INTERRUPTS_RESCHEDULE] = "RES",
		[INTERRUPTS_CALL] = "CAL",
		[INTERRUPTS_TLB] = "TLB",
	};

	if (scan_is_digit(*name))
		return INTERRUPTS_DEVICE;
	for (int i = INTERRUPTS_TIMER; i < NR_INTERRUPTS_METRICS; i++)
		if (word_is(name, length, lines[i]))
			return i;
	if (word_is(name, length, "ERR") || word_is(name, length, "Err") ||
	    word_is(name, length, "MIS"))
		return -1;
	return INTERRUPTS_TOTAL;
}

static void interrupts_read_heading(struct interrupts *interrupts, const char *p)
{
	u64 cpu;

	interrupts->columns.count = 0;
	for (p = scan_blanks(p); interrupts->columns.count < MAX_CPUS && scan_prefix(&p, "CPU") &&
				 scan_u64(&p, &cpu) && cpu < MAX_CPUS;
	     p = scan_blanks(p))
		*vector_add(&interrupts->columns) = (struct column){ .cpu = cpu };
}

static const char *interrupts_read_line(struct interrupts *interrupts, const char *p)
{
	const char *name = scan_blanks(p);
	int metric;

	p = scan_until(name, ':');
	metric = *p == ':' ? line_metric(name, p++ - name) : -1;
	if (metric < 0)
		return p;
	interrupts->has[metric] = true;
	vector_each(column, &interrupts->columns) {
		u64 count;

		if (!scan_u64(&p, &count))
			break;
		column->sums[INTERRUPTS_TOTAL] += count;
		if (metric != INTERRUPTS_TOTAL)
			column->sums[metric] += count;
	}
	return p;
}

/*
 * The kernel's counts wrap at 32 bits, and a line goes when its device does. Either makes a plain
 * sum fall, so the totals move by the steps forward alone.
 */
static void totals_advance(struct cpu_totals *cpu, const u64 *sums)
{
	for (u32 m = 0; m < NR_INTERRUPTS_METRICS; m++) {
		u32 step = sums[m] - cpu->last[m];

		if (!cpu->seen)
			cpu->totals[m] = sums[m];
		else if (step < 1U << 31)
			cpu->totals[m] += step;
		cpu->last[m] = sums[m];
	}
	cpu->seen = true;
}

static int interrupts_count(struct interrupts *interrupts, struct mset *set, const char *text)
{
	interrupts_read_heading(interrupts, text);
	for (const char *p = scan_line(text); *p; p = scan_line(p))
		p = interrupts_read_line(interrupts, p);

	vector_each(column, &interrupts->columns) {
		struct cpu_totals *cpu;
		char label[16];

		interrupts->cpus = xgrow(interrupts->cpus, &interrupts->nr_cpus, column->cpu + 1,
					 sizeof(*cpu));
		cpu = &interrupts->cpus[column->cpu];
		totals_advance(cpu, column->sums);
		mset_row(set, label, snprintf(label, sizeof(label), "cpu%u", column->cpu));
		for (u32 m = 0; m < NR_INTERRUPTS_METRICS; m++)
			if (m <= INTERRUPTS_DEVICE || interrupts->has[m])
				mset_put(set, m, cpu->totals[m]);
	}
	return interrupts->columns.count ? 0 : -EBADMSG;
}

static void interrupts_free(struct interrupts *interrupts)
{
	free(interrupts->columns.items);
	free(interrupts->cpus);
}

static int interrupts_parse(struct mset *set, const char *text)
{
	struct interrupts interrupts = { 0 };
	int err = interrupts_count(&interrupts, set, text);

	interrupts_free(&interrupts);
	return err;
}

static int interrupts_start(struct sampler *sampler, struct mset *set)
{
	struct interrupts *interrupts = sampler_state(sampler);

	(void)set;
	interrupts->file = sampler_file(sampler, SAMPLER_READ_TO_END, "proc/interrupts");
	return 0;
}

static int interrupts_sample(struct sampler *sampler, struct mset *set)
{
	struct interrupts *interrupts = sampler_state(sampler);
	const char *text = sampler_read(interrupts->file);

	if (!text)
		return -errno;
	if (interrupts_count(interrupts, set, text))
		return sampler_fail(sampler, -EBADMSG, "/proc/interrupts names no CPU");
	return 0;
}

static void interrupts_stop(struct sampler *sampler)
{
	interrupts_free(sampler_state(sampler));
}

const struct sampler_ops interrupts_sampler = {
	.name = "interrupts",
	.origin = "/proc/interrupts",
	/* The kernel prints a number for every line and CPU: megabytes on a large node. */
	.interval_ns = 3 * SAMPLER_RELAXED_NS,
	.state_size = sizeof(struct interrupts),
	.set = MSET_SPEC(interrupts_metrics, INTERRUPTS_LABEL_SIZE),
	.start = interrupts_start,
	.sample = interrupts_sample,
	.stop = interrupts_stop,
	.parse = interrupts_parse,
};
