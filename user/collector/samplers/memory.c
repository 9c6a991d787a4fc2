// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* meminfo and vmstat from /proc, and the same per NUMA node from sysfs. */
#include <metrics/meminfo.h>
#include <metrics/numa.h>
#include <metrics/vmstat.h>

#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"

#define NODE_PATH "sys/devices/system/node/"

static struct kmetric_metric_desc meminfo_describe(const char *name, size_t length,
						   const char *rest)
{
	static const struct kmetric_metric_desc size = METRIC_GAUGE("", "kB");
	static const struct kmetric_metric_desc count = METRIC_GAUGE("", "");

	(void)name;
	(void)length;
	rest = scan_blanks(rest);
	return scan_prefix(&rest, "kB") ? size : count;
}

static int meminfo_parse(struct mset *set, const char *text)
{
	return scan_pairs(set, text, 0, meminfo_describe);
}

const struct sampler_ops meminfo_sampler = {
	.name = "meminfo",
	.origin = "/proc/meminfo",
	.set = MSET_SPEC(meminfo_metrics, 0),
	.path = "proc/meminfo",
	.parse = meminfo_parse,
};

/* The kernel names its levels nr_*, nearly all of them in pages, and its events otherwise. */
static struct kmetric_metric_desc vmstat_describe(const char *name, size_t length, const char *rest)
{
	static const struct kmetric_metric_desc level = METRIC_GAUGE("", "pages");
	static const struct kmetric_metric_desc event = METRIC_COUNTER("", "");

	(void)rest;
	for (size_t i = 0; i < ARRAY_SIZE(vmstat_metrics); i++)
		if (word_is(name, length, vmstat_metrics[i].name))
			return vmstat_metrics[i];
	return scan_prefix(&name, "nr_") ? level : event;
}

static int vmstat_parse(struct mset *set, const char *text)
{
	return scan_pairs(set, text, 0, vmstat_describe);
}

const struct sampler_ops vmstat_sampler = {
	.name = "vmstat",
	.origin = "/proc/vmstat",
	.path = "proc/vmstat",
	.read_mode = SAMPLER_READ_LINES,
	.parse = vmstat_parse,
};

struct numa_node {
	const char *label;
	struct sampler_file *meminfo;
	struct sampler_file *numastat;
};

struct numa {
	VECTOR(struct numa_node) nodes;
};

static int numa_start(struct sampler *sampler, struct mset *set)
{
	struct numa *numa = sampler_state(sampler);

	(void)set;
	for (char *const *path = sampler_find(sampler, NODE_PATH "node[0-9]*"); *path; path++) {
		struct numa_node *node = vector_add(&numa->nodes);

		node->label = *path + strlen(NODE_PATH);
		node->meminfo = sampler_file(sampler, SAMPLER_READ_WHOLE, "%s/meminfo", *path);
		node->numastat = sampler_file(sampler, SAMPLER_READ_WHOLE, "%s/numastat", *path);
	}
	return numa->nodes.count ? 0 : sampler_fail(sampler, -ENOENT, "no node in /" NODE_PATH);
}

/* A node's meminfo has "Node 0" before each name, and its numastat has not. */
static int numa_parse(struct mset *set, const char *text)
{
	if (!strncmp(text + (*text == '\n'), "Node ", strlen("Node ")))
		return scan_pairs(set, text, 2, meminfo_describe);
	return scan_pairs(set, text, 0, vmstat_describe);
}

static int numa_sample(struct sampler *sampler, struct mset *set)
{
	struct numa *numa = sampler_state(sampler);

	vector_each(node, &numa->nodes) {
		mset_row(set, node->label, strlen(node->label));
		sampler_parse(node->meminfo, set);
		sampler_parse(node->numastat, set);
	}
	return 0;
}

static void numa_stop(struct sampler *sampler)
{
	struct numa *numa = sampler_state(sampler);

	free(numa->nodes.items);
}

const struct sampler_ops numa_sampler = {
	.name = "numa",
	.origin = "meminfo and numastat in /" NODE_PATH "node*",
	.interval_ns = SAMPLER_RELAXED_NS,
	.state_size = sizeof(struct numa),
	.set = MSET_SPEC(numa_metrics, NUMA_LABEL_SIZE),
	.start = numa_start,
	.sample = numa_sample,
	.stop = numa_stop,
	.parse = numa_parse,
};
