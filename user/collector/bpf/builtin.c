// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The probes in bpf/. The skeletons supply their bytes; they are loaded like a site's own. */
#include <blockio.skel.h>
#include <kstat.skel.h>
#include <meminfo.skel.h>
#include <noise.skel.h>
#include <oom.skel.h>
#include <runqlat.skel.h>
#include <sched.skel.h>

#include <metrics/blockio.h>
#include <metrics/kstat.h>
#include <metrics/noise.h>
#include <metrics/oom.h>
#include <metrics/runqlat.h>
#include <metrics/sched.h>

#include "collector/bpf/probe_sampler.h"
#include "collector/samplers.h"

#define DEFINE_START(object)                                                 \
	static int object##_start(struct sampler *sampler, struct mset *set) \
	{                                                                    \
		size_t size;                                                 \
		const void *elf = object##_bpf__elf_bytes(&size);            \
                                                                             \
		return probe_sampler_start(sampler, set, elf, size);         \
	}

DEFINE_START(blockio)
DEFINE_START(kstat)
DEFINE_START(meminfo)
DEFINE_START(noise)
DEFINE_START(oom)
DEFINE_START(runqlat)
DEFINE_START(sched)

/* On the collector's tick, it would save nothing over /proc/stat, which is read for "cpu". */
static int kstat_start_on_module(struct sampler *sampler, struct mset *set)
{
	if (sampler_module_fd(sampler) < 0)
		return sampler_fail(sampler, -ENODEV, "it runs on the module's tick");
	return kstat_start(sampler, set);
}

const struct sampler_ops kstat_probe = {
	PROBE_SAMPLER_OPS,
	.name = "kstat",
	.origin = "the run queues",
	.set = MSET_SPEC(kstat_metrics, 0),
	.start = kstat_start_on_module,
};

const struct sampler_ops meminfo_probe = {
	PROBE_SAMPLER_OPS,
	.name = "meminfo",
	.origin = "variables that the module cannot reach",
	.flags = SAMPLER_COMPANION,
	.start = meminfo_start,
};

const struct sampler_ops sched_probe = {
	PROBE_SAMPLER_OPS,
	.name = "sched",
	.origin = "the tracepoint sched_switch",
	.set = MSET_SPEC(sched_metrics, FOLD_CPU_LABEL_SIZE),
	.start = sched_start,
};

const struct sampler_ops runqlat_probe = {
	PROBE_SAMPLER_OPS,
	.name = "runqlat",
	.origin = "the tracepoints sched_wakeup and sched_switch",
	.flags = SAMPLER_OPT_IN,
	.set = MSET_SPEC(runqlat_metrics, 0),
	.start = runqlat_start,
};

const struct sampler_ops blockio_probe = {
	PROBE_SAMPLER_OPS,
	.name = "blockio",
	.origin = "the tracepoint block_rq_complete",
	.set = MSET_SPEC(blockio_metrics, 0),
	.start = blockio_start,
};

const struct sampler_ops oom_probe = {
	PROBE_SAMPLER_OPS,
	.name = "oom",
	.origin = "the tracepoint mark_victim",
	.set = MSET_SPEC(oom_metrics, FOLD_KEY_LABEL_SIZE),
	.start = oom_start,
};

const struct sampler_ops noise_probe = {
	PROBE_SAMPLER_OPS,
	.name = "noise",
	.origin = "the tracepoints of interrupts, and sched_switch",
	.flags = SAMPLER_OPT_IN,
	.set = MSET_SPEC(noise_metrics, FOLD_CPU_LABEL_SIZE),
	.start = noise_start,
};
