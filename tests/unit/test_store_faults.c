// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Every sample is stored exactly once, whatever happens to the writer. */
#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/xalloc.h"
#include "store/store.h"

#define NR_NODES   20
#define NR_SERIES  (2 * NR_NODES) /* each node has the sets s0 and s1 */
#define NR_ROWS	   3
#define FIRST_TICK 1700000000ULL

struct rig {
	char *folder;
	char *target;
	char *spec;
	bool is_sqlite;
	struct schema *schema;
	struct store *store;
	struct series series[NR_SERIES];
	u64 cursors[NR_SERIES];
	struct error error;
};

static int set_up(void **state)
{
	static const struct kmetric_metric_desc metrics[] = { METRIC_COUNTER("number", "") };
	struct rig *rig = xzalloc(sizeof(*rig));
	const char *kind = *state;

	rig->folder = xasprintf("%s/kmetric-store-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(rig->folder));
	rig->target = xasprintf("%s/data", rig->folder);
	rig->spec = xasprintf("%s:%s", kind, rig->target);
	rig->is_sqlite = !strcmp(kind, "sqlite");
	assert_ok(schema_new(metrics, 1, 8, &rig->schema));
	for (u32 i = 0; i < NR_SERIES; i++) {
		snprintf(rig->series[i].node, KMETRIC_NODE_SIZE, "n%u", i / 2);
		snprintf(rig->series[i].set, KMETRIC_SET_SIZE, "s%u", i % 2);
		rig->series[i].incarnation = ~(u64)i;
	}
	*state = rig;
	return 0;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	(void)st, (void)type, (void)ftw;
	return remove(path);
}

static void close_store(struct rig *rig)
{
	for (u32 i = 0; i < NR_SERIES; i++)
		if (rig->series[i].priv)
			rig->store->ops->forget(rig->store, &rig->series[i]);
	if (rig->store)
		rig->store->ops->close(rig->store);
	rig->store = NULL;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	close_store(rig);
	nftw(rig->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	schema_put(rig->schema);
	free(rig->spec);
	free(rig->target);
	free(rig->folder);
	free(rig);
	return 0;
}

static void take_cursor(const struct store_cursor *cursor, void *context)
{
	struct rig *rig = context;
	u64 i = ~cursor->incarnation;

	assert_in_range(i, 0, NR_SERIES - 1);
	assert_string_equal(cursor->node, rig->series[i].node);
	assert_string_equal(cursor->set, rig->series[i].set);
	assert_int_equal(cursor->tick_ns, (FIRST_TICK + cursor->generation) * NSEC_PER_SEC);
	rig->cursors[i] = cursor->generation;
}

static int open_store(struct rig *rig)
{
	/* What the page cache holds outlives a process, so these tests need not wait for a disk. */
	struct store_option no_sync = { "sync", "no", "test" };
	struct store_config config = { rig->spec, &no_sync, !rig->is_sqlite };

	memset(rig->cursors, 0, sizeof(rig->cursors));
	return store_open(&config, &rig->store, &rig->error) ?:
		       rig->store->ops->cursors(rig->store, take_cursor, rig, &rig->error);
}

/* Counts every row that a test can write, from 0. */
static u64 number_of(u32 series, u64 generation, u32 row)
{
	return ((generation - 1) * NR_SERIES + series) * NR_ROWS + row;
}

static void fill(const struct rig *rig, struct kmetric_sample *sample, u32 series)
{
	const struct row_shape *shape = &rig->schema->shape;
	u64 generation = rig->cursors[series] + 1;
	u64 ns = (FIRST_TICK + generation) * NSEC_PER_SEC;

	*sample = (struct kmetric_sample){ .generation = generation,
					   .tick_ns = ns,
					   .wall_ns = ns,
					   .mono_ns = ns,
					   .job_id = 1 + generation / 3,
					   .nr_rows = NR_ROWS };
	for (u32 row = 0; row < NR_ROWS; row++) {
		snprintf(sample_row(shape, sample, row), shape->label_size, "r%u", row);
		row_put(shape, sample_row(shape, sample, row), 0,
			number_of(series, generation, row));
	}
}

/* Offers each series its next sample, as the aggregator would. */
static int write_batch(struct rig *rig)
{
	const struct store_ops *ops = rig->store->ops;
	size_t size = sample_size(&rig->schema->shape, NR_ROWS);
	char *samples = xzalloc(NR_SERIES * size);
	int err = ops->begin(rig->store, &rig->error);

	for (u32 i = 0; i < NR_SERIES && !err; i++) {
		struct kmetric_sample *sample = (void *)(samples + i * size);

		fill(rig, sample, i);
		err = ops->put(rig->store, &rig->series[i], rig->schema, sample, &rig->error);
	}
	err = err ?: ops->commit(rig->store, &rig->error);
	if (err)
		ops->abort(rig->store);
	for (u32 i = 0; i < NR_SERIES && !err; i++)
		rig->cursors[i]++;
	free(samples);
	return err;
}

struct tally {
	u8 *seen;
	u64 size;
	u64 count;
};

static void count_row(struct tally *tally, u32 set, u32 node, u64 time, u32 row, u64 number)
{
	assert_int_equal(number, number_of(2 * node + set, time - FIRST_TICK, row));
	assert_in_range(number, 0, tally->size - 1);
	assert_int_equal(tally->seen[number]++, 0);
	tally->count++;
}

static void count_file(struct tally *tally, u32 set, const char *path)
{
	FILE *file = fopen(path, "r");
	char line[256];

	if (!file)
		return;
	for (bool is_header = true; fgets(line, sizeof(line), file); is_header = false) {
		u64 time, number;
		u32 node, row;
		char end = 0;

		if (is_header) {
			assert_contains(line, "#Time,");
			continue;
		}
		if (sscanf(line, "%llu.000000,0,n%u,0,%*u,0,r%u,%llu%c", &time, &node, &row,
			   &number, &end) != 5 ||
		    end != '\n')
			fail_msg("%s has the line \"%s\"", path, line);
		count_row(tally, set, node, time, row, number);
	}
	fclose(file);
}

static sqlite3 *connect_to(const struct rig *rig)
{
	sqlite3 *db;

	assert_ok(sqlite3_open(rig->target, &db));
	return db;
}

/* It goes by way of the jobs, so that their runs must be right too. */
static void count_view(const struct rig *rig, struct tally *tally, u32 set)
{
	char *sql = xasprintf("SELECT substr(node, 2), time, substr(instance, 2), number "
			      "FROM jobs JOIN s%u USING (job_id) "
			      "WHERE time BETWEEN first_seen AND last_seen",
			      set);
	sqlite3 *db = connect_to(rig);
	sqlite3_stmt *stmt;

	assert_ok(sqlite3_prepare_v2(db, sql, -1, &stmt, NULL));
	while (sqlite3_step(stmt) == SQLITE_ROW)
		count_row(tally, set, sqlite3_column_int(stmt, 0), sqlite3_column_int64(stmt, 1),
			  sqlite3_column_int(stmt, 2), sqlite3_column_int64(stmt, 3));
	assert_ok(sqlite3_finalize(stmt));
	sqlite3_close(db);
	free(sql);
}

/* Opens the store afresh. It must hold just what its cursors say. Returns their generation. */
static u64 verify(struct rig *rig)
{
	static const char *const names[] = { "%s/s%u.csv", "%s/s%u.csv.1", "%s/s%u/number.csv" };
	struct tally tally = { 0 };
	char path[PATH_MAX];

	close_store(rig);
	assert_ok(open_store(rig));
	close_store(rig);
	for (u32 i = 0; i < NR_SERIES; i++)
		assert_int_equal(rig->cursors[i], rig->cursors[0]);
	tally.size = rig->cursors[0] * NR_SERIES * NR_ROWS;
	tally.seen = xzalloc(tally.size + 1);
	for (u32 set = 0; set < 2; set++) {
		if (rig->is_sqlite)
			count_view(rig, &tally, set);
		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			snprintf(path, sizeof(path), names[i], rig->target, set);
			count_file(&tally, set, path);
		}
	}
	assert_int_equal(tally.count, tally.size);
	free(tally.seen);
	return rig->cursors[0];
}

static void limit_file_size(rlim_t size)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN(size, limit.rlim_max);
	setrlimit(RLIMIT_FSIZE, &limit);
}

