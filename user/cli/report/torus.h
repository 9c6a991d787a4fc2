/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One moment of a metric, at the nodes' places in a three-dimensional network. */
#ifndef KMETRIC_CLI_REPORT_TORUS_H
#define KMETRIC_CLI_REPORT_TORUS_H

#include "cli/report/sweep.h"

struct torus;

/* Reads the file of --coordinates. */
int torus_open(struct report *report, struct torus **out, struct error *error);
void torus_free(struct torus *torus);

/* Reads each node's value at --at, or else at @time, and adds the table "snapshot". */
int torus_snapshot(struct torus *torus, const struct sweep *whole, const char *unit, double time,
		   struct error *error);
/* Keeps the colour scale of the plot before it, which runs from @lowest to @highest. */
void torus_draw(const struct torus *torus, struct plot *plot, double lowest, double highest,
		double divisor);

#endif
