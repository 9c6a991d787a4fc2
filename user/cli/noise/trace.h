/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One CPU's quanta, back to back, and what can be read from their times. All is in nanoseconds. */
#ifndef KMETRIC_CLI_NOISE_TRACE_H
#define KMETRIC_CLI_NOISE_TRACE_H

#include "lib/util.h"

#define MAX_TRAINS 16

/* A quantum that was late. What delayed it began within one quantum of @time. */
struct disturbance {
	u64 time; /* since the start of the trace */
	u64 length;
	u32 train; /* counted from 1; 0 if it belongs to none */
};

/* Disturbances of like length that come at a steady pace. */
struct train {
	double period;
	u64 length; /* the median */
	u64 total;
	u64 first, last; /* times */
	u32 count;
};

struct trace {
	u32 cpu;
	u32 nr_quanta;
	u64 *quanta;	   /* how long each took; trace_analyse() leaves them sorted */
	u64 start;	   /* monotonic */
	s64 runqueue_wait; /* while other tasks had the CPU; negative if the kernel does not say */

	u64 elapsed;
	u64 disturbed; /* the disturbances' total length */
	struct disturbance *disturbances;
	u32 nr_disturbances;
	u32 nr_trains;
	struct train trains[MAX_TRAINS];
};

/* A quantum is disturbed if it takes @threshold longer than is usual around it. */
void trace_analyse(struct trace *trace, u64 threshold);
void trace_destroy(struct trace *trace);

/* These take analysed traces. */

/* The shortest time that @fraction of all their quanta do not exceed. */
u64 traces_percentile(const struct trace *traces, u32 count, double fraction);
u32 trace_count_below(const struct trace *trace, u64 time);

/* Sorts @values. */
u64 median_of(u64 *values, u32 count);

#endif
