/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The module's parameters. The timing and the CPU can change at any moment. */
#ifndef KMETRIC_PARAMS_H
#define KMETRIC_PARAMS_H

#include <linux/types.h>

struct params {
	u64 interval_ns;
	u64 offset_ns;
	u64 region_size; /* 0: by the size of the machine */
	unsigned int history;
	int cpu; /* -1: the first housekeeping CPU */
	bool free_running;
	char *samplers; /* NULL: all */
};

extern struct params params;

#endif
