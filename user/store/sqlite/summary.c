// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/summary.h"

#include <uthash.h>

#include "lib/clock.h"
#include "lib/xalloc.h"

#define WIDEN_SEEN                                                                  \
	" ON CONFLICT DO UPDATE SET first_seen = min(ifnull(first_seen, ?2), ?2), " \
	"last_seen = max(ifnull(last_seen, ?3), ?3)"
#define RUN_AND_NODE " _runs_# r JOIN nodes n ON n.id = r.node WHERE r.id = ?1"
/* The members of a PBS array, as "42[7]", count as their array. */
#define LABEL_ID     "CAST(l.instance AS INTEGER)"
#define IS_JOB_LABEL "l.layout = ?4 AND " LABEL_ID " > 0"

void summary_note_jobs(struct db *db, u32 set, s64 run, s64 job_layout, double first, double last)
{
	const struct db_value *of_run = DB_VALUES(DB_INT(run), DB_REAL(first), DB_REAL(last));
	const struct db_value *of_rows = DB_VALUES(DB_INT(run), DB_REAL(first), DB_REAL(last),
						   DB_INT(job_layout));

	if (db_run(db, set, "SELECT job_id != 0 FROM _runs_# WHERE id = ?", DB_INT(run))) {
		db_finish(
			db,
			db_bind(db, set,
				"INSERT INTO job_nodes SELECT r.job_id, n.node, ?2, ?3 FROM" RUN_AND_NODE
					WIDEN_SEEN,
				of_run));
		db_finish(db, db_bind(db, set,
				      "INSERT INTO jobs (job_id, first_seen, last_seen) "
				      "SELECT job_id, ?2, ?3 FROM _runs_# WHERE id = ?1" WIDEN_SEEN,
				      of_run));
	}
	if (!job_layout)
		return;
	db_finish(db, db_bind(db, set,
			      "INSERT INTO job_nodes SELECT " LABEL_ID ", n.node, ?2, ?3 "
			      "FROM _labels l," RUN_AND_NODE " AND " IS_JOB_LABEL WIDEN_SEEN,
			      of_rows));
	db_finish(db, db_bind(db, set,
			      "INSERT INTO jobs (job_id, first_seen, last_seen) "
			      "SELECT " LABEL_ID
			      ", ?2, ?3 FROM _labels l WHERE " IS_JOB_LABEL WIDEN_SEEN,
			      of_rows));
}

static struct db_value job_fact(const struct schema *schema, const char *row, const char *name)
{
	const struct row_shape *shape = &schema->shape;

	for (u32 m = 0; m < shape->nr_numbers; m++) {
		/* The union holds the bits of either type. */
		struct db_value value = DB_INT(row_numbers(shape, row)[m]);

		if (strcmp(schema->metrics[m].name, name) || row_is_missing(shape, row, m))
			continue;
		if (schema->metrics[m].type == KMETRIC_F64)
			value.type = DB_IS_REAL;
		return value;
	}
	return DB_NULL;
}

static void note_facts(struct db *db, const struct schema *schema, const char *row, u64 *hash)
{
	struct db_value label = db_field(row, schema->shape.label_size);
	struct db_value uid = job_fact(schema, row, "uid");
	struct db_value start = job_fact(schema, row, "start_time");
	struct db_value end = job_fact(schema, row, "end_time");
	s64 facts[] = { uid.type, uid.integer, start.integer, end.integer };

	if (hash)
		*hash = XXH64(row, label.length, XXH64(facts, sizeof(facts), *hash));
	else
		db_run(db, 0,
		       "UPDATE jobs SET uid = ifnull(?2, uid), "
		       "start_time = coalesce(min(start_time, ?3), start_time, ?3), "
		       "end_time = coalesce(max(end_time, ?4), end_time, ?4) "
		       "WHERE job_id = CAST(?1 AS INTEGER)",
		       label, uid, start, end);
}

void summary_note_facts(struct db *db, const struct schema *schema,
			const struct kmetric_sample *sample, u64 *seen)
{
	u64 hash = 0;

	for (u32 i = 0; i < sample->nr_rows; i++)
		note_facts(db, schema, sample_row(&schema->shape, sample, i), &hash);
	for (u32 i = 0; i < sample->nr_rows && hash != *seen; i++)
		note_facts(db, schema, sample_row(&schema->shape, sample, i), NULL);
	*seen = hash;
}

/* Imported runs have no incarnation, and so no cursor. */
static void move_cursor(struct db *db, u32 set, s64 sample)
{
	db_run(db, set,
	       "INSERT INTO _cursors SELECT n.node, "
	       "  ifnull(r.app_set, (SELECT name FROM _sets WHERE id = #)), r.incarnation, "
	       "  s.generation, CAST(round(s.time * 1e6) AS INTEGER) * 1000 + s.rest_ns, s.id, ?2 "
	       "FROM _samples_# s JOIN _runs_# r ON r.id = s.run JOIN nodes n ON n.id = s.node "
	       "WHERE s.id = ?1 AND r.incarnation NOT NULL "
	       "ON CONFLICT DO UPDATE SET generation = excluded.generation, "
	       "  tick_ns = excluded.tick_ns, sample = ?1, written = ?2 WHERE ?1 > ifnull(sample, 0)",
	       DB_INT(sample), DB_INT(time(NULL)));
}

