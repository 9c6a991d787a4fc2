/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The samplers in samplers/. */
#ifndef KMETRIC_COLLECTOR_SAMPLERS_H
#define KMETRIC_COLLECTOR_SAMPLERS_H

#include "collector/sampler.h"

extern const struct sampler_ops cpu_sampler;
extern const struct sampler_ops diskstats_sampler;
extern const struct sampler_ops files_sampler;
extern const struct sampler_ops gpcdr_sampler;
extern const struct sampler_ops hwmon_sampler;
extern const struct sampler_ops infiniband_sampler;
extern const struct sampler_ops interrupts_sampler;
extern const struct sampler_ops job_sampler;
extern const struct sampler_ops kstat_sampler;
extern const struct sampler_ops lnet_sampler;
extern const struct sampler_ops loadavg_sampler;
extern const struct sampler_ops lustre_sampler;
extern const struct sampler_ops meminfo_sampler;
extern const struct sampler_ops netdev_sampler;
extern const struct sampler_ops nfs_sampler;
extern const struct sampler_ops nfsd_sampler;
extern const struct sampler_ops nfsmount_sampler;
extern const struct sampler_ops numa_sampler;
extern const struct sampler_ops perf_sampler;
extern const struct sampler_ops pm_counters_sampler;
extern const struct sampler_ops pressure_sampler;
extern const struct sampler_ops process_sampler;
extern const struct sampler_ops rapl_sampler;
extern const struct sampler_ops self_sampler;
extern const struct sampler_ops slingshot_sampler;
extern const struct sampler_ops vmstat_sampler;

/* In apps/. */
extern const struct sampler_ops app_sampler;

/* Those in bpf/. */
extern const struct sampler_ops blockio_probe;
extern const struct sampler_ops kstat_probe;
extern const struct sampler_ops meminfo_probe;
extern const struct sampler_ops noise_probe;
extern const struct sampler_ops oom_probe;
extern const struct sampler_ops runqlat_probe;
extern const struct sampler_ops sched_probe;
extern const struct sampler_ops site_probe;

/*
 * Kinds of sampler that a section makes under a name of its own, by having the first of their
 * options. Ends with NULL.
 */
extern const struct sampler_ops *const sampler_templates[];

#endif
