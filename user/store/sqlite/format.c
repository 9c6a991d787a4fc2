// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/format.h"

/* Times are NUMERIC, so that whole seconds take four bytes and print without a fraction. */
static const char shared_tables[] =
	"CREATE TABLE nodes (\n"
	"  id INTEGER PRIMARY KEY, node TEXT NOT NULL UNIQUE, component_id INTEGER,\n"
	"  first_seen NUMERIC, last_seen NUMERIC);"

	"CREATE TABLE jobs (\n"
	"  job_id INTEGER PRIMARY KEY, uid INTEGER, first_seen NUMERIC, last_seen NUMERIC,\n"
	"  label TEXT, name TEXT, user TEXT, account TEXT, partition TEXT, state TEXT,\n"
	"  exit_code TEXT, submit_time NUMERIC, start_time NUMERIC, end_time NUMERIC,\n"
	"  nr_nodes INTEGER, nr_cpus INTEGER, node_list TEXT);"

	"CREATE TABLE job_nodes (\n"
	"  job_id INTEGER, node TEXT, first_seen NUMERIC, last_seen NUMERIC,\n"
	"  PRIMARY KEY (job_id, node)) WITHOUT ROWID;"

	"CREATE TABLE gaps (\n"
	"  node TEXT, set_name TEXT, reason TEXT, start_time NUMERIC, end_time NUMERIC,\n"
	"  incarnation INTEGER, first_generation INTEGER, nr_lost INTEGER);"
	"CREATE INDEX _gaps_by_time ON gaps (end_time);"

	"CREATE TABLE metrics (\n"
	"  set_name TEXT, metric TEXT, unit TEXT, kind TEXT, type TEXT, view_name TEXT,\n"
	"  column_name TEXT, number INTEGER, nth INTEGER, is_huge INTEGER DEFAULT 0,\n"
	"  PRIMARY KEY (set_name, number), UNIQUE (set_name, metric, nth),\n"
	"  UNIQUE (set_name, column_name COLLATE NOCASE));"

	"CREATE TABLE views (\n"
	"  view_name TEXT UNIQUE COLLATE NOCASE, set_name TEXT, kind TEXT, part INTEGER,\n"
	"  PRIMARY KEY (set_name, kind, part));"

	"CREATE TABLE _sets (\n"
	"  id INTEGER PRIMARY KEY, name TEXT UNIQUE, has_instances INTEGER DEFAULT 0,\n"
	"  last_sample INTEGER DEFAULT 0, last_row INTEGER DEFAULT 0, settled INTEGER DEFAULT 0);"

	"CREATE TABLE _wraps (\n"
	"  set_id INTEGER, number INTEGER, schema_id INTEGER, top INTEGER,\n"
	"  PRIMARY KEY (set_id, number, schema_id)) WITHOUT ROWID;"

	"CREATE TABLE _layouts (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB UNIQUE, last_time NUMERIC);"

	"CREATE TABLE _labels (\n"
	"  layout INTEGER, instance TEXT, metric TEXT, nth INTEGER, position INTEGER,\n"
	"  unit TEXT, kind TEXT, top INTEGER,\n"
	"  PRIMARY KEY (layout, instance, metric, nth)) WITHOUT ROWID;"

	"CREATE TABLE _cursors (\n"
	"  node TEXT, set_name TEXT, incarnation INTEGER, generation INTEGER, tick_ns INTEGER,\n"
	"  sample INTEGER, written INTEGER, PRIMARY KEY (node, set_name, incarnation)\n"
	") WITHOUT ROWID;";

/*
 * Samples and values are only appended, and the one index on them starts with the time, so a
 * commit writes no more pages in a full database than in an empty one. To find a node's samples,
 * a view walks _ticks and looks each up; to find a job's, it walks the ticks of its _runs.
 */
static const char set_tables[] =
	"CREATE TABLE _ticks_# (time NUMERIC PRIMARY KEY) WITHOUT ROWID;"

	"CREATE TABLE _runs_# (\n"
	"  id INTEGER PRIMARY KEY AUTOINCREMENT, node INTEGER, job_id INTEGER,\n"
	"  first_time NUMERIC, last_time NUMERIC, incarnation INTEGER, component_id INTEGER,\n"
	"  schema_id INTEGER, app_set TEXT, uid INTEGER);"
	"CREATE INDEX _runs_#_by_job ON _runs_# (job_id);"
	"CREATE INDEX _runs_#_by_end ON _runs_# (last_time);"

	"CREATE TABLE _samples_# (\n"
	"  id INTEGER PRIMARY KEY, time NUMERIC, node INTEGER, run INTEGER, first_row INTEGER,\n"
	"  layout INTEGER, back INTEGER, mono_ns INTEGER, generation INTEGER, after_gap INTEGER,\n"
	"  nr_rows INTEGER, rest_ns INTEGER, late_ns INTEGER, duration_ns INTEGER);"
	"CREATE INDEX _samples_#_by_time ON _samples_# (time, node);"

	/* A large site's statistics, so that queries get the right plan with no ANALYZE. */
	"INSERT INTO sqlite_stat1 VALUES ('_ticks_#', '_ticks_#', '100000 1'),"
	" ('_runs_#', '_runs_#_by_job', '100000 10'), ('_runs_#', '_runs_#_by_end', '100000 10'),"
	" ('_samples_#', '_samples_#_by_time', '100000000 1000 1');";

void format_create_set(struct db *db, u32 set)
{
	db_script(db, set, set_tables);
}

void format_create(struct db *db)
{
	db_exec(db, "PRAGMA application_id = %d; PRAGMA user_version = %d", FORMAT_APPLICATION_ID,
		FORMAT_VERSION);
	db_script(db, 0, shared_tables);
	db_script(
		db, 0,
		"ANALYZE sqlite_schema;"
		"INSERT INTO sqlite_stat1 VALUES ('nodes', 'sqlite_autoindex_nodes_1', '30000 1'),"
		" ('_labels', '_labels', '100000000 10 1 1 1'), ('jobs', NULL, '1000'),"
		" ('job_nodes', 'job_nodes', '10000 10 1');"
		"INSERT INTO _sets (id) VALUES (0);"
		"CREATE TABLE _values_0_0 (id INTEGER PRIMARY KEY, m0);"
		"INSERT INTO sqlite_stat1 VALUES ('_values_0_0', NULL, '1000000000');");
	format_create_set(db, FORMAT_APP_SET);
}
