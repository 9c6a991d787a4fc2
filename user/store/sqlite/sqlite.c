// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The SQLite store: which file it writes, and when it does its chores. */
#include "store/sqlite/sqlite.h"

#include <unistd.h>

#include "lib/log.h"
#include "lib/options.h"
#include "lib/xalloc.h"
#include "store/sqlite/daily.h"
#include "store/sqlite/retention.h"
#include "store/sqlite/summary.h"
#include "store/sqlite/ingest.h"

/* Settling costs about as much for each run as a sample does, so it waits for this many... */
#define SETTLE_SAMPLES_PER_RUN 64
/* ...or, since people look at what it writes, for this long a run. */
#define SETTLE_NS_PER_RUN (50 * NSEC_PER_MSEC)
#define SETTLE_MAX_NS	  (300 * NSEC_PER_SEC)
#define SWEEP_NS	  (3600 * NSEC_PER_SEC)
/* A batch deletes twice as many rows as it adds, and this many more. */
#define DELETE_ROWS 20000

struct sqlite {
	struct store store;
	char *target;
	u64 retention_ns;
	bool is_daily;

	struct ingest ingest; /* has no db between two files */
	bool is_recovered;
	struct store_cursor *carried; /* from the last file to the next */
	u32 nr_carried;
	u32 carried_capacity;

	u64 newest_tick_ns; /* of this batch */
	u64 nr_unsettled;
	u64 nr_runs; /* at the last settling */
	u64 settled_ns;
	u64 swept_ns;
};

static const struct option_spec options[] = {
	{ "retention", OPTION_DURATION(struct sqlite, retention_ns), .min = NSEC_PER_SEC },
	{ "daily", OPTION_FLAG(struct sqlite, is_daily) },
	{ 0 },
};

static struct sqlite *sqlite_of(struct store *store)
{
	return container_of(store, struct sqlite, store);
}

static void settle(struct sqlite *sqlite)
{
	sqlite->nr_runs = summary_settle(sqlite->ingest.db);
	sqlite->nr_unsettled = 0;
	sqlite->settled_ns = clock_mono();
}

static bool is_time_to_settle(const struct sqlite *sqlite)
{
	return sqlite->nr_unsettled >= sqlite->nr_runs * SETTLE_SAMPLES_PER_RUN ||
	       clock_mono() - sqlite->settled_ns >=
		       MIN(sqlite->nr_runs * SETTLE_NS_PER_RUN, SETTLE_MAX_NS);
}

/* Both our clock and a node's must say that a sample is old, since either may have jumped. */
static u64 cutoff_ns(const struct sqlite *sqlite)
{
	u64 now = MIN(clock_wall(), sqlite->newest_tick_ns);

	return sqlite->retention_ns && now > sqlite->retention_ns ? now - sqlite->retention_ns : 0;
}

static void do_chores(struct sqlite *sqlite)
{
	struct db *db = sqlite->ingest.db;
	bool sweeps = sqlite->newest_tick_ns &&
		      (!sqlite->swept_ns || clock_mono() - sqlite->swept_ns > SWEEP_NS);
	u64 cutoff = cutoff_ns(sqlite);

	if (sweeps || is_time_to_settle(sqlite))
		settle(sqlite);
	if (cutoff && !sqlite->is_daily)
		retention_delete_samples(db, cutoff, 2 * sqlite->ingest.nr_rows + DELETE_ROWS);
	if (!sweeps)
		return;
	sqlite->swept_ns = clock_mono();
	summary_prune_cursors(db);
	if (cutoff && sqlite->is_daily)
		daily_delete(sqlite->target, cutoff, db->path);
	else if (cutoff)
		retention_sweep(db, cutoff);
}

static void sqlite_abort(struct store *store)
{
	struct sqlite *sqlite = sqlite_of(store);

	if (sqlite->ingest.db)
		db_rollback(sqlite->ingest.db);
	ingest_reset(&sqlite->ingest);
	sqlite->is_recovered = false;
}

/* Leaves every cursor and summary up to date, and no run open. */
static int tidy(struct sqlite *sqlite, store_cursor_fn *report, void *context, struct error *error)
{
	struct ingest *ingest = &sqlite->ingest;
	int err;

	ingest_begin(ingest);
	ingest_flush(ingest);
	for (u32 i = 0; i < sqlite->nr_carried; i++)
		summary_add_cursor(ingest->db, &sqlite->carried[i]);
	settle(sqlite);
	ingest_end_all_runs(ingest);
	db_commit(ingest->db);
	if (report)
		summary_report_cursors(ingest->db, report, context);
	err = db_status(ingest->db, error);
	sqlite_abort(&sqlite->store);
	sqlite->is_recovered = !err;
	return err;
}

static void carry(const struct store_cursor *cursor, void *context)
{
	struct sqlite *sqlite = context;
	struct store_cursor *copy;

	sqlite->carried = xgrow(sqlite->carried, &sqlite->carried_capacity, sqlite->nr_carried + 1,
				sizeof(*copy));
	copy = &sqlite->carried[sqlite->nr_carried++];
	*copy = *cursor;
	copy->node = xstrdup(cursor->node);
	copy->set = xstrdup(cursor->set);
}

static void drop_carried(struct sqlite *sqlite)
{
	for (u32 i = 0; i < sqlite->nr_carried; i++) {
		free((char *)sqlite->carried[i].node);
		free((char *)sqlite->carried[i].set);
	}
	free(sqlite->carried);
	sqlite->carried = NULL;
	sqlite->nr_carried = sqlite->carried_capacity = 0;
}

static void close_file(struct sqlite *sqlite)
{
	db_close(sqlite->ingest.db);
	sqlite->ingest.db = NULL;
}

