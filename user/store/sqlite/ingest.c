// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/ingest.h"

#include "lib/xalloc.h"
#include "store/sqlite/format.h"
#include "store/sqlite/summary.h"
#include "store/sqlite/views.h"

static bool is_app(const struct series *series)
{
	return series->source == KMETRIC_SOURCE_APP;
}

static bool is_import(const struct ingest *ingest)
{
	return ingest->db->role == DB_IMPORTER;
}

void ingest_begin(struct ingest *ingest)
{
	db_begin(ingest->db);
	if (!ingest->tables)
		views_build_app(ingest->db);
	ingest->nr_rows = 0;
}

static struct dbset *find_table(struct ingest *ingest, const char *name)
{
	struct dbset *table;

	HASH_FIND_STR(ingest->tables, name, table);
	if (!table) {
		table = dbset_new(ingest->db, name);
		HASH_ADD_STR(ingest->tables, name, table);
	}
	return table;
}

static s64 find_node(struct ingest *ingest, const struct series *series, u64 tick_ns)
{
	struct db *db = ingest->db;
	s64 id = db_run(db, 0, "SELECT id FROM nodes WHERE node = ?", DB_TEXT(series->node));

	if (!id) {
		db_run(db, 0, "INSERT INTO nodes VALUES (NULL, ?1, ?2, ?3, ?3)",
		       DB_TEXT(series->node), DB_INT(series->component_id), DB_TIME(tick_ns));
		return sqlite3_last_insert_rowid(db->sql);
	}
	if (!is_import(ingest))
		db_run(db, 0,
		       "UPDATE nodes SET component_id = ?2 WHERE id = ?1 AND component_id != ?2",
		       DB_INT(id), DB_INT(series->component_id));
	return id;
}

struct track *ingest_track(struct ingest *ingest, struct series *series, u64 tick_ns)
{
	struct track *track = series->priv;

	if (track && track->epoch == ingest->epoch)
		return track;
	if (!track)
		track = series->priv = xzalloc(sizeof(*track));
	*track = (struct track){
		.epoch = ingest->epoch,
		.table = find_table(ingest, is_app(series) ? "" : series->set),
		.node = find_node(ingest, series, tick_ns),
	};
	if (!is_import(ingest))
		track->last_sample = db_run(
			ingest->db, 0,
			"SELECT sample FROM _cursors WHERE node = ? AND set_name = ? AND incarnation = ?",
			DB_TEXT(series->node), DB_TEXT(series->set), DB_INT(series->incarnation));
	return track;
}

void ingest_bound_run(struct ingest *ingest, struct series *series)
{
	struct track *track = series->priv;

	if (!track || track->epoch != ingest->epoch || !track->run.id)
		return;
	ingest->ended = xgrow(ingest->ended, &ingest->ended_capacity, ingest->nr_ended + 1,
			      sizeof(*ingest->ended));
	ingest->ended[ingest->nr_ended++] = track->run;
}

static void start_run(struct ingest *ingest, struct series *series, const struct schema *schema,
		      const struct kmetric_sample *sample)
{
	struct track *track = series->priv;
	const struct dbset *table = track->table;
	struct db *db = ingest->db;

	ingest_bound_run(ingest, series);
	db_run(db, table->id, "INSERT INTO _runs_# VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?, ?, ?)",
	       DB_INT(track->node),
	       sample->job_id == KMETRIC_JOB_UNKNOWN ? DB_NULL : DB_INT(sample->job_id),
	       DB_TIME(sample->tick_ns), is_import(ingest) ? DB_NULL : DB_INT(series->incarnation),
	       DB_INT(series->component_id), DB_INT(schema->id),
	       is_app(series) ? DB_TEXT(series->set) : DB_NULL,
	       is_app(series) ? DB_INT(series->uid) : DB_NULL);
	track->run = (struct run){
		.id = sqlite3_last_insert_rowid(db->sql),
		.set = table->id,
		.job_id = sample->job_id,
		.schema_id = schema->id,
		.first_ns = sample->tick_ns,
	};
	summary_note_jobs(db, table->id, track->run.id, table->is_job_set ? track->layout.id : 0,
			  db_seconds(sample->tick_ns), db_seconds(sample->tick_ns));
}

