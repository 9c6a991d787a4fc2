/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "rapl" set. A row is a zone, as "package-0" or "package-0/dram". */
#ifndef KMETRIC_METRICS_RAPL_H
#define KMETRIC_METRICS_RAPL_H

#include <metrics/table.h>

#define RAPL_LABEL_SIZE 32

/* clang-format off */
#define RAPL_METRICS(X) \
	X(RAPL_ENERGY, "energy", "uJ", COUNTER)
/* clang-format on */

enum {
	RAPL_METRICS(METRIC_ID) NR_RAPL_METRICS
};

static const struct kmetric_metric_desc rapl_metrics[] = { RAPL_METRICS(METRIC_ROW) };

#endif
