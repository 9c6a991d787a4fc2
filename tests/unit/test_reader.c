// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libkmetric, against regions that the test writes. */
#include "unit.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/writer.h"
#include "lib/kmetric.h"

#define NR_METRICS  40
#define REGION_SIZE (1 << 18)

static char dir[] = "/tmp/kmetric-test.XXXXXX", path[64];
static struct kmetric_metric_desc numbered[NR_METRICS];
static struct region_file file;
static struct ring ring;
static struct kmetric *km;
static struct kmetric_set *set;
static struct kmetric_metric *metric;
static struct kmetric_snapshot *now, *before;

static void create(u64 size)
{
	struct error error;

	assert_ok(region_file_create(&file, path, 0600, size, 64, &error));
}

static void shape(const struct kmetric_metric_desc *metrics, u32 nr_metrics, u32 max_rows)
{
	struct kmetric_ring_desc desc = writer_desc("n1", "s", nr_metrics, max_rows);

	assert_ok(layout_open_set(&file.layout, &desc, metrics, 0, &ring));
}

static void attach(const char *instance, const char *name)
{
	assert_ok(kmetric_open(path, &km));
	assert_ok(kmetric_get_set(km, "s", &set));
	assert_ok(kmetric_get_instance_metric(set, instance, name, &metric));
	assert_ok(kmetric_snapshot_new(set, &now));
	assert_ok(kmetric_snapshot_new(set, &before));
}

/* The usual start: m001 is 101. */
static void start(void)
{
	shape(numbered, NR_METRICS, 0);
	writer_publish(&ring, 100);
	attach(NULL, "m001");
}

static int set_up(void **state)
{
	(void)state;
	create(REGION_SIZE);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	kmetric_snapshot_free(now);
	kmetric_snapshot_free(before);
	kmetric_close(km);
	now = before = NULL;
	km = NULL;
	region_file_destroy(&file);
	return 0;
}

/* Twice, for the slow path and the fast one. */
#define assert_reads(result, expected)                                      \
	for (int pass = 0; pass < 2; pass++) {                              \
		uint64_t got_ = 0;                                          \
		assert_int_equal(kmetric_get_u64(metric, &got_), (result)); \
		assert_int_equal(got_, (expected));                         \
	}

static u64 cell(const struct kmetric_snapshot *snapshot, int row, const char *name)
{
	uint64_t value = 0;

	assert_ok(kmetric_snapshot_u64(snapshot, row, kmetric_snapshot_column(snapshot, name),
				       &value));
	return value;
}

TEST(a_value_follows_the_writer_and_wrong_names_are_explained)
{
	struct kmetric_metric *again;
	struct kmetric_set *other;
	struct kmetric *none;

	start();
	assert_reads(0, 101);
	writer_publish(&ring, 200);
	assert_reads(0, 201);
	assert_ok(kmetric_get_metric(set, "m001", &again));
	assert_ptr_equal(again, metric);
	assert_int_equal(kmetric_get_metric(set, "m999", &again), -ENOENT);
	assert_contains(kmetric_last_error(), "no metric 'm999'");
	assert_int_equal(kmetric_get_set(km, "t", &other), -ENOENT);
	assert_int_equal(kmetric_open("/dev/null", &none), -ENOEXEC);
	assert_contains(kmetric_last_error(), "not a kmetric region");
}

