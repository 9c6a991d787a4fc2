/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The collector's event loop: its ticks, its signals, and the order of a round. */
#ifndef KMETRIC_COLLECTOR_LOOP_H
#define KMETRIC_COLLECTOR_LOOP_H

#include "collector/collector.h"

/*
 * Call it before any thread starts, so that all of them leave the signals to the loop.
 * runner_start() then runs it.
 */
int loop_open(struct collector *collector, struct error *error);
void loop_close(struct collector *collector);

#endif
