// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a local read through libkmetric costs, beside reading and parsing /proc/meminfo. */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#include "../support/writer.h"
#include "lib/kmetric.h"

#define NR_METRICS 200
#define NR_ROWS	   64
#define NR_RUNS	   15

static struct kmetric_metric *plain, *in_row;
static struct kmetric_snapshot *snapshot;
static volatile u64 sink;
static int meminfo;

static inline int read_metric(struct kmetric_metric *metric)
{
	uint64_t value = 0;
	int result = kmetric_get_u64(metric, &value);

	sink = value;
	return result;
}

static int read_plain(void)
{
	return read_metric(plain);
}

static int read_in_row(void)
{
	return read_metric(in_row);
}

static int take_snapshot(void)
{
	return kmetric_snapshot_take(snapshot);
}

/* At its cheapest: the file stays open, and no name is compared. */
static int parse_meminfo(void)
{
	char text[8192];
	ssize_t size = pread(meminfo, text, sizeof(text) - 1, 0);

	if (size <= 0)
		return -1;
	text[size] = '\0';
	for (char *p = text; (p = strchr(p, ':'));)
		sink = strtoull(p + 1, &p, 10);
	return 0;
}

static int compare(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* The median run, in the thread's CPU time. */
static void report(const char *name, int (*operation)(void), u32 count)
{
	u64 runs[NR_RUNS], median;

	for (int run = 0; run < NR_RUNS; run++) {
		u64 start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		for (u32 i = 0; i < count; i++)
			if (operation())
				errx(1, "%s failed", name);
		runs[run] = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	qsort(runs, NR_RUNS, sizeof(*runs), compare);
	median = runs[NR_RUNS / 2];
	printf("%s\t%.1f\tns\n", name, (double)median / count);
}

static void write_sets(struct region_file *file)
{
	struct kmetric_ring_desc flat = writer_desc("node", "flat", NR_METRICS, 0);
	struct kmetric_ring_desc rows = writer_desc("node", "rows", 10, NR_ROWS);
	struct kmetric_metric_desc metrics[NR_METRICS];
	struct kmetric_sample *sample;
	struct ring ring;

	writer_name_metrics(metrics, NR_METRICS);
	flat.nr_slots = rows.nr_slots = LAYOUT_HISTORY;
	if (layout_add(&file->layout, &flat, metrics, &ring))
		errx(1, "cannot add a set");
	writer_publish(&ring, 1);
	if (layout_add(&file->layout, &rows, metrics, &ring))
		errx(1, "cannot add a set");
	sample = ring_begin(&ring);
	for (u32 row = 0; row < NR_ROWS; row++)
		writer_fill(&ring, sample, row, row == NR_ROWS - 1 ? "last" : "other", row);
	writer_commit(&ring, sample, NR_ROWS, clock_wall());
}

int main(void)
{
	struct kmetric_set *flat, *rows;
	struct region_file file;
	struct error error;
	struct kmetric *km;
	char path[64];

	sprintf(path, "/dev/shm/kmetric-bench-%d", getpid());
	if (region_file_create(&file, path, 0600, 4 << 20, 4, &error))
		errx(1, "%s", error.text);
	write_sets(&file);
	if (kmetric_open(path, &km) || kmetric_get_set(km, "flat", &flat) ||
	    kmetric_get_set(km, "rows", &rows) || kmetric_get_metric(flat, "m100", &plain) ||
	    kmetric_get_instance_metric(rows, "last", "m005", &in_row) ||
	    kmetric_snapshot_new(flat, &snapshot))
		errx(1, "%s", kmetric_last_error());
	meminfo = open("/proc/meminfo", O_RDONLY);
	report("read_one_value", read_plain, 1000000);
	report("read_one_value_of_an_instance", read_in_row, 1000000);
	report("snapshot_of_200_values", take_snapshot, 200000);
	report("read_and_parse_proc_meminfo", parse_meminfo, 2000);
	kmetric_snapshot_free(snapshot);
	kmetric_close(km);
	region_file_destroy(&file);
	return 0;
}