TEST(getters_keep_to_types)
{
	static const struct kmetric_metric_desc typed[] = {
		METRIC_GAUGE("u", "B"),
		METRIC("s", "", KMETRIC_S64, KMETRIC_GAUGE),
		METRIC("f", "", KMETRIC_F64, KMETRIC_GAUGE),
		METRIC("t", "", KMETRIC_TEXT, KMETRIC_GAUGE),
	};
	char text[KMETRIC_STRING_SIZE], *row;
	struct kmetric_sample *sample;
	double real = 2.5;
	int64_t whole;

	shape(typed, ARRAY_SIZE(typed), 0);
	sample = ring_begin(&ring);
	row = writer_fill(&ring, sample, 0, "", -3);
	memcpy(&row_numbers(&ring.shape, row)[2], &real, sizeof(real));
	memset(row_text(&ring.shape, row, 3), 'x', KMETRIC_TEXT_SIZE);
	writer_commit(&ring, sample, 1, clock_wall());
	attach(NULL, "u");
	assert_reads(0, -3);
	assert_int_equal(kmetric_get_s64(metric, &whole), -ERANGE);
	assert_ok(kmetric_get_metric(set, "s", &metric));
	assert_reads(-ERANGE, 0);
	assert_ok(kmetric_get_double(metric, &real));
	assert_true(real == -2);
	assert_ok(kmetric_get_metric(set, "f", &metric));
	assert_reads(-EDOM, 0);
	assert_ok(kmetric_get_double(metric, &real));
	assert_true(real == 2.5);
	assert_ok(kmetric_get_metric(set, "t", &metric));
	assert_reads(-EDOM, 0);
	assert_int_equal(kmetric_get_text(metric, text, KMETRIC_TEXT_SIZE), -ERANGE);
	assert_ok(kmetric_get_text(metric, text, sizeof(text)));
	assert_int_equal(strlen(text), KMETRIC_TEXT_SIZE);
	assert_null(kmetric_snapshot_describe(now));
	assert_ok(kmetric_snapshot_take(now));
	assert_string_equal(kmetric_snapshot_describe_column(now, 0)->unit, "B");
	assert_int_equal(kmetric_snapshot_s64(now, 0, 4, &whole), -ENOENT);
	assert_int_equal(kmetric_snapshot_s64(now, -ENOENT, 0, &whole), -ENOENT);
}

TEST(missing_stale_and_zero_differ)
{
	struct kmetric_sample *sample;
	uint64_t age;

	shape(numbered, NR_METRICS, 0);
	attach(NULL, "m000");
	assert_reads(-ENODATA, 0);
	writer_publish(&ring, 0);
	assert_reads(0, 0);
	sample = ring_begin(&ring);
	row_mark_missing(&ring.shape, writer_fill(&ring, sample, 0, "", 5), 0);
	writer_commit(&ring, sample, 1, clock_wall());
	assert_reads(-ENODATA, 0);
	writer_publish(&ring, 7);
	layout_set_stale(&file.layout, ring.index, true);
	assert_reads(KMETRIC_STALE, 7);
	layout_set_stale(&file.layout, ring.index, false);
	assert_reads(0, 7);
	assert_ok(kmetric_snapshot_take(now));

	/* A frozen writer shows only in the age. */
	sample = ring_begin(&ring);
	writer_fill(&ring, sample, 0, "", 8);
	writer_commit(&ring, sample, 1, clock_wall() - 4 * WRITER_INTERVAL_NS);
	assert_reads(KMETRIC_STALE, 8);
	assert_int_equal(kmetric_snapshot_take(now), KMETRIC_STALE);
	assert_int_equal(kmetric_get_age(set, &age), KMETRIC_STALE);
	assert_true(age >= 4 * WRITER_INTERVAL_NS);
	region_file_mark_mirror(&file);
	assert_reads(0, 8);
}

static void publish_rows(const char *first, u64 first_base, const char *second, u64 second_base)
{
	struct kmetric_sample *sample = ring_begin(&ring);

	writer_fill(&ring, sample, 0, first, first_base);
	writer_fill(&ring, sample, 1, second ? second : "eth0", second_base);
	writer_commit(&ring, sample, second ? 2 : 1, clock_wall());
}

TEST(a_metric_stays_with_its_instance)
{
	struct kmetric_metric *total;
	char label[KMETRIC_STRING_SIZE];
	double rate;

	shape(numbered, NR_METRICS, 2);
	publish_rows("eth0", 10, "eth01", 20);
	attach("eth0", "m000");
	assert_int_equal(kmetric_get_metric(set, "m000", &total), -ENOENT);
	assert_reads(0, 10);
	assert_ok(kmetric_snapshot_take(before));
	publish_rows("eth01", 21, "eth0", 16);
	assert_reads(0, 16);
	assert_ok(kmetric_snapshot_take(now));
	assert_int_equal(kmetric_snapshot_row(now, "eth0"), 1);
	assert_ok(kmetric_snapshot_rate(now, before, 1, 0, &rate));
	assert_true(rate == 3);
	/* The slot still holds an old row beyond its last. */
	publish_rows("sixteen-letters!", 22, NULL, 99);
	assert_reads(-ENODATA, 0);
	assert_ok(kmetric_snapshot_take(now));
	assert_ok(kmetric_snapshot_instance(now, 0, label, sizeof(label)));
	assert_string_equal(label, "sixteen-letters!");
	assert_int_equal(kmetric_snapshot_rate(now, before, 0, 0, &rate), -ENODATA);
	publish_rows("s", 30, "eth0", 17);
	assert_reads(0, 17);
	assert_ok(kmetric_get_metric(set, "m000", &metric));
	assert_reads(0, 30);
}

