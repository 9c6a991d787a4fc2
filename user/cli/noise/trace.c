// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/noise/trace.h"

#include <math.h>

#include "cli/noise/trains.h"
#include "lib/xalloc.h"

/* The usual time is taken anew for each block, so that a change of clock speed is no disturbance. */
#define BLOCK_QUANTA 64

static int compare_u64(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

u64 median_of(u64 *values, u32 count)
{
	qsort(values, count, sizeof(*values), compare_u64);
	return values[(count - 1) / 2];
}

static u64 usual_time(const struct trace *trace, u32 first)
{
	u32 count = MIN(trace->nr_quanta, BLOCK_QUANTA);
	u64 block[BLOCK_QUANTA];

	memcpy(block, trace->quanta + MIN(first, trace->nr_quanta - count), count * sizeof(*block));
	return median_of(block, count);
}

void trace_analyse(struct trace *trace, u64 threshold)
{
	u32 capacity = 0;
	u64 usual = 0;

	for (u32 i = 0; i < trace->nr_quanta; trace->elapsed += trace->quanta[i++]) {
		if (i % BLOCK_QUANTA == 0)
			usual = usual_time(trace, i);
		if (trace->quanta[i] < usual + threshold)
			continue;
		trace->disturbances = xgrow(trace->disturbances, &capacity,
					    trace->nr_disturbances + 1, sizeof(struct disturbance));
		trace->disturbances[trace->nr_disturbances++] = (struct disturbance){
			.time = trace->elapsed,
			.length = trace->quanta[i] - usual,
		};
		trace->disturbed += trace->quanta[i] - usual;
	}
	trains_find(trace, median_of(trace->quanta, trace->nr_quanta), threshold);
}

void trace_destroy(struct trace *trace)
{
	free(trace->quanta);
	free(trace->disturbances);
}

u32 trace_count_below(const struct trace *trace, u64 time)
{
	u32 low = 0, high = trace->nr_quanta;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (trace->quanta[middle] < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

u64 traces_percentile(const struct trace *traces, u32 count, double fraction)
{
	u64 low = 0, high = 0, total = 0, rank;

	for (u32 i = 0; i < count; i++) {
		total += traces[i].nr_quanta;
		high = MAX(high, traces[i].quanta[traces[i].nr_quanta - 1]);
	}
	/* The margin keeps a product that should be whole from being rounded up. */
	rank = MAX(ceil(fraction * total - 1e-6), 1);
	while (low < high) {
		u64 middle = low + (high - low) / 2, within = 0;

		for (u32 i = 0; i < count; i++)
			within += trace_count_below(&traces[i], middle + 1);
		if (within < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
