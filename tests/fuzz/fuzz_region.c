// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A region, with its checksums repaired: read by region.c from the heap, where the sanitizer sees
 * every bound, and by libkmetric from a file that is then overwritten under its handles.
 */
#include <fcntl.h>
#include <unistd.h>

#include "fuzz.h"
#include "lib/kmetric.h"
#include "specimen.h"

#define MAX_SETS    4
#define MAX_COLUMNS 8
#define MAX_ROWS    4

void fuzz_seeds(void)
{
	struct specimen specimen;

	specimen_init(&specimen);
	fuzz_seed(specimen.layout.base, specimen.layout.used);
	specimen_grow(&specimen, 3);
	specimen_publish(&specimen, 1);
	fuzz_seed(specimen.layout.base, specimen.layout.used);
	specimen_destroy(&specimen);
}

static void repair(char *base, size_t size)
{
	struct kmetric_region_header *header = (void *)base;
	struct region region;

	header->size = MIN(header->size, size);
	header->checksum = header_checksum(header);
	if (region_init(&region, base, size))
		return;
	for (u32 i = 0; i < region_nr_rings(&region); i++) {
		struct kmetric_ring_desc *slot = (void *)(base + region.descs_offset), desc;

		repair_desc(&slot[i], NULL);
		/* A copy, since the ranges that it names may overlap the original. */
		desc = slot[i];
		if (!desc_is_intact(&desc, region.size))
			continue;
		repair_desc(&slot[i], (void *)(base + desc.schema_offset));
		for (u32 n = 0; n < desc.nr_slots; n++)
			repair_sample((void *)(base + desc.slots_offset + n * desc.slot_size),
				      desc.slot_size, &desc);
	}
}

static void read_directly(const char *base, size_t size)
{
	struct region region;

	if (region_init(&region, base, size))
		return;
	for (u32 i = 0; i < region_nr_rings(&region); i++) {
		struct kmetric_sample *copy;
		struct ring_view view;
		struct schema *schema;

		if (region_view(&region, i, &view))
			continue;
		if (!region_schema(&region, &view, &schema))
			schema_put(schema);
		copy = xzalloc(view.desc.slot_size);
		ring_view_copy(&view, desc_oldest(&view.desc, ring_view_head(&view)), copy);
		if (!ring_view_copy_latest(&view, copy)) {
			require(copy->size <= view.desc.slot_size);
			sample_is_intact(copy, view.desc.slot_size, &view.desc);
		}
		free(copy);
	}
}

static void read_metric(struct kmetric_set *set, const char *instance, const char *name)
{
	char text[KMETRIC_STRING_SIZE];
	struct kmetric_metric *metric;

	if (instance[0] ? kmetric_get_instance_metric(set, instance, name, &metric) :
			  kmetric_get_metric(set, name, &metric))
		return;
	kmetric_get_u64(metric, &(uint64_t){ 0 });
	kmetric_get_s64(metric, &(int64_t){ 0 });
	kmetric_get_double(metric, &(double){ 0 });
	if (kmetric_get_text(metric, text, sizeof(text)) >= 0)
		require(memchr(text, 0, sizeof(text)));
}

static void read_column(struct kmetric_set *set, struct kmetric_snapshot *now,
			struct kmetric_snapshot *before, int column)
{
	const struct kmetric_column_info *about = kmetric_snapshot_describe_column(now, column);
	char instance[KMETRIC_STRING_SIZE], text[KMETRIC_STRING_SIZE];
	double value;

	if (!about)
		return;
	require(strlen(about->unit) < KMETRIC_UNIT_SIZE);
	require(kmetric_snapshot_column(now, about->name) >= 0);
	for (int row = 0;
	     row < MAX_ROWS && !kmetric_snapshot_instance(now, row, instance, sizeof(instance));
	     row++) {
		kmetric_snapshot_row(now, instance);
		kmetric_snapshot_u64(now, row, column, &(uint64_t){ 0 });
		kmetric_snapshot_s64(now, row, column, &(int64_t){ 0 });
		kmetric_snapshot_double(now, row, column, &value);
		kmetric_snapshot_text(now, row, column, text, sizeof(text));
		kmetric_snapshot_change(now, before, row, column, &value);
		kmetric_snapshot_rate(now, before, row, column, &value);
		read_metric(set, instance, about->name);
	}
}

static void read_set(struct kmetric_set *set)
{
	struct kmetric_snapshot *now, *before;

	kmetric_get_age(set, &(uint64_t){ 0 });
	require(!kmetric_snapshot_new(set, &now) && !kmetric_snapshot_new(set, &before));
	for (u32 back = 3; back; back--)
		kmetric_snapshot_take_earlier(before, back);
	/* The second take goes without the lock. */
	kmetric_snapshot_take(now);
	kmetric_snapshot_take(now);
	kmetric_snapshot_describe(now);
	for (int column = 0; column < MAX_COLUMNS; column++)
		read_column(set, now, before, column);
	kmetric_snapshot_free(before);
	kmetric_snapshot_free(now);
}

static void read_sets(struct kmetric *km)
{
	struct kmetric_set_name *names = NULL;
	int count = kmetric_list_sets(km, &names);
	struct kmetric_set *set;

	for (int i = 0; i < MIN(count, MAX_SETS); i++) {
		if (!kmetric_get_node_set(km, names[i].node, names[i].name, &set))
			read_set(set);
		kmetric_get_set(km, names[i].name, &set);
	}
	free(names);
}

void fuzz_one(struct input input)
{
	struct flock owner = { .l_type = F_WRLCK };
	struct kmetric *km;
	const char *path;
	char *repaired;
	int fd;

	if (input.size < sizeof(struct kmetric_region_header))
		return;
	repaired = memcpy(xzalloc(input.size), input.data, input.size);
	read_directly(repaired, input.size);
	repair(repaired, input.size);
	read_directly(repaired, input.size);

	path = fuzz_write("region", repaired, input.size);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	require(fd >= 0 && !fcntl(fd, F_OFD_SETLK, &owner));
	if (!kmetric_open(path, &km)) {
		read_sets(km);
		require(write(fd, input.data, input.size) == (ssize_t)input.size);
		read_sets(km);
		kmetric_close(km);
	}
	close(fd);
	free(repaired);
}

int __wrap_sched_yield(void);

/* Readers yield to a writer that may be in mid-change. Here there is none to wait for. */
int __wrap_sched_yield(void)
{
	return 0;
}
