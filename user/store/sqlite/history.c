// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/history.h"

#include "lib/xalloc.h"
#include "store/sqlite/ingest.h"
#include "store/sqlite/summary.h"

/* How long a transaction may keep an aggregator waiting. */
#define TRANSACTION_NS (300 * NSEC_PER_MSEC)
/* Samples this near to the imported ones may be their neighbours. */
#define LINK_MARGIN_NS (3600 * NSEC_PER_SEC)
/* Samples of one tick that were taken nearer together than this are one sample. */
#define SAME_MOMENT_NS (500 * NSEC_PER_USEC)
#define LINK_STEP      100000
/* Settling costs more for each run than a sample does, so it waits for this many. */
#define SETTLE_SAMPLES_PER_RUN 16

struct source {
	struct series series; /* its node and set are the key */
	u64 first_ns;
	u64 last_ns;
	SLIST_ENTRY(source) touched;
	bool is_touched;
	UT_hash_handle hh;
};

#define SOURCE_KEY_SIZE offsetof(struct series, incarnation)

struct history {
	struct ingest ingest;
	struct source *sources;
	SLIST_HEAD(, source) touched; /* in this transaction */
	u64 began_ns;		      /* 0 between transactions */
	u64 nr_unsettled;
	u64 nr_runs; /* at the last settling */
	bool has_jobs;
};

static void begin(struct history *history)
{
	if (history->began_ns)
		return;
	ingest_begin(&history->ingest);
	history->began_ns = clock_mono();
}

/* No run is left open, since an aggregator ends those that it finds. */
static int commit(struct history *history, bool settles, struct error *error)
{
	struct ingest *ingest = &history->ingest;
	struct source *source;

	if (!history->began_ns)
		return db_status(ingest->db, error);
	SLIST_FOREACH(source, &history->touched, touched) {
		ingest_bound_run(ingest, &source->series);
		source->is_touched = false;
	}
	SLIST_INIT(&history->touched);
	ingest_flush(ingest);
	if (settles) {
		history->nr_runs = summary_settle(ingest->db);
		history->nr_unsettled = 0;
	}
	db_commit(ingest->db);
	history->began_ns = 0;
	return db_status(ingest->db, error);
}

int history_flush(struct history *history, struct error *error)
{
	return commit(history, true, error);
}

int history_flush_if_due(struct history *history, struct error *error)
{
	if (clock_mono() - history->began_ns >= TRANSACTION_NS)
		return commit(history,
			      history->nr_unsettled >= history->nr_runs * SETTLE_SAMPLES_PER_RUN,
			      error);
	return db_status(history->ingest.db, error);
}

int history_open(const char *path, struct history **out, struct error *error)
{
	struct db *db;
	int err = db_open(path, DB_IMPORTER, &db, error);

	if (err)
		return err;
	*out = xzalloc(sizeof(**out));
	(*out)->ingest.db = db;
	begin(*out);
	return history_flush(*out, error) ? history_close(*out, error) : 0;
}

static struct source *find_source(struct history *history, const struct history_source *from)
{
	struct series key = { .component_id = from->component_id, .source = KMETRIC_SOURCE_FILE };
	struct source *source;
	unsigned int hash;

	if (!from->node[0] || !from->set[0] || name_copy(key.node, sizeof(key.node), from->node) ||
	    name_copy(key.set, sizeof(key.set), from->set))
		return NULL;
	hash = XXH3_64bits(&key, SOURCE_KEY_SIZE);
	HASH_FIND_BYHASHVALUE(hh, history->sources, &key, SOURCE_KEY_SIZE, hash, source);
	if (!source) {
		source = xzalloc(sizeof(*source));
		source->series = key;
		source->first_ns = ~0ULL;
		HASH_ADD_BYHASHVALUE(hh, history->sources, series, SOURCE_KEY_SIZE, hash, source);
	}
	return source;
}

/* Whether the sample stays at its own time, because another that was imported has its tick. */
static bool is_off_tick(struct db *db, const struct track *track,
			const struct kmetric_sample *sample)
{
	return sample->wall_ns != sample->tick_ns &&
	       db_run(db, track->table->id,
		      "SELECT EXISTS (SELECT 1 FROM _samples_# WHERE time = ?1 AND node = ?3) "
		      "OR min(generation IS NULL AND abs(mono_ns - ?4) >= ?5) FROM _samples_# "
		      "WHERE time = ?2 AND node = ?3",
		      DB_TIME(sample->wall_ns), DB_TIME(sample->tick_ns), DB_INT(track->node),
		      DB_INT(sample->wall_ns), DB_INT(SAME_MOMENT_NS));
}

static bool has_sample(struct db *db, const struct track *track, u64 ns)
{
	return db_run(db, track->table->id, "SELECT 1 FROM _samples_# WHERE time = ? AND node = ?",
		      DB_TIME(ns), DB_INT(track->node));
}

