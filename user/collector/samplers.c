// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/samplers.h"

/* clang-format off */
const struct sampler_ops *const builtin_samplers[] = {
	&job_sampler, /* first, so that the others carry the id of a job that it has just found */
	&meminfo_sampler,
	&vmstat_sampler,
	&cpu_sampler,
	&kstat_sampler, /* right after cpu, so that they share one read of /proc/stat */
	&loadavg_sampler,
	&netdev_sampler,
	&diskstats_sampler,
	&nfs_sampler,
	&lnet_sampler,
	&lustre_sampler,
	&numa_sampler,
	&pressure_sampler,
	&nfsmount_sampler,
	&nfsd_sampler,
	&rapl_sampler,
	&pm_counters_sampler,
	&gpcdr_sampler,
	&slingshot_sampler,
	&infiniband_sampler,
	&interrupts_sampler,
	&hwmon_sampler,
	&perf_sampler,
	&process_sampler,
	&self_sampler,
	&meminfo_probe,
	&kstat_probe,
	&sched_probe,
	&runqlat_probe,
	&blockio_probe,
	&oom_probe,
	&noise_probe,
	&app_sampler,
	NULL,
};

const struct sampler_ops *const sampler_templates[] = {
	&files_sampler,
	&site_probe,
	NULL,
};
/* clang-format on */
