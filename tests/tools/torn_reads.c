// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * torn_reads COUNT: takes that many snapshots of the module's "meminfo" through libkmetric, and
 * holds each against a copy of the same sample whose checksum has been verified.
 * Prints how many generations it saw, and how many snapshots it could compare.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <metrics/meminfo.h>
#include <uapi/kmetric_ioctl.h>

#include "lib/kmetric.h"
#include "lib/region.h"
#include "lib/xalloc.h"

static void view_meminfo(struct ring_view *view)
{
	int fd = open(KMETRIC_DEVICE, O_RDONLY | O_CLOEXEC);
	struct kmetric_info info = { 0 };
	struct region region;
	void *base;

	if (fd < 0 || ioctl(fd, KMETRIC_IOC_INFO, &info))
		err(1, KMETRIC_DEVICE);
	base = mmap(NULL, info.region_size, PROT_READ, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED || region_init(&region, base, info.region_size))
		errx(1, "cannot map the region");
	for (u32 i = 0; i < region_nr_rings(&region); i++)
		if (!region_view(&region, i, view) && !strcmp(view->desc.name, "meminfo"))
			return;
	errx(1, "no meminfo");
}

static bool is_same(struct kmetric_snapshot *snapshot, const struct ring_view *view,
		    const struct kmetric_sample *sample)
{
	static const int columns[] = { MEMINFO_MEM_FREE, MEMINFO_ANON_PAGES, MEMINFO_COMMITTED_AS };
	const struct kmetric_snapshot_info *info = kmetric_snapshot_describe(snapshot);
	const u64 *numbers = row_numbers(&view->shape, sample_row(&view->shape, sample, 0));
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (kmetric_snapshot_u64(snapshot, 0, columns[i], &value) ||
		    value != numbers[columns[i]])
			return false;
	return info->tick_ns == sample->tick_ns && info->wall_ns == sample->wall_ns &&
	       info->mono_ns == sample->mono_ns;
}

int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0, nr_generations = 0, nr_compared = 0;
	struct kmetric_snapshot *snapshot;
	struct kmetric_sample *sample;
	struct kmetric_set *set;
	struct ring_view view;
	struct kmetric *km;
	u64 last = 0;

	if (kmetric_open(KMETRIC_DEVICE, &km) || kmetric_get_set(km, "meminfo", &set) ||
	    kmetric_snapshot_new(set, &snapshot))
		errx(1, "%s", kmetric_last_error());
	view_meminfo(&view);
	sample = xzalloc(view.desc.slot_size);
	for (long i = 0; i < count; i++) {
		int result = kmetric_snapshot_take(snapshot);
		u64 generation;

		if (result < 0)
			errx(1, "snapshot %ld: %s", i, strerror(-result));
		generation = kmetric_snapshot_describe(snapshot)->generation;
		if (generation < last)
			errx(1, "generation %llu follows %llu", generation, last);
		nr_generations += generation != last;
		last = generation;
		result = ring_view_copy(&view, generation, sample);
		if (result == -ENOENT)
			continue;
		if (result || !sample_is_intact(sample, view.desc.slot_size, &view.desc) ||
		    !is_same(snapshot, &view, sample))
			errx(1, "generation %llu is torn", generation);
		nr_compared++;
	}
	printf("%ld %ld\n", nr_generations, nr_compared);
	free(sample);
	kmetric_snapshot_free(snapshot);
	kmetric_close(km);
	return 0;
}
