// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/ctype.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>

#include "params.h"
#include "region.h"
#include "sampler.h"

/* Stores take 63 bits. */
#define ID_LIMIT 1000000000000000000ULL

DEFINE_MUTEX(region_lock);
struct layout region_layout;

static char node_name[KMETRIC_NODE_SIZE];
static u64 node_component_id;

/* The host name up to its first dot, and the number that the digits in it make. */
static void region_name_after_host(void)
{
	char *letter;

	strscpy(node_name, utsname()->nodename, sizeof(node_name));
	for (letter = node_name; *letter && *letter != '.'; letter++) {
		if (isdigit(*letter))
			node_component_id = (node_component_id * 10 + (*letter - '0')) % ID_LIMIT;
	}
	*letter = 0;
	if (!node_name[0])
		strscpy(node_name, "localhost", sizeof(node_name));
}

static u64 region_default_size(void)
{
	u64 size = LAYOUT_NODE_SIZE(num_present_cpus()) + netdev_count() * SZ_32K;

	return clamp_t(u64, size * params.history / LAYOUT_HISTORY, size, SZ_1G);
}

int region_init(void)
{
	u64 size = PAGE_ALIGN(params.region_size ?: region_default_size());
	void *base = NULL;
	int err;

	/* Beyond this, asking would only wake the OOM killer. */
	if (size >> PAGE_SHIFT <= si_mem_available() / 2)
		base = vmalloc_user(size);
	if (!base) {
		pr_err("no memory for a region of %llu KiB: lower region_size\n", size >> 10);
		return -ENOMEM;
	}
	err = layout_init(&region_layout, base, size, LAYOUT_NODE_RINGS);
	if (err) {
		vfree(base);
		return err;
	}
	params.region_size = size;
	region_name_after_host();
	return 0;
}

/*
 * No mapping is left, but an RDMA registration may outlive its mapping. It holds references to the
 * pages, so they stay allocated, and show a closed region, until it ends.
 */
void region_exit(void)
{
	layout_destroy(&region_layout);
	vfree(region_layout.base);
}

static void region_sign(struct kmetric_ring_desc *desc)
{
	strscpy_pad(desc->node, node_name, sizeof(desc->node));
	desc->component_id = node_component_id;
}

void region_name_node(const char *node, u64 component_id)
{
	u32 i;

	if (!strcmp(node, node_name) && component_id == node_component_id)
		return;
	strscpy(node_name, node, sizeof(node_name));
	node_component_id = component_id;
	for (i = 0; i < region_layout.nr_rings; i++) {
		struct kmetric_ring_desc *desc = layout_desc(&region_layout, i);

		if (!desc)
			continue;
		region_sign(desc);
		layout_publish(&region_layout, i);
	}
}

int region_open_set(const struct kmetric_ring_desc *want, const struct kmetric_metric_desc *metrics,
		    struct ring *ring)
{
	struct kmetric_ring_desc desc = {
		.incarnation = get_random_u64(),
		.interval_ns = want->interval_ns,
		.nr_slots = want->nr_slots,
		.max_rows = want->max_rows,
		.nr_metrics = want->nr_metrics,
		.label_size = want->label_size,
		.source = want->source,
	};

	lockdep_assert_held(&region_lock);
	strscpy_pad(desc.name, want->name, sizeof(desc.name));
	region_sign(&desc);
	return layout_open_set(&region_layout, &desc, metrics, ktime_get_ns(), ring);
}

void region_close_set(u32 index)
{
	layout_set_stale(&region_layout, index, true);
	layout_release(&region_layout, index, ktime_get_ns());
}

void region_release_stale(void)
{
	u32 i;

	for (i = 0; i < region_layout.nr_rings; i++) {
		const struct layout_entry *entry = region_layout.entries[i];

		if (entry && entry->desc.flags & KMETRIC_RING_STALE &&
		    entry->expires == LAYOUT_NEVER)
			layout_release(&region_layout, i, ktime_get_ns());
	}
}

u64 region_room(void)
{
	return heap_room(&region_layout.heap);
}