/* A run's samples since the last settling. */
struct stretch {
	s64 run;
	s64 last_sample;
	s64 node;
	s64 layout;
	double first;
	double last;
	UT_hash_handle hh;
};

/* GROUP BY would sort, which takes memory for each sample. */
static struct stretch *find_stretches(struct db *db, u32 set, s64 settled)
{
	sqlite3_stmt *stmt = db_query(
		db, set,
		"SELECT run, time, id, node, layout FROM _samples_# WHERE id > ? ORDER BY id DESC",
		DB_INT(settled));
	struct stretch *stretches = NULL, *stretch;

	while (db_next(db, stmt)) {
		s64 run = sqlite3_column_int64(stmt, 0);
		double time = sqlite3_column_double(stmt, 1);

		HASH_FIND_BYHASHVALUE(hh, stretches, &run, sizeof(run), (u32)run, stretch);
		if (!stretch) {
			stretch = xzalloc(sizeof(*stretch));
			*stretch = (struct stretch){ .run = run,
						     .last_sample = sqlite3_column_int64(stmt, 2),
						     .node = sqlite3_column_int64(stmt, 3),
						     .layout = sqlite3_column_int64(stmt, 4),
						     .first = time };
			HASH_ADD_BYHASHVALUE(hh, stretches, run, sizeof(run), (u32)run, stretch);
		}
		stretch->first = MIN(stretch->first, time);
		stretch->last = MAX(stretch->last, time);
	}
	return stretches;
}

static u64 settle_set(struct db *db, u32 set, s64 settled, bool is_job_set)
{
	struct stretch *stretches = find_stretches(db, set, settled), *stretch = stretches, *next;
	u64 nr_runs = HASH_COUNT(stretches);

	HASH_CLEAR(hh, stretches);
	for (; stretch; stretch = next) {
		next = stretch->hh.next;
		move_cursor(db, set, stretch->last_sample);
		db_run(db, 0,
		       "UPDATE nodes SET first_seen = min(first_seen, ?2), last_seen = max(last_seen, ?3) "
		       "WHERE id = ?1 AND (?2 < first_seen OR ?3 > last_seen)",
		       DB_INT(stretch->node), DB_REAL(stretch->first), DB_REAL(stretch->last));
		summary_note_jobs(db, set, stretch->run, is_job_set ? stretch->layout : 0,
				  stretch->first, stretch->last);
		free(stretch);
	}
	return nr_runs;
}

u64 summary_settle(struct db *db)
{
	sqlite3_stmt *sets = db_query(
		db, 0, "SELECT id, settled, name = 'job' FROM _sets WHERE settled < last_sample");
	u64 nr_runs = 0;

	while (db_next(db, sets))
		nr_runs += settle_set(db, sqlite3_column_int(sets, 0),
				      sqlite3_column_int64(sets, 1), sqlite3_column_int(sets, 2));
	db_run(db, 0, "UPDATE _sets SET settled = last_sample WHERE settled < last_sample");
	return nr_runs;
}

void summary_report_cursors(struct db *db, store_cursor_fn *report, void *context)
{
	sqlite3_stmt *stmt = db_query(
		db, 0, "SELECT node, set_name, incarnation, generation, tick_ns FROM _cursors");

	while (db_next(db, stmt))
		report(&(struct store_cursor){ .node = db_column_text(stmt, 0),
					       .set = db_column_text(stmt, 1),
					       .incarnation = sqlite3_column_int64(stmt, 2),
					       .generation = sqlite3_column_int64(stmt, 3),
					       .tick_ns = sqlite3_column_int64(stmt, 4) },
		       context);
}

/* A node that came up with its clock far behind has old ticks in a cursor that is in use. */
void summary_prune_cursors(struct db *db)
{
	db_run(db, 0,
	       "DELETE FROM _cursors WHERE written < ?2 AND (node, set_name, incarnation) IN ("
	       "  SELECT node, set_name, incarnation FROM ("
	       "    SELECT *, max(tick_ns) OVER (PARTITION BY node, set_name) AS newest FROM _cursors)"
	       "  WHERE tick_ns < newest - ?1 OR set_name GLOB '" KMETRIC_APP_PREFIX "*')",
	       DB_INT(STORE_CURSOR_KEEP_NS),
	       DB_INT(time(NULL) - STORE_CURSOR_KEEP_NS / NSEC_PER_SEC));
}

void summary_add_cursor(struct db *db, const struct store_cursor *cursor)
{
	db_run(db, 0, "INSERT OR IGNORE INTO _cursors VALUES (?, ?, ?, ?, ?, NULL, ?)",
	       DB_TEXT(cursor->node), DB_TEXT(cursor->set), DB_INT(cursor->incarnation),
	       DB_INT(cursor->generation), DB_INT(cursor->tick_ns),
	       DB_INT(cursor->tick_ns / NSEC_PER_SEC));
}
