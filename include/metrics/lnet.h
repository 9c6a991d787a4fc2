/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "lnet" set: the eleven numbers of LNET's stats file, in its order. */
#ifndef KMETRIC_METRICS_LNET_H
#define KMETRIC_METRICS_LNET_H

#include <metrics/table.h>

static const struct kmetric_metric_desc lnet_metrics[] = {
	METRIC_GAUGE("msgs_alloc", ""),	    METRIC_GAUGE("msgs_max", ""),
	METRIC_COUNTER32("errors", ""),	    METRIC_COUNTER32("send_count", ""),
	METRIC_COUNTER32("recv_count", ""), METRIC_COUNTER32("route_count", ""),
	METRIC_COUNTER32("drop_count", ""), METRIC_COUNTER("send_length", "B"),
	METRIC_COUNTER("recv_length", "B"), METRIC_COUNTER("route_length", "B"),
	METRIC_COUNTER("drop_length", "B"),
};

#endif
