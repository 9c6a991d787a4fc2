// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The SQLite store. */
#include "store/sqlite/sqlite.h"

#include "lib/xalloc.h"
#include "store/sqlite/summary.h"
#include "store/sqlite/writer.h"

/* Settling costs about as much for each run as a sample does, so it waits for this many... */
#define SETTLE_SAMPLES_PER_RUN 64
/* ...or, since people look at what it writes, for this long a run. */
#define SETTLE_NS_PER_RUN (50 * NSEC_PER_MSEC)
#define SETTLE_MAX_NS	  (300 * NSEC_PER_SEC)
#define PRUNE_NS	  (3600 * NSEC_PER_SEC)

struct sqlite {
	struct store store;
	struct writer writer;
	bool is_recovered;

	u64 nr_unsettled;
	u64 nr_runs; /* at the last settling */
	u64 settled_ns;
	u64 pruned_ns;
};

static struct sqlite *sqlite_of(struct store *store)
{
	return container_of(store, struct sqlite, store);
}

static void settle(struct sqlite *sqlite)
{
	sqlite->nr_runs = summary_settle(sqlite->writer.db);
	sqlite->nr_unsettled = 0;
	sqlite->settled_ns = clock_mono();
	if (!sqlite->pruned_ns || sqlite->settled_ns - sqlite->pruned_ns > PRUNE_NS) {
		summary_prune_cursors(sqlite->writer.db);
		sqlite->pruned_ns = sqlite->settled_ns;
	}
}

static bool is_time_to_settle(const struct sqlite *sqlite)
{
	return sqlite->nr_unsettled >= sqlite->nr_runs * SETTLE_SAMPLES_PER_RUN ||
	       clock_mono() - sqlite->settled_ns >=
		       MIN(sqlite->nr_runs * SETTLE_NS_PER_RUN, SETTLE_MAX_NS);
}

static int sqlite_begin(struct store *store, struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);

	writer_begin(&sqlite->writer);
	if (!sqlite->is_recovered) {
		settle(sqlite);
		writer_end_all_runs(&sqlite->writer);
		sqlite->is_recovered = true;
	}
	return db_status(sqlite->writer.db, error);
}

static int sqlite_put(struct store *store, struct series *series, const struct schema *schema,
		      const struct kmetric_sample *sample, struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);

	writer_put(&sqlite->writer, series, schema, sample);
	sqlite->nr_unsettled++;
	return db_status(sqlite->writer.db, error);
}

static int sqlite_gap(struct store *store, struct series *series, const struct store_gap *gap,
		      struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);

	writer_gap(&sqlite->writer, series, gap);
	return db_status(sqlite->writer.db, error);
}

static int sqlite_commit(struct store *store, struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);

	writer_flush(&sqlite->writer);
	if (is_time_to_settle(sqlite))
		settle(sqlite);
	db_commit(sqlite->writer.db);
	return db_status(sqlite->writer.db, error);
}

static void sqlite_abort(struct store *store)
{
	struct sqlite *sqlite = sqlite_of(store);

	db_rollback(sqlite->writer.db);
	writer_reset(&sqlite->writer);
	sqlite->is_recovered = false;
}

/* Leaves every cursor and summary up to date, and no run open. */
static int tidy(struct sqlite *sqlite, struct error *error)
{
	struct writer *writer = &sqlite->writer;
	int err;

	writer_begin(writer);
	writer_flush(writer);
	settle(sqlite);
	writer_end_all_runs(writer);
	db_commit(writer->db);
	err = db_status(writer->db, error);
	sqlite_abort(&sqlite->store);
	return err;
}

static int sqlite_cursors(struct store *store, store_cursor_fn *report, void *context,
			  struct error *error)
{
	struct sqlite *sqlite = sqlite_of(store);
	int err = sqlite_begin(store, error);

	if (!err) {
		settle(sqlite);
		summary_report_cursors(sqlite->writer.db, report, context);
		err = sqlite_commit(store, error);
	}
	if (err)
		sqlite_abort(store);
	return err;
}

static void sqlite_forget(struct store *store, struct series *series)
{
	writer_forget(&sqlite_of(store)->writer, series);
}

static void sqlite_close(struct store *store)
{
	struct sqlite *sqlite = sqlite_of(store);
	struct error ignored;

	/* The next open does this if it fails now. */
	tidy(sqlite, &ignored);
	db_close(sqlite->writer.db);
	free(sqlite);
}

static int sqlite_open(const char *target, const struct store_config *config, struct store **out,
		       struct error *error)
{
	struct sqlite *sqlite = xzalloc(sizeof(*sqlite));
	int err = db_open(target, DB_AGGREGATOR, &sqlite->writer.db, error);

	(void)config;
	sqlite->store.ops = &sqlite_store;
	if (!err)
		err = tidy(sqlite, error);
	if (err) {
		db_close(sqlite->writer.db);
		free(sqlite);
		return err;
	}
	*out = &sqlite->store;
	return 0;
}

const struct store_ops sqlite_store = {
	.kind = "sqlite",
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
