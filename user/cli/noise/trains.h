/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_CLI_NOISE_TRAINS_H
#define KMETRIC_CLI_NOISE_TRAINS_H

#include "cli/noise/trace.h"

/* Finds the periodic ones among a trace's disturbances, none of which is shorter than @shortest. */
void trains_find(struct trace *trace, u64 quantum, u64 shortest);

#endif