TEST(handles_and_history_cross_a_new_shape)
{
	start();
	assert_reads(0, 101);
	shape(numbered + 1, 2, 0);
	assert_reads(0, 101);
	writer_publish(&ring, 500);
	assert_reads(0, 500);
	assert_ok(kmetric_snapshot_take_earlier(before, 1));
	assert_int_equal(cell(before, 0, "m001"), 101);
	assert_int_equal(kmetric_snapshot_take_earlier(now, 2), -ENODATA);
	assert_null(kmetric_snapshot_describe(now));
	shape(numbered + 2, 2, 0);
	writer_publish(&ring, 600);
	assert_reads(-ENODATA, 0);
	layout_retire(&file.layout, ring.index, 0);
	layout_expire(&file.layout, LAYOUT_NEVER - 1);
	assert_reads(-ENOENT, 0);
	assert_int_equal(cell(before, 0, "m001"), 101);
}

TEST(handles_follow_a_restarted_writer)
{
	double change;

	start();
	assert_ok(kmetric_snapshot_take(before));
	for (u64 round = 1; round <= 3; round++) {
		assert_reads(0, round * 100 + 1);
		region_file_destroy(&file);
		assert_reads(KMETRIC_STALE, round * 100 + 1);
		create(REGION_SIZE << round % 2);
		shape(numbered, NR_METRICS, 0);
		writer_publish(&ring, round * 100 + 100);
		assert_ok(kmetric_refresh(km));
	}
	assert_ok(kmetric_snapshot_take(now));
	assert_int_equal(cell(now, 0, "m000"), 400);
	assert_int_equal(kmetric_snapshot_change(now, before, 0, 0, &change), -ERANGE);

	/* A killed owner leaves its file as it was, less the lock. */
	assert_ok(fcntl(file.fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK }));
	assert_ok(kmetric_refresh(km));
	assert_reads(KMETRIC_STALE, 401);
}

static int change_to(u64 from, u64 to, int column, double *change)
{
	writer_publish(&ring, from);
	assert_ok(kmetric_snapshot_take(before));
	writer_publish(&ring, to);
	assert_ok(kmetric_snapshot_take(now));
	return kmetric_snapshot_change(now, before, 0, column, change);
}

TEST(counters_wrap_dip_and_restart)
{
	struct kmetric_metric_desc metrics[] = { METRIC_COUNTER("c", ""), METRIC_COUNTER("w", ""),
						 METRIC_GAUGE("g", "") };
	double change;

	metrics[1].wrap_bits = 32;
	shape(metrics, ARRAY_SIZE(metrics), 0);
	attach(NULL, "c");
	assert_ok(change_to(1ULL << 63, (1ULL << 63) + 1, 0, &change));
	assert_true(change == 1);
	assert_ok(change_to(1000, 999, 0, &change));
	assert_true(change == 0);
	assert_int_equal(change_to(1000, 900, 0, &change), -ERANGE);
	assert_ok(change_to((1ULL << 32) - 5, 5, 1, &change));
	assert_true(change == 10);
	assert_ok(change_to(UINT64_MAX - 4, 5, 0, &change));
	assert_true(change == 10);
	assert_ok(change_to(1000, 3, 2, &change));
	assert_true(change == -997);
}