/* Returns a copy of the sample with only the rows that the database lacks. */
static struct kmetric_sample *drop_known_rows(struct db *db, const struct track *track,
					      const struct row_shape *shape,
					      const struct kmetric_sample *sample)
{
	struct kmetric_sample *copy = xrealloc(NULL, sample_size(shape, sample->nr_rows), 1);
	bool *is_known = xzalloc(sample->nr_rows);
	sqlite3_stmt *labels = db_query(
		db, track->table->id,
		"SELECT l.instance, l.position FROM _samples_# s CROSS JOIN _labels l USING (layout) "
		"WHERE s.time = ? AND s.node = ?",
		DB_TIME(sample->tick_ns), DB_INT(track->node));

	while (db_next(db, labels)) {
		const char *label = db_column_text(labels, 0);
		u32 position = sqlite3_column_int(labels, 1);

		/* Rows mostly come in the order that they had. */
		for (u32 i = 0; i < sample->nr_rows && strlen(label) <= shape->label_size; i++) {
			u32 row = (position + i) % sample->nr_rows;

			if (!is_known[row] &&
			    !strncmp(sample_row(shape, sample, row), label, shape->label_size)) {
				is_known[row] = true;
				break;
			}
		}
	}
	*copy = *sample;
	copy->nr_rows = 0;
	for (u32 i = 0; i < sample->nr_rows; i++)
		if (!is_known[i])
			memcpy(sample_row(shape, copy, copy->nr_rows++),
			       sample_row(shape, sample, i), shape->size);
	free(is_known);
	return copy;
}

int history_add_sample(struct history *history, const struct history_source *from,
		       const struct schema *schema, const struct kmetric_sample *sample,
		       struct error *error)
{
	struct source *source = find_source(history, from);
	struct ingest *ingest = &history->ingest;
	struct kmetric_sample *rest = NULL, *moved = NULL;
	const struct track *track;
	bool is_taken;
	int nr_rows;

	if (!source)
		return error_set(
			error, -EINVAL,
			"a node's name has 1 to %d bytes and a set's 1 to %d: \"%s\", \"%s\"",
			KMETRIC_NODE_SIZE - 1, KMETRIC_SET_SIZE - 1, from->node, from->set);
	begin(history);
	source->first_ns = MIN(source->first_ns, sample->tick_ns);
	source->last_ns = MAX(source->last_ns, sample->tick_ns);
	track = ingest_track(ingest, &source->series, sample->tick_ns);
	is_taken = has_sample(ingest->db, track, sample->tick_ns);
	if (is_taken && is_off_tick(ingest->db, track, sample)) {
		size_t size = sample_size(&schema->shape, sample->nr_rows);

		sample = moved = memcpy(xrealloc(NULL, size, 1), sample, size);
		moved->tick_ns = moved->wall_ns;
	}
	if (is_taken)
		rest = drop_known_rows(ingest->db, track, &schema->shape, sample);
	nr_rows = (rest ?: sample)->nr_rows;
	if (nr_rows) {
		ingest_put(ingest, &source->series, schema, rest ?: sample);
		if (!source->is_touched)
			SLIST_INSERT_HEAD(&history->touched, source, touched);
		source->is_touched = true;
		history->nr_unsettled++;
	}
	free(rest);
	free(moved);
	return history_flush_if_due(history, error) ?: nr_rows;
}

static struct db_value known_text(const char *text)
{
	return text ? DB_TEXT(text) : DB_NULL;
}

static struct db_value known_time(u64 ns)
{
	return ns ? DB_TIME(ns) : DB_NULL;
}

static struct db_value known_count(u32 count)
{
	return count ? DB_INT(count) : DB_NULL;
}

/* A job that was requeued has run again, perhaps elsewhere. What collectors saw of it stays. */
static void forget_earlier_run(struct db *db, const struct history_job *job)
{
	if (job->node_list)
		db_run(db, 0,
		       "DELETE FROM job_nodes WHERE job_id = ?1 AND first_seen IS NULL "
		       "AND (SELECT node_list != ?2 FROM jobs WHERE job_id = ?1)",
		       DB_INT(job->job_id), DB_TEXT(job->node_list));
	if (job->start_ns && !job->end_ns)
		db_run(db, 0, "UPDATE jobs SET end_time = NULL WHERE job_id = ? AND end_time < ?",
		       DB_INT(job->job_id), DB_TIME(job->start_ns));
}

