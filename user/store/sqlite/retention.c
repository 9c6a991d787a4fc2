// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/retention.h"

#include "store/sqlite/format.h"
#include "store/sqlite/labels.h"
#include "store/sqlite/statement.h"

#define STEP 256

struct victim {
	s64 id;
	s64 first_row;
	s64 nr_rows;
};

/* Samples that are not settled still stand in for their cursors. */
static u32 find_victims(struct db *db, u32 set, u64 cutoff_ns, struct victim *victims)
{
	sqlite3_stmt *stmt = db_query(
		db, set,
		"SELECT id, first_row, nr_rows FROM _samples_# WHERE time < ?1 "
		"AND +id <= (SELECT settled FROM _sets WHERE id = #) ORDER BY time LIMIT ?2",
		DB_TIME(cutoff_ns), DB_INT(STEP));
	u32 count = 0;

	while (db_next(db, stmt))
		victims[count++] = (struct victim){ sqlite3_column_int64(stmt, 0),
						    sqlite3_column_int64(stmt, 1),
						    sqlite3_column_int64(stmt, 2) };
	return count;
}

static void delete_values(struct db *db, u32 set, u32 part, const struct victim *victims, u32 count)
{
	sqlite3_stmt *stmt = statement_prepare(
		db, sqlite3_mprintf("DELETE FROM _values_%u_%u WHERE id >= ?1 AND id < ?1 + ?2",
				    set, part));

	for (u32 i = 0; i < count && stmt; i++) {
		sqlite3_bind_int64(stmt, 1, victims[i].first_row);
		sqlite3_bind_int64(stmt, 2, victims[i].nr_rows);
		db_finish(db, stmt);
	}
	sqlite3_finalize(stmt);
}

/* Returns what is left of the budget. */
static s64 trim_set(struct db *db, u32 set, u32 last_part, u64 cutoff_ns, s64 budget)
{
	struct victim victims[STEP];
	bool has_deleted = false;
	u32 found, count;

	while (budget > 0 && (found = find_victims(db, set, cutoff_ns, victims))) {
		for (count = 0; count < found && budget > 0; count++) {
			db_run(db, set, "DELETE FROM _samples_# WHERE id = ?",
			       DB_INT(victims[count].id));
			budget -= victims[count].nr_rows + 1;
		}
		for (u32 part = 0; part <= last_part; part++)
			delete_values(db, set, part, victims, count);
		has_deleted = true;
	}
	if (has_deleted)
		db_run(db, set,
		       "DELETE FROM _ticks_# WHERE time < ifnull((SELECT min(time) FROM _samples_#), 9e999)");
	return budget;
}

void retention_delete_samples(struct db *db, u64 cutoff_ns, s64 budget)
{
	sqlite3_stmt *sets = db_query(
		db, 0,
		"SELECT id, (SELECT max(number) FROM metrics WHERE set_name = name) / ? FROM _sets",
		DB_INT(FORMAT_PART_WIDTH));

	while (db_next(db, sets))
		budget = trim_set(db, sqlite3_column_int(sets, 0), sqlite3_column_int(sets, 1),
				  cutoff_ns, budget);
}

void retention_sweep(struct db *db, u64 cutoff_ns)
{
	sqlite3_stmt *sets = db_query(db, 0, "SELECT id FROM _sets");
	s64 oldest = cutoff_ns / NSEC_PER_SEC;

	while (db_next(db, sets)) {
		u32 set = sqlite3_column_int(sets, 0);
		s64 first = db_run(db, set,
				   "SELECT min(ifnull((SELECT min(time) FROM _ticks_#), ?1), ?1)",
				   DB_INT(cutoff_ns / NSEC_PER_SEC));

		db_run(db, set, "DELETE FROM _runs_# WHERE last_time < ?", DB_INT(first));
		oldest = MIN(oldest, first);
	}
	oldest -= LAYOUT_LEASE_NS / NSEC_PER_SEC;
	db_run(db, 0,
	       "DELETE FROM _labels WHERE layout IN (SELECT id FROM _layouts WHERE last_time < ?)",
	       DB_INT(oldest));
	db_run(db, 0, "DELETE FROM _layouts WHERE last_time < ?", DB_INT(oldest));
	db_run(db, 0, "DELETE FROM gaps WHERE end_time < ?", DB_TIME(cutoff_ns));
	db_run(db, 0, "DELETE FROM jobs WHERE last_seen < ?", DB_TIME(cutoff_ns));
	db_run(db, 0, "DELETE FROM job_nodes WHERE last_seen < ?", DB_TIME(cutoff_ns));
}