TEST(a_mirror_is_read_by_node)
{
	struct kmetric_set_name *names;
	char node[16];

	region_file_mark_mirror(&file);
	for (int i = 20; i > 0; i--) {
		struct kmetric_ring_desc desc;

		sprintf(node, "far%d", i);
		desc = writer_desc(node, "s", NR_METRICS, 0);
		assert_ok(layout_add(&file.layout, &desc, numbered, &ring));
		writer_publish(&ring, i);
	}
	assert_ok(kmetric_open(path, &km));
	assert_int_equal(kmetric_get_set(km, "s", &set), -ENOENT);
	assert_int_equal(kmetric_list_sets(km, &names), 20);
	for (int i = 0; i < 20; i++) {
		assert_ok(kmetric_get_node_set(km, names[i].node, names[i].name, &set));
		assert_ok(kmetric_get_metric(set, "m000", &metric));
		assert_reads(0, i + 1);
	}
	free(names);
	region_file_destroy(&file);
	assert_int_equal(kmetric_get_set(km, "s", &set), -ENOENT);
}

static bool stop;

/* Flat out, and now and then in a new shape or a new region. */
static void *write_fast(void *unused)
{
	for (u64 round = 1; !__atomic_load_n(&stop, __ATOMIC_RELAXED); round++) {
		if (round % 65536 == 0) {
			region_file_destroy(&file);
			create(REGION_SIZE);
		}
		if (round % 4096 == 0) {
			shape(numbered, NR_METRICS - round / 4096 % 2, 0);
			layout_expire(&file.layout, LAYOUT_NEVER - 1);
		}
		writer_publish(&ring, round * 100);
	}
	return unused;
}

struct tally {
	u64 torn, changes;
};

/* A million reads that succeed, and as many more as it takes to see the writer move. */
static void *read_fast(void *arg)
{
	struct kmetric_snapshot *snapshot;
	uint64_t first, last, one, previous = 0;
	struct tally *tally = arg;

	if (kmetric_snapshot_new(set, &snapshot))
		abort();
	for (u32 reads = 0; reads < 1000000 || tally->changes < 50;) {
		if (kmetric_snapshot_take(snapshot) || kmetric_get_u64(metric, &one)) {
			kmetric_refresh(km);
			continue;
		}
		tally->torn += kmetric_snapshot_u64(snapshot, 0, 0, &first) ||
			       kmetric_snapshot_u64(snapshot, 0, NR_METRICS - 2, &last) ||
			       last != first + NR_METRICS - 2 || first < previous || one % 100 != 1;
		tally->changes += first != previous;
		previous = first;
		reads++;
	}
	kmetric_snapshot_free(snapshot);
	return NULL;
}

TEST(a_million_reads_against_a_fast_writer_are_never_torn)
{
	struct tally tallies[2] = { 0 };
	pthread_t writer, reader;

	start();
	writer_publish(&ring, 0);
	pthread_create(&writer, NULL, write_fast, NULL);
	pthread_create(&reader, NULL, read_fast, &tallies[0]);
	read_fast(&tallies[1]);
	pthread_join(reader, NULL);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(writer, NULL);
	assert_int_equal(tallies[0].torn + tallies[1].torn, 0);
}

static void *publish_late(void *unused)
{
	usleep(5000);
	writer_publish(&ring, 300);
	return unused;
}

TEST(waiting_ends_with_the_next_sample)
{
	pthread_t writer;

	start();
	assert_int_equal(kmetric_wait(set, 1), -ETIMEDOUT);
	assert_ok(kmetric_snapshot_take_next(now, 0));
	pthread_create(&writer, NULL, publish_late, NULL);
	assert_ok(kmetric_snapshot_take_next(now, -1));
	pthread_join(writer, NULL);
	assert_int_equal(cell(now, 0, "m000"), 300);
	assert_int_equal(kmetric_snapshot_describe(now)->generation, 2);
}

static void read_everything(void)
{
	const struct kmetric_snapshot_info *info;
	struct kmetric_set_name *names;
	char text[KMETRIC_STRING_SIZE];
	double value;

	kmetric_get_double(metric, &value);
	kmetric_list_sets(km, &names);
	free(names);
	kmetric_snapshot_take_earlier(before, 1);
	kmetric_snapshot_take(now);
	info = kmetric_snapshot_describe(now);
	for (int row = 0; info && row < info->nr_rows; row++) {
		assert_ok(kmetric_snapshot_instance(now, row, text, sizeof(text)));
		for (int column = 0; column < info->nr_columns; column++)
			kmetric_snapshot_rate(now, before, row, column, &value);
	}
}

