/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "hwmon" set. A row is a sensor, as "nvme0/Composite", and has the one metric of its kind. */
#ifndef KMETRIC_METRICS_HWMON_H
#define KMETRIC_METRICS_HWMON_H

#include <metrics/table.h>

#define HWMON_LABEL_SIZE 48

/* clang-format off */
#define HWMON_METRICS(X) \
	X(HWMON_TEMPERATURE, "temperature", "degC", REAL) \
	X(HWMON_VOLTAGE, "voltage", "V", REAL) \
	X(HWMON_CURRENT, "current", "A", REAL) \
	X(HWMON_POWER, "power", "W", REAL) \
	X(HWMON_FAN, "fan", "rpm", REAL) \
	X(HWMON_ENERGY, "energy", "uJ", COUNTER)
/* clang-format on */

enum {
	HWMON_METRICS(METRIC_ID) NR_HWMON_METRICS
};

static const struct kmetric_metric_desc hwmon_metrics[] = { HWMON_METRICS(METRIC_ROW) };

#endif
