/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What took a CPU's time during a trace, by the scheduler and the history of the "noise" set. */
#ifndef KMETRIC_CLI_NOISE_CAUSES_H
#define KMETRIC_CLI_NOISE_CAUSES_H

#include <jansson.h>

#include "cli/noise/trace.h"
#include "lib/error.h"

/* Two samples of the set, as far apart as the trace allows. It starts zeroed. */
struct causes {
	struct kmetric *km;
	struct kmetric_snapshot *first, *last;
};

/* A failure says why the set cannot help, and leaves @causes fit for the other functions. */
int causes_open(struct causes *causes, const char *region, const struct trace *trace,
		struct error *error);
void causes_close(struct causes *causes);
/* An object with a member for each cause that is known. */
json_t *causes_json(const struct causes *causes, const struct trace *trace);

#endif
