// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/apps/app_set.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/log.h"
#include "lib/xalloc.h"

/* Most sets use few of the rows that they reserve, so their first ring has this fraction. */
#define FIRST_RING_SHARE 4

/* Seals come first: only memory has them, and any other question could block. */
static int check_file(int fd, size_t *size, struct error *error)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs fs;
	struct stat st;

	if (seals < 0 || (seals & APP_SEALS) != APP_SEALS || fstatfs(fd, &fs) ||
	    fs.f_type != TMPFS_MAGIC || fstat(fd, &st))
		return error_set(error, -EBADF, "the descriptor is not a sealed memfd");
	/* A file can hold pages beyond its end, which would be the collector's to keep and to free. */
	if (st.st_size > KMETRIC_APP_MAX_SIZE || st.st_blocks * 512 > KMETRIC_APP_MAX_SIZE)
		return error_set(error, -E2BIG, "the memory is above %u bytes",
				 KMETRIC_APP_MAX_SIZE);
	/* Reading a hole would make a page, at the collector's expense. */
	if (st.st_blocks * 512 < st.st_size)
		return error_set(error, -EINVAL, "the memory has holes");
	*size = st.st_size;
	return 0;
}

static int read_definition(struct app_set *set, int fd, struct error *error)
{
	struct kmetric_app_header *header = &set->header;
	ssize_t metrics_size;
	size_t size;
	int err = check_file(fd, &size, error);

	if (err)
		return err;
	if (pread(fd, header, sizeof(*header), 0) != sizeof(*header))
		return error_set(error, -EPROTO, "the memory has no header to read");
	err = app_check_header(header, error);
	if (err)
		return err;
	header->nr_rows = 0;
	metrics_size = header->nr_metrics * sizeof(*set->metrics);
	set->metrics = xzalloc(metrics_size);
	if (size != app_size(header) ||
	    pread(fd, set->metrics, metrics_size, sizeof(*header)) != metrics_size)
		return error_set(error, -EPROTO, "the memory has %zu bytes, and the set needs %zu",
				 size, app_size(header));
	return app_check_metrics(set->metrics, header->nr_metrics, error);
}

static const char *shared_row(const struct app_set *set, u32 row)
{
	return set->memory + app_rows_offset(&set->header) +
	       (size_t)row * app_shape(&set->header).size;
}

/* Learns of new rows. A label is read once, so a value can never move to another instance. */
static u32 app_set_count_rows(struct app_set *set)
{
	const struct kmetric_app_header *shared = (const void *)set->memory;
	struct kmetric_app_header *header = &set->header;
	/* Pairs with add_row(). */
	u32 claimed = __atomic_load_n(&shared->nr_rows, __ATOMIC_ACQUIRE);

	for (; header->nr_rows < MIN(claimed, header->max_rows); header->nr_rows++) {
		char *label = set->labels + (size_t)header->nr_rows * header->label_size;
		size_t length;

		memcpy(label, shared_row(set, header->nr_rows), header->label_size);
		length = strnlen(label, header->label_size);
		memset(label + length, 0, header->label_size - length);
	}
	return header->nr_rows;
}

/* The node's span, and room for a first and a last sample that are out of step. */
static u32 nr_slots(const struct app_set *set, const struct app_home *home)
{
	return MIN(howmany(home->common.nr_slots, set->header.every) + 2, KMETRIC_MAX_SLOTS);
}

static u64 ring_bytes(const struct app_set *set, const struct app_home *home, u32 nr_rows)
{
	struct row_shape shape = app_shape(&set->header);

	return heap_round(sample_size(&shape, nr_rows)) * nr_slots(set, home);
}

static u64 schema_bytes(const struct app_set *set)
{
	return heap_round(set->header.nr_metrics * sizeof(*set->metrics));
}

/* The most that it can come to. */
static struct usage app_set_price(const struct app_set *set, const struct app_home *home)
{
	const struct kmetric_app_header *header = &set->header;
	u32 few_rows = header->max_rows / FIRST_RING_SHARE;

	return (struct usage){ {
		[QUOTA_SETS] = 1,
		[QUOTA_VALUES] = howmany(header->nr_metrics * header->max_rows, header->every),
		[QUOTA_BYTES] = 2 * app_size(header) + schema_bytes(set) +
				ring_bytes(set, home, header->max_rows) +
				(few_rows ? ring_bytes(set, home, few_rows) : 0),
	} };
}

/* Makes the first ring, or the one that has every row. On failure nothing has changed. */
static int app_set_add_ring(struct app_set *set, struct app_home *home)
{
	const struct kmetric_app_header *header = &set->header;
	struct kmetric_ring_desc want = home->common;
	u32 few_rows = header->max_rows / FIRST_RING_SHARE;
	struct ring old = set->ring;
	int err;

	snprintf(want.name, sizeof(want.name), KMETRIC_APP_PREFIX "%s", header->name);
	want.source = KMETRIC_SOURCE_APP;
	want.uid = set->uid;
	want.incarnation = old.incarnation;
	want.meta_generation = old.meta_generation + 1;
	want.first_generation = old.generation + 1;
	want.interval_ns = home->interval_ns * header->every;
	want.nr_slots = nr_slots(set, home);
	want.nr_metrics = header->nr_metrics;
	want.label_size = header->label_size;
	want.max_rows = few_rows && header->nr_rows <= few_rows ? few_rows : header->max_rows;
	err = layout_add(home->layout, &want, set->metrics, &set->ring);
	if (err)
		return err;
	if (old.slots)
		layout_retire(home->layout, old.index, clock_mono());
	set->region_bytes += ring_bytes(set, home, want.max_rows);
	return 0;
}