/* Makes the series' layout and run those of this sample. */
static void follow(struct ingest *ingest, struct series *series, const struct schema *schema,
		   const struct kmetric_sample *sample)
{
	struct track *track = series->priv;
	struct run *run = &track->run;
	s64 layout = track->layout.id;

	labels_update(ingest->db, &track->layout, schema, sample, is_app(series));
	if (!run->id || run->job_id != sample->job_id || run->schema_id != schema->id ||
	    (track->table->is_job_set && layout != track->layout.id))
		start_run(ingest, series, schema, sample);
	if (sample->tick_ns < run->first_ns) {
		run->first_ns = sample->tick_ns;
		db_run(ingest->db, run->set, "UPDATE _runs_# SET first_time = ? WHERE id = ?",
		       DB_TIME(run->first_ns), DB_INT(run->id));
	}
	run->last_ns = MAX(run->last_ns, sample->tick_ns);
	if (track->table->is_job_set)
		summary_note_facts(ingest->db, schema, sample, &track->facts_hash);
}

void ingest_put(struct ingest *ingest, struct series *series, const struct schema *schema,
		const struct kmetric_sample *sample)
{
	struct track *track = ingest_track(ingest, series, sample->tick_ns);
	struct dbset *table = track->table;
	u64 rest_ns = sample->tick_ns % NSEC_PER_USEC;
	s64 id, first_row;
	u32 nr_rows;

	db_expect_bytes(ingest->db, sample->size);
	if (!table->is_loaded)
		dbset_load(ingest->db, table);
	follow(ingest, series, schema, sample);
	id = ++table->last_sample;
	first_row = table->last_row + 1;
	nr_rows = dbset_put(ingest->db, table, schema, sample);
	db_run(ingest->db, table->id,
	       "INSERT INTO _samples_# VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       DB_INT(id), DB_TIME(sample->tick_ns), DB_INT(track->node), DB_INT(track->run.id),
	       nr_rows ? DB_INT(first_row) : DB_NULL, DB_INT(track->layout.id),
	       track->last_sample ? DB_INT(id - track->last_sample) : DB_NULL,
	       DB_INT(is_import(ingest) ? sample->wall_ns : sample->mono_ns),
	       is_import(ingest) ? DB_NULL : DB_INT(sample->generation), DB_INT(track->after_gap),
	       DB_INT(nr_rows), DB_INT(rest_ns),
	       DB_INT(sample->wall_ns - sample->tick_ns + rest_ns),
	       is_import(ingest) ? DB_NULL : DB_INT(sample->duration_ns));
	track->last_sample = id;
	track->after_gap = false;
	ingest->nr_rows += nr_rows + 1;
}

void ingest_gap(struct ingest *ingest, struct series *series, const struct store_gap *gap)
{
	ingest_track(ingest, series, gap->end_ns)->after_gap = true;
	db_run(ingest->db, 0, "INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	       DB_TEXT(series->node), DB_TEXT(series->set), DB_TEXT(gap_reason_name(gap->reason)),
	       DB_TIME(gap->start_ns), DB_TIME(gap->end_ns), DB_INT(series->incarnation),
	       DB_INT(gap->first_generation), DB_INT(gap->nr_lost));
}

void ingest_flush(struct ingest *ingest)
{
	for (struct dbset *table = ingest->tables; table; table = table->hh.next)
		dbset_flush(ingest->db, table);
	for (u32 i = 0; i < ingest->nr_ended; i++)
		db_run(ingest->db, ingest->ended[i].set,
		       "UPDATE _runs_# SET last_time = ? WHERE id = ?",
		       DB_TIME(ingest->ended[i].last_ns), DB_INT(ingest->ended[i].id));
	ingest->nr_ended = 0;
}

void ingest_forget(struct ingest *ingest, struct series *series)
{
	ingest_bound_run(ingest, series);
	free(series->priv);
	series->priv = NULL;
}

/* A run's end need only be no earlier than its last sample. */
void ingest_end_all_runs(struct ingest *ingest)
{
	sqlite3_stmt *sets = db_query(ingest->db, 0, "SELECT id FROM _sets");

	while (db_next(ingest->db, sets))
		db_run(ingest->db, sqlite3_column_int(sets, 0),
		       "UPDATE _runs_# SET last_time = ifnull((SELECT max(time) FROM _ticks_#), first_time) "
		       "WHERE last_time IS NULL");
}

void ingest_reset(struct ingest *ingest)
{
	struct dbset *table = ingest->tables, *next;

	HASH_CLEAR(hh, ingest->tables);
	for (; table; table = next) {
		next = table->hh.next;
		dbset_free(table);
	}
	free(ingest->ended);
	*ingest = (struct ingest){ .db = ingest->db, .epoch = ingest->epoch + 1 };
}