/* A new file gets its tables and the carried cursors in one transaction. */
static int enter_file(struct sqlite *sqlite, const char *path, struct error *error)
{
	int err = db_open(path, DB_AGGREGATOR, &sqlite->ingest.db, error) ?:
			  tidy(sqlite, NULL, NULL, error);

	if (err)
		close_file(sqlite);
	else
		drop_carried(sqlite);
	sqlite->swept_ns = 0;
	return err;
}

static int leave_file(struct sqlite *sqlite, bool has_moved, struct error *error)
{
	struct db *db = sqlite->ingest.db;
	int err = tidy(sqlite, carry, sqlite, error);

	/*
	 * The log still has the old name, where the file will never find it. Nothing else must
	 * succeed: people move a file away because it is damaged, and delete one to make room.
	 */
	if (has_moved) {
		db_check(db, sqlite3_wal_checkpoint_v2(db->sql, NULL, SQLITE_CHECKPOINT_TRUNCATE,
						       NULL, NULL));
		err = db_status(db, error);
	}
	if (err && !db_is_deleted(db)) {
		drop_carried(sqlite);
		return err;
	}
	if (has_moved) {
		log_warn("%s was moved or deleted; starting a new file", db->path);
		daily_unlink_log(db->path);
	}
	close_file(sqlite);
	return 0;
}

/* Opens the file that the next batch belongs in. Days never go back, even if the clock does. */
static int follow_target(struct sqlite *sqlite, struct error *error)
{
	char *path = sqlite->is_daily ? daily_path(sqlite->target, clock_wall()) :
					xstrdup(sqlite->target);
	struct db *db = sqlite->ingest.db;
	bool has_moved = db && db_has_moved(db);
	int err = 0;

	if (db && (has_moved || strcmp(path, db->path) > 0))
		err = leave_file(sqlite, has_moved, error);
	if (!sqlite->ingest.db)
		err = enter_file(sqlite, path, error);
	free(path);
	return err;
}

/* The cursors are in the newest file that got as far as its first transaction. */
static int enter_last_day(struct sqlite *sqlite, struct error *error)
{
	struct string_list paths = { 0 };
	int err = -ENODATA;

	daily_list(sqlite->target, &paths);
	for (u32 i = paths.count; i-- && err == -ENODATA;) {
		struct db *db;

		err = db_open(paths.items[i], DB_AGGREGATOR, &db, error);
		if (err)
			break;
		err = db_is_empty(db) ? -ENODATA : 0;
		db_close(db);
		err = err ?: enter_file(sqlite, paths.items[i], error);
	}
	string_list_free(&paths);
	return err == -ENODATA ? 0 : err;
}

static int sqlite_begin(struct store *store, struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);
	int err = follow_target(sqlite, error);

	if (!err && !sqlite->is_recovered)
		err = tidy(sqlite, NULL, NULL, error);
	if (err)
		return err;
	sqlite->newest_tick_ns = 0;
	ingest_begin(&sqlite->ingest);
	return db_status(sqlite->ingest.db, error);
}

static int sqlite_put(struct store *store, struct series *series, const struct schema *schema,
		      const struct kmetric_sample *sample, struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);

	ingest_put(&sqlite->ingest, series, schema, sample);
	sqlite->newest_tick_ns = MAX(sqlite->newest_tick_ns, sample->tick_ns);
	sqlite->nr_unsettled++;
	return db_status(sqlite->ingest.db, error);
}

static int sqlite_gap(struct store *store, struct series *series, const struct store_gap *gap,
		      struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);

	ingest_gap(&sqlite->ingest, series, gap);
	return db_status(sqlite->ingest.db, error);
}

static int sqlite_commit(struct store *store, struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);

	ingest_flush(&sqlite->ingest);
	do_chores(sqlite);
	db_commit(sqlite->ingest.db);
	return db_status(sqlite->ingest.db, error);
}

static int sqlite_cursors(struct store *store, store_cursor_fn *report, void *context,
			  struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);

	return follow_target(sqlite, error) ?: tidy(sqlite, report, context, error);
}

static void sqlite_forget(struct store *store, struct series *series)
{
	ingest_forget(&sqlite_of(store)->ingest, series);
}

static void sqlite_close(struct store *store)
{
	struct sqlite *sqlite = sqlite_of(store);
	struct db *db = sqlite->ingest.db;
	struct error ignored;

	/* The next open tidies the file if that fails now. */
	if (db)
		leave_file(sqlite, db_has_moved(db), &ignored);
	close_file(sqlite);
	drop_carried(sqlite);
	free(sqlite->target);
	free(sqlite);
}

static int sqlite_check(const char *target, const struct store_config *config, struct error *error)
{
	struct sqlite settings = { 0 };

	(void)target;
	return store_settings(config, options, &settings, error);
}

static int sqlite_open(const char *target, const struct store_config *config, struct store **out,
		       struct error *error)
{
	struct sqlite *sqlite = xzalloc(sizeof(*sqlite));
	int err = store_settings(config, options, sqlite, error);

	sqlite->store.ops = &sqlite_store;
	sqlite->target = xstrdup(target);
	if (!err && sqlite->is_daily)
		err = enter_last_day(sqlite, error);
	err = err ?: follow_target(sqlite, error);
	if (err)
		sqlite_close(&sqlite->store);
	else
		*out = &sqlite->store;
	return err;
}

const struct store_ops sqlite_store = {
	.kind = "sqlite",
	.check = sqlite_check,
	.open = sqlite_open,
	.cursors = sqlite_cursors,
	.begin = sqlite_begin,
	.put = sqlite_put,
	.gap = sqlite_gap,
	.commit = sqlite_commit,
	.abort = sqlite_abort,
	.forget = sqlite_forget,
	.close = sqlite_close,
};