TEST(scribbling_crashes_no_reader_and_repair_is_noticed)
{
	u64 seed = 4, used, nr_refused = 0;
	char *good;

	shape(numbered, 3, 2);
	for (int i = 0; i < 3; i++)
		publish_rows("a", 1, "b", 2);
	attach("b", "m000");
	used = file.layout.used;
	good = memcpy(malloc(used), file.layout.base, used);
	for (int round = 0; round < 3000; round++) {
		/* The header and the mark, the descriptor, the schema and the slots. */
		u64 starts[] = { 0, file.layout.descs_offset, used - 1024 },
		    spans[] = { 144, 256, 1024 };

		for (int i = 0; i <= round % 7; i++) {
			u32 part = unit_random(&seed) % 3;

			file.layout.base[starts[part] + unit_random(&seed) % spans[part]] =
				unit_random(&seed);
		}
		read_everything();
		kmetric_refresh(km);
		nr_refused += kmetric_snapshot_take_earlier(now, 0) < 0;
		memcpy(file.layout.base, good, used);
		layout_publish(&file.layout, ring.index);
		assert_ok(kmetric_refresh(km));
		assert_reads(0, 2);
	}
	assert_in_range(nr_refused, 100, 2900);
	free(good);
}

/* In a child, since cmocka puts its own SIGBUS handler over the library's for each test. */
static int truncate_under_reader(void)
{
	uint64_t value;
	char *other;

	signal(SIGBUS, SIG_DFL);
	set_up(NULL);
	start();
	assert_reads(0, 101);
	assert_ok(ftruncate(file.fd, 0));
	assert_true(kmetric_get_u64(metric, &value) < 0);
	read_everything();
	assert_int_equal(kmetric_refresh(km), -ENOEXEC);
	unlink(path);
	create(REGION_SIZE);
	shape(numbered, NR_METRICS, 0);
	writer_publish(&ring, 200);
	assert_ok(kmetric_refresh(km));
	assert_reads(0, 201);
	unlink(path);
	/* Any other bus error is as fatal as ever. */
	other = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
	return write(STDOUT_FILENO, "ok", 2) + *(volatile char *)other;
}

static char survived[3];
static int child_status;

static void run_child(void)
{
	int fds[2];

	if (pipe(fds))
		return;
	if (!fork()) {
		dup2(fds[1], STDOUT_FILENO);
		_exit(truncate_under_reader());
	}
	close(fds[1]);
	if (read(fds[0], survived, 2) < 0 || wait(&child_status) < 0)
		abort();
	close(fds[0]);
}

TEST(truncation_crashes_no_reader)
{
	struct kmetric *late;

	assert_string_equal(survived, "ok");
	assert_true(WIFSIGNALED(child_status) && WTERMSIG(child_status) == SIGBUS);
	assert_ok(ftruncate(file.fd, 4096));
	assert_int_equal(kmetric_open(path, &late), -EBADMSG);
}

#define reader_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		reader_test(a_value_follows_the_writer_and_wrong_names_are_explained),
		reader_test(getters_keep_to_types),
		reader_test(missing_stale_and_zero_differ),
		reader_test(a_metric_stays_with_its_instance),
		reader_test(handles_and_history_cross_a_new_shape),
		reader_test(handles_follow_a_restarted_writer),
		reader_test(counters_wrap_dip_and_restart),
		reader_test(a_mirror_is_read_by_node),
		reader_test(a_million_reads_against_a_fast_writer_are_never_torn),
		reader_test(waiting_ends_with_the_next_sample),
		reader_test(scribbling_crashes_no_reader_and_repair_is_noticed),
		reader_test(truncation_crashes_no_reader),
	};
	int failed;

	if (!mkdtemp(dir))
		return 1;
	sprintf(path, "%s/region", dir);
	writer_name_metrics(numbered, NR_METRICS);
	run_child();
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rmdir(dir);
	return failed;
}
