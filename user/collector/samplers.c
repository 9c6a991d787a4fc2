// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/samplers.h"

/* clang-format off */
const struct sampler_ops *const builtin_samplers[] = {
	&meminfo_sampler,
	&vmstat_sampler,
	&cpu_sampler,
	&kstat_sampler, /* right after cpu, so that they share one read of /proc/stat */
	&loadavg_sampler,
	&netdev_sampler,
	&numa_sampler,
	NULL,
};

const struct sampler_ops *const sampler_templates[] = {
	NULL,
};
/* clang-format on */