int history_add_job(struct history *history, const struct history_job *job, struct error *error)
{
	struct db *db = history->ingest.db;
	int is_new;

	begin(history);
	history->has_jobs = true;
	is_new = db_run(db, 0, "INSERT OR IGNORE INTO jobs (job_id) VALUES (?) RETURNING 1",
			DB_INT(job->job_id));
	if (!is_new)
		forget_earlier_run(db, job);
	db_run(db, 0,
	       "UPDATE jobs SET label = ifnull(?, label), name = ifnull(?, name), "
	       "user = ifnull(?, user), account = ifnull(?, account), "
	       "partition = ifnull(?, partition), state = ifnull(?, state), "
	       "exit_code = ifnull(?, exit_code), node_list = ifnull(?, node_list), "
	       "uid = ifnull(?, uid), submit_time = ifnull(?, submit_time), "
	       "start_time = ifnull(?, start_time), end_time = ifnull(?, end_time), "
	       "nr_nodes = ifnull(?, nr_nodes), nr_cpus = ifnull(?, nr_cpus) WHERE job_id = ?",
	       known_text(job->label), known_text(job->name), known_text(job->user),
	       known_text(job->account), known_text(job->partition), known_text(job->state),
	       known_text(job->exit_code), known_text(job->node_list),
	       job->uid ? DB_INT(*job->uid) : DB_NULL, known_time(job->submit_ns),
	       known_time(job->start_ns), known_time(job->end_ns), known_count(job->nr_nodes),
	       known_count(job->nr_cpus), DB_INT(job->job_id));
	for (u32 i = 0; i < job->nr_listed; i++)
		db_run(db, 0, "INSERT OR IGNORE INTO job_nodes (job_id, node) VALUES (?, ?)",
		       DB_INT(job->job_id), DB_TEXT(job->nodes[i]));
	return history_flush_if_due(history, error) ?: is_new;
}

/* A walk through one set's samples in the order of time. */
struct walk {
	u32 set;
	double end;
	struct step {
		s64 sample;
		double time;
	} at, *last; /* last: by node */
	s64 node;
	u32 nr_nodes;
};

/* Points each imported sample at its node's previous one. Returns whether there may be more. */
static bool link_some(struct db *db, struct walk *walk)
{
	sqlite3_stmt *stmt = db_query(
		db, walk->set,
		"SELECT s.time, s.node, s.id, s.back, s.generation IS NULL FROM _samples_# s "
		"WHERE (s.time, s.node, s.id) > (?, ?, ?) AND s.time <= ? ORDER BY 1, 2, 3 LIMIT ?",
		DB_REAL(walk->at.time), DB_INT(walk->node), DB_INT(walk->at.sample),
		DB_REAL(walk->end), DB_INT(LINK_STEP));
	u32 count = 0;

	for (; db_next(db, stmt); count++) {
		struct step *last;
		s64 back;

		walk->at = (struct step){ sqlite3_column_int64(stmt, 2),
					  sqlite3_column_double(stmt, 0) };
		walk->node = sqlite3_column_int64(stmt, 1);
		walk->last = xgrow(walk->last, &walk->nr_nodes, walk->node + 1, sizeof(*last));
		last = &walk->last[walk->node];
		if (!sqlite3_column_int(stmt, 4) || (last->sample && last->time == walk->at.time))
			continue;
		back = walk->at.sample - last->sample;
		if (last->sample && back != sqlite3_column_int64(stmt, 3))
			db_run(db, walk->set, "UPDATE _samples_# SET back = ? WHERE id = ?",
			       DB_INT(back), DB_INT(walk->at.sample));
		*last = walk->at;
	}
	return count == LINK_STEP;
}

static void link_set(struct history *history, const struct dbset *table, struct error *error)
{
	struct walk walk = { .set = table->id };
	u64 first_ns = ~0ULL, last_ns = 0;
	bool has_more;

	for (struct source *source = history->sources; source; source = source->hh.next) {
		if (!strcmp(source->series.set, table->name)) {
			first_ns = MIN(first_ns, source->first_ns);
			last_ns = MAX(last_ns, source->last_ns);
		}
	}
	walk.at.time = db_seconds(first_ns) - db_seconds(LINK_MARGIN_NS);
	walk.end = db_seconds(last_ns) + db_seconds(LINK_MARGIN_NS);
	do {
		begin(history);
		has_more = link_some(history->ingest.db, &walk);
	} while (!history_flush(history, error) && has_more);
	free(walk.last);
}

/* A job with a negative id stands in for one whose id is unknown, until that one comes. */
static void drop_stand_ins(struct history *history)
{
	begin(history);
	db_script(
		history->ingest.db, 0,
		"DELETE FROM jobs WHERE job_id < 0 AND label IN "
		"  (SELECT label FROM jobs WHERE job_id > 0);"
		"DELETE FROM job_nodes WHERE job_id < 0 AND job_id NOT IN (SELECT job_id FROM jobs)");
}

int history_close(struct history *history, struct error *error)
{
	struct ingest *ingest = &history->ingest;
	struct source *source = history->sources, *next;
	int err;

	for (struct dbset *table = ingest->tables; table; table = table->hh.next)
		link_set(history, table, error);
	if (history->has_jobs)
		drop_stand_ins(history);
	err = history_flush(history, error);
	HASH_CLEAR(hh, history->sources);
	for (; source; source = next) {
		next = source->hh.next;
		ingest_forget(ingest, &source->series);
		free(source);
	}
	ingest_reset(ingest);
	db_close(ingest->db);
	free(history);
	return err;
}