static void app_set_release(struct app_set *set)
{
	if (set->memory)
		munmap((void *)set->memory, app_size(&set->header));
	free(set->metrics);
	free(set->labels);
	*set = (struct app_set){ 0 };
}

static int app_set_attach(struct app_set *set, struct app_home *home, int memfd,
			  struct error *error)
{
	void *memory = mmap(NULL, app_size(&set->header), PROT_READ, MAP_SHARED, memfd, 0);
	int err;

	if (memory == MAP_FAILED)
		return error_errno(error, "cannot map the memory");
	set->memory = memory;
	set->labels = xzalloc((size_t)set->header.max_rows * set->header.label_size + 1);
	if (getrandom(&set->ring.incarnation, sizeof(set->ring.incarnation), 0) < 0)
		return error_errno(error, "cannot number the set");
	app_set_count_rows(set);
	err = app_set_add_ring(set, home);
	return err ? error_set(error, err, "no room for the set: %s", strerror(-err)) : 0;
}

int app_set_open(struct app_set *set, struct app_home *home, int memfd, u32 uid, u64 job_id,
		 struct error *error)
{
	int err;

	*set = (struct app_set){ .uid = uid, .job_id = job_id };
	err = read_definition(set, memfd, error);
	if (err)
		goto err_release;
	/* Or its ring would outstay the span by far. */
	set->header.every = MIN(set->header.every, home->common.nr_slots);
	set->charged = app_set_price(set, home);
	err = quota_take(&home->quota, uid, &set->charged, clock_mono(), error);
	if (err)
		goto err_release;
	err = app_set_attach(set, home, memfd, error);
	if (!err)
		return 0;
	quota_give(&home->quota, uid, &set->charged);
err_release:
	app_set_release(set);
	return err;
}

/* Word by word, since memcpy() may read a value in pieces. */
static void copy_row(const struct app_set *set, u32 index, char *row)
{
	const struct row_shape *shape = &set->ring.shape;
	const u64 *from = row_missing_bits(shape, shared_row(set, index));
	u64 *to = row_missing_bits(shape, row), *end = (u64 *)(row + shape->size);

	memcpy(row, set->labels + (size_t)index * shape->label_size, shape->label_size);
	for (; to < end; to++, from++)
		*to = env_load(*from);
}

static void app_set_sample(struct app_set *set, struct app_home *home, u64 tick_ns)
{
	struct sample_moment moment = {
		.tick_ns = tick_ns,
		.wall_ns = clock_wall(),
		.mono_ns = clock_mono(),
		.job_id = set->job_id,
	};
	u32 nr_rows = app_set_count_rows(set);
	struct kmetric_sample *sample;

	if (nr_rows > set->ring.max_rows && app_set_add_ring(set, home)) {
		log_warn_limited("no room for all rows of set %s of user %u", set->header.name,
				 set->uid);
		nr_rows = set->ring.max_rows;
	}
	sample = ring_begin(&set->ring);
	for (u32 i = 0; i < nr_rows; i++)
		copy_row(set, i, sample_row(&set->ring.shape, sample, i));
	moment.duration_ns = clock_mono() - moment.mono_ns;
	ring_commit(&set->ring, sample, nr_rows, &moment);
}

void app_set_tick(struct app_set *set, struct app_home *home, u64 tick_ns)
{
	struct kmetric_ring_desc *desc = layout_desc(home->layout, set->ring.index);
	u64 interval_ns = home->interval_ns * set->header.every;

	if (desc->interval_ns != interval_ns) {
		desc->interval_ns = interval_ns;
		layout_publish(home->layout, set->ring.index);
	}
	if (set->period == tick_ns / interval_ns)
		return;
	set->period = tick_ns / interval_ns;
	app_set_sample(set, home, tick_ns);
}

void app_set_close(struct app_set *set, struct app_home *home)
{
	struct usage lasting = { { [QUOTA_SETS] = 1 } };

	app_set_sample(set, home, clock_wall());
	layout_retire(home->layout, set->ring.index, clock_mono());
	lasting.of[QUOTA_BYTES] = schema_bytes(set) + set->region_bytes;
	for (int r = 0; r < NR_RESOURCES; r++)
		set->charged.of[r] -= lasting.of[r];
	quota_give(&home->quota, set->uid, &set->charged);
	quota_give_later(&home->quota, set->uid, &lasting,
			 home->layout->entries[set->ring.index]->expires);
	app_set_release(set);
}
