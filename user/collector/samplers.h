/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The samplers in samplers/. */
#ifndef KMETRIC_COLLECTOR_SAMPLERS_H
#define KMETRIC_COLLECTOR_SAMPLERS_H

#include "collector/sampler.h"

extern const struct sampler_ops cpu_sampler;
extern const struct sampler_ops kstat_sampler;
extern const struct sampler_ops loadavg_sampler;
extern const struct sampler_ops meminfo_sampler;
extern const struct sampler_ops netdev_sampler;
extern const struct sampler_ops numa_sampler;
extern const struct sampler_ops vmstat_sampler;

/*
 * Kinds of sampler that a section makes under a name of its own, by having the first of their
 * options. Ends with NULL.
 */
extern const struct sampler_ops *const sampler_templates[];

#endif