static void die(int number)
{
	(void)number;
	raise(SIGKILL);
}

/* Returns once the writer has committed a batch. At @size_limit, it dies within a write. */
static pid_t fork_writer(struct rig *rig, rlim_t size_limit)
{
	int ready[2];
	char byte = 0;
	pid_t pid;

	assert_ok(pipe(ready));
	pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (open_store(rig) || write_batch(rig) || write(ready[1], &byte, 1) != 1)
			_exit(1);
		signal(SIGXFSZ, die);
		limit_file_size(size_limit);
		for (u32 i = 0; i < 200; i++)
			if (write_batch(rig))
				_exit(1);
		pause();
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], &byte, 1), 1);
	close(ready[0]);
	return pid;
}

static void await_death(pid_t pid)
{
	int status;

	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void a_kill_at_any_moment_loses_and_doubles_nothing(void **state)
{
	struct rig *rig = *state;
	u64 seed = 1;

	for (u32 i = 0; i < 30; i++) {
		pid_t pid = fork_writer(rig, RLIM_INFINITY);

		usleep(unit_random(&seed) % 4000);
		kill(pid, SIGKILL);
		await_death(pid);
	}
	assert_true(verify(rig) >= 30);
}

static void a_full_disk_fails_whole_batches_until_it_is_freed(void **state)
{
	struct rig *rig = *state;
	u64 seed = 2, nr_committed = 0;

	signal(SIGXFSZ, SIG_IGN);
	assert_ok(open_store(rig));
	for (u32 round = 0; round < 12; round++) {
		int err = 0;

		limit_file_size(round * 40000 + unit_random(&seed) % 40000);
		for (u32 i = 0; i < 1000 && !(err = write_batch(rig)); i++)
			nr_committed++;
		nr_committed += !write_batch(rig);
		if (round % 4 == 3)
			close_store(rig);
		limit_file_size(RLIM_INFINITY);
		assert_true(err < 0);
		assert_contains(rig->error.text, rig->target);
		if (!rig->store)
			assert_ok(open_store(rig));
		assert_ok(write_batch(rig));
		nr_committed++;
	}
	assert_int_equal(verify(rig), nr_committed);
}

static void a_second_writer_is_refused(void **state)
{
	struct rig *rig = *state;
	pid_t pid = fork_writer(rig, RLIM_INFINITY);
	struct store *second;

	assert_int_equal(open_store(rig), -EBUSY);
	assert_contains(rig->error.text, "another aggregator");
	kill(pid, SIGKILL);
	await_death(pid);
	assert_ok(open_store(rig));
	assert_int_equal(store_open(&(struct store_config){ .spec = rig->spec }, &second,
				    &rig->error),
			 -EBUSY);
	assert_ok(write_batch(rig));
	assert_true(verify(rig) >= 2);
}

static off_t size_of(const char *path)
{
	struct stat st;

	assert_ok(stat(path, &st));
	return st.st_size;
}

static void a_torn_tail_is_cut_even_after_a_rename(void **state)
{
	struct rig *rig = *state;
	char *path = xasprintf("%s/s0.csv", rig->target), *moved = xasprintf("%s.1", path);

	await_death(fork_writer(rig, 10007));
	assert_int_equal(size_of(path), 10007);
	assert_ok(rename(path, moved));
	assert_ok(open_store(rig));
	assert_true(size_of(moved) < 10007);
	assert_ok(write_batch(rig));
	assert_true(verify(rig) >= 2);
	free(moved);
	free(path);
}

static void a_file_put_in_place_of_a_torn_one_is_not_cut(void **state)
{
	struct rig *rig = *state;
	char *path = xasprintf("%s/s0.csv", rig->target);
	int fd;

	await_death(fork_writer(rig, 10007));
	fd = creat(path, 0600);
	assert_int_equal(dprintf(fd, "%10007s", "a user's"), 10007);
	close(fd);
	assert_ok(open_store(rig));
	assert_ok(write_batch(rig));
	assert_int_equal(size_of(path), 10007);
	free(path);
}

static void a_locked_database_fails_batches_until_it_is_unlocked(void **state)
{
	struct rig *rig = *state;
	sqlite3 *other;

	assert_ok(open_store(rig));
	assert_ok(write_batch(rig));
	other = connect_to(rig);
	assert_ok(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL));
	assert_int_equal(write_batch(rig), -EAGAIN);
	assert_contains(rig->error.text, "database is locked");
	sqlite3_close(other);
	assert_ok(write_batch(rig));
	assert_int_equal(verify(rig), 2);
}

#define ON(kind, test) { #test " (" kind ")", test, set_up, tear_down, kind }
#define ON_ALL(test)   ON("sqlite", test), ON("csv", test), ON("flat", test)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_ALL(a_kill_at_any_moment_loses_and_doubles_nothing),
		ON_ALL(a_full_disk_fails_whole_batches_until_it_is_freed),
		ON_ALL(a_second_writer_is_refused),
		ON("csv", a_torn_tail_is_cut_even_after_a_rename),
		ON("csv", a_file_put_in_place_of_a_torn_one_is_not_cut),
		ON("sqlite", a_locked_database_fails_batches_until_it_is_unlocked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
