// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include <metrics/fold.h>

#include "probe.h"

struct probe {
	struct sampler sampler; /* not listed if the probe extends another */
	struct fold fold;
	struct page **pages;
	int nr_pages;
	bool extends;
	u16 *targets; /* if it extends: for each of its metrics, the index in that set */
	char name[KMETRIC_SET_SIZE];
	struct kmetric_metric_desc metrics[];
};

static unsigned int nr_probes;

static u32 probe_sample(const struct sampler *sampler, char *row, u32 max_rows)
{
	return fold_rows(&sampler->probe->fold, &sampler->ring.shape, row, max_rows);
}

/* Rows that come one by one should not each cost a ring. */
static u32 probe_room_for_keys(u32 nr_rows)
{
	return roundup_pow_of_two(max(nr_rows, 2U));
}

static u32 probe_room_for_cpus(u32 nr_rows)
{
	return max(nr_rows, num_present_cpus());
}

void probe_extend(const struct probe *probe, const struct row_shape *shape, char *row)
{
	u32 i;

	for (i = 0; i < probe->fold.nr_metrics; i++) {
		u64 value = READ_ONCE(probe->fold.array[i]);

		if (value != KMETRIC_FOLD_MISSING)
			row_put(shape, row, probe->targets[i], value);
	}
}

static int probe_pin(struct probe *probe, u64 address)
{
	size_t size = (size_t)probe->fold.nr_rows * probe->fold.row_words * sizeof(u64);
	int wanted = DIV_ROUND_UP(size, PAGE_SIZE), pinned;

	probe->pages = kvcalloc(wanted, sizeof(*probe->pages), GFP_KERNEL);
	if (!probe->pages)
		return -ENOMEM;
	pinned = pin_user_pages_fast(address, wanted, FOLL_WRITE | FOLL_LONGTERM, probe->pages);
	if (pinned < 0)
		return pinned;
	probe->nr_pages = pinned;
	if (pinned < wanted)
		return -EFAULT;
	probe->fold.array = vmap(probe->pages, pinned, VM_MAP, PAGE_KERNEL_RO);
	return probe->fold.array ? 0 : -ENOMEM;
}

void probe_destroy(struct probe *probe)
{
	if (probe->fold.array)
		vunmap(probe->fold.array);
	unpin_user_pages(probe->pages, probe->nr_pages);
	kvfree(probe->pages);
	kfree(probe->targets);
	kvfree(probe);
}

static bool probe_request_is_valid(const struct kmetric_probe *request, const struct fold *fold)
{
	if (request->flags & ~KMETRIC_PROBE_EXTENDS || request->reserved[0] || request->reserved[1])
		return false;
	if (request->flags & KMETRIC_PROBE_EXTENDS && fold->mode != KMETRIC_FOLD_SINGLE)
		return false;
	return name_is_valid(request->name, sizeof(request->name)) &&
	       PAGE_ALIGNED(request->array) && !(request->row_size % sizeof(u64)) &&
	       fold_is_valid(fold);
}

struct probe *probe_create(const struct kmetric_probe *request,
			   const struct kmetric_metric_desc *metrics)
{
	struct fold fold = {
		.nr_rows = request->nr_rows,
		.row_words = request->row_size / sizeof(u64),
		.nr_metrics = request->nr_metrics,
		.mode = request->fold,
		.online = cpumask_bits(cpu_online_mask),
	};
	struct probe *probe;
	int err;

	/* metrics_check() counts the texts, of which there may be none. */
	if (!probe_request_is_valid(request, &fold) || metrics_check(metrics, fold.nr_metrics, 0))
		return ERR_PTR(-EINVAL);
	probe = kvzalloc(struct_size(probe, metrics, fold.nr_metrics), GFP_KERNEL);
	if (!probe)
		return ERR_PTR(-ENOMEM);
	if (fold.mode == KMETRIC_FOLD_PER_CPU) {
		fold.nr_rows = min(fold.nr_rows, nr_cpu_ids);
		probe->sampler.room = probe_room_for_cpus;
	} else if (fold.mode == KMETRIC_FOLD_KEYED) {
		probe->sampler.room = probe_room_for_keys;
	}
	probe->fold = fold;
	probe->extends = request->flags & KMETRIC_PROBE_EXTENDS;
	strscpy(probe->name, request->name, sizeof(probe->name));
	memcpy(probe->metrics, metrics, fold.nr_metrics * sizeof(*metrics));
	probe->sampler.name = probe->name;
	probe->sampler.metrics = probe->metrics;
	probe->sampler.nr_metrics = fold.nr_metrics;
	probe->sampler.label_size = fold_label_size(&fold);
	probe->sampler.sample = probe_sample;
	probe->sampler.source = KMETRIC_SOURCE_BPF;
	probe->sampler.probe = probe;

	err = sampler_set_timing(&probe->sampler, request->interval_ns, request->offset_ns);
	if (!err)
		err = probe_pin(probe, request->array);
	if (err) {
		probe_destroy(probe);
		return ERR_PTR(err);
	}
	return probe;
}

static int probe_add_to(struct probe *probe, struct sampler *sampler)
{
	u32 i, target;

	if (!sampler || sampler->label_size)
		return -ENOENT;
	if (sampler->probe)
		return -EBUSY;
	probe->targets = kcalloc(probe->fold.nr_metrics, sizeof(*probe->targets), GFP_KERNEL);
	if (!probe->targets)
		return -ENOMEM;
	for (i = 0; i < probe->fold.nr_metrics; i++) {
		for (target = 0; target < sampler->nr_metrics; target++) {
			if (!strcmp(sampler->metrics[target].name, probe->metrics[i].name))
				break;
		}
		if (target == sampler->nr_metrics)
			return -EINVAL;
		probe->targets[i] = target;
	}
	sampler->probe = probe;
	return 0;
}

int probe_add(struct probe *probe)
{
	struct sampler *namesake = sampler_find(probe->name);

	if (probe->extends)
		return probe_add_to(probe, namesake);
	if (namesake)
		return -EBUSY;
	if (nr_probes == KMETRIC_MAX_PROBES)
		return -EMFILE;
	nr_probes++;
	list_add_tail(&probe->sampler.link, &samplers);
	sampler_start(&probe->sampler);
	return 0;
}

static void probe_remove_from(struct sampler *sampler, bool stay)
{
	struct probe *probe = sampler->probe;

	sampler->probe = NULL;
	if (!probe->extends) {
		sampler_stop(sampler, stay);
		list_del(&sampler->link);
		nr_probes--;
	}
	probe_destroy(probe);
}

int probe_remove(const char *name)
{
	struct sampler *sampler = sampler_find(name);

	if (!sampler || !sampler->probe)
		return -ENOENT;
	probe_remove_from(sampler, false);
	return 0;
}

void probes_remove_all(void)
{
	struct sampler *sampler, *next;

	list_for_each_entry_safe(sampler, next, &samplers, link) {
		if (sampler->probe)
			probe_remove_from(sampler, true);
	}
}
