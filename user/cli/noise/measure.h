/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Times a fixed quantum of work, over and over, in one pinned thread per CPU. */
#ifndef KMETRIC_CLI_NOISE_MEASURE_H
#define KMETRIC_CLI_NOISE_MEASURE_H

#include "cli/noise/trace.h"
#include "lib/error.h"

struct measurement {
	const char *cpus; /* as "0-3,8"; NULL for all that the process may use */
	u64 quantum_ns;
	u64 duration_ns;
	u64 threshold_ns;

	u64 wall_ns;	      /* when it began */
	struct trace *traces; /* analysed, and in the order of their CPUs */
	u32 nr_traces;
};

/* Whatever the result, end with measurement_destroy(). -EINVAL means a bad request. */
int measurement_run(struct measurement *measurement, struct error *error);
void measurement_destroy(struct measurement *measurement);

#endif
