/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A connection to a kmetric database, and statements on it. Documentation/sql.md has the format.
 *
 * A failure sticks: every later statement does nothing and yields no row, until db_status() has
 * been asked and db_rollback() called. So a run of statements needs one check, at its end.
 */
#ifndef KMETRIC_STORE_SQLITE_DB_H
#define KMETRIC_STORE_SQLITE_DB_H

#include <limits.h>
#include <sqlite3.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "lib/error.h"

/* A database takes one aggregator and one import at a time, and any number of readers. */
enum db_role {
	DB_AGGREGATOR,
	DB_IMPORTER,
	DB_READER
};

struct db {
	sqlite3 *sql;
	char *path;
	enum db_role role;
	int err;
	struct error error;
	struct db_statement *statements;

	int lock_fd;
	dev_t device;
	ino_t inode;
	LIST_ENTRY(db) writers;

	u64 batch_bytes; /* of the samples in this transaction */
	u64 cache_bytes;
	int wal_pages;
	int wal_pages_to_wait_at;
};

/*
 * A writer creates the file if need be. Returns -EBUSY if the role is taken, -EPROTO for a file
 * that is foreign or too new, and -ENODATA to a reader if the file is still empty.
 */
int db_open(const char *path, enum db_role role, struct db **out, struct error *error);
void db_close(struct db *db);

/* Returns 0, or the failure that has stuck. */
int db_status(const struct db *db, struct error *error);
/* Records SQLite's failure, if @result is one. Returns whether all is still well. */
bool db_check(struct db *db, int result);

/* A new file gets its tables in the first transaction, together with whatever else is in that. */
void db_begin(struct db *db);
/* Notes that the transaction writes a sample of this size. The page cache follows their sum. */
void db_expect_bytes(struct db *db, u32 size);
void db_commit(struct db *db);
void db_rollback(struct db *db);

/* Whether the file has yet to see its first transaction. */
bool db_is_empty(struct db *db);
/* Whether the file was renamed or deleted since it was opened. */
bool db_has_moved(const struct db *db);
/* For a writer: whether the file has no name left. */
bool db_is_deleted(const struct db *db);

struct db_value {
	enum {
		DB_END,
		DB_IS_NULL,
		DB_IS_INT,
		DB_IS_REAL,
		DB_IS_TEXT,
		DB_IS_BLOB
	} type;
	int length;
	union {
		s64 integer;
		double real;
		const void *bytes;
	};
};

#define DB_NULL		    ((struct db_value){ .type = DB_IS_NULL })
#define DB_INT(value)	    ((struct db_value){ .type = DB_IS_INT, .integer = (value) })
#define DB_REAL(value)	    ((struct db_value){ .type = DB_IS_REAL, .real = (value) })
#define DB_BLOB(data, size) ((struct db_value){ DB_IS_BLOB, size, .bytes = (data) })
#define DB_TEXT(text)	    db_field(text, INT_MAX)
#define DB_TIME(ns)	    DB_REAL(db_seconds(ns))

/* Text up to a NUL or @size. What is not UTF-8 would break readers as text, so it is a blob. */
struct db_value db_field(const char *text, size_t size);

/* The double nearest to the microsecond, which is also what its decimal literal parses to. */
static inline double db_seconds(u64 ns)
{
	u64 us = ns / 1000;

	return (double)us / 1e6;
}

/*
 * Statements are compiled once: @sql must be a string constant. Each '#' in it stands for
 * @number, which picks one set's tables. Text must outlive the statement's last row.
 *
 *	stmt = db_query(db, set->id, "SELECT id FROM _runs_# WHERE job_id = ?", DB_INT(job));
 *	while (db_next(db, stmt))
 *		...
 *
 * db_run() runs one to its end, and returns the first column of its last row, or 0.
 */
#define DB_VALUES(...)		       ((const struct db_value[]){ __VA_ARGS__ __VA_OPT__(, ){ 0 } })
#define db_query(db, number, sql, ...) db_bind(db, number, sql, DB_VALUES(__VA_ARGS__))
#define db_run(db, number, sql, ...)   db_finish(db, db_query(db, number, sql, __VA_ARGS__))

sqlite3_stmt *db_bind(struct db *db, u32 number, const char *sql, const struct db_value *values);
bool db_next(struct db *db, sqlite3_stmt *stmt);
s64 db_finish(struct db *db, sqlite3_stmt *stmt);
/* Never NULL. */
const char *db_column_text(sqlite3_stmt *stmt, int column);

/* Runs statements once. '#' is as above. */
void db_script(struct db *db, u32 number, const char *sql);
/* Runs statements that are put together with sqlite3_mprintf()'s formats. */
void db_exec(struct db *db, const char *format, ...);
/* Ends a string builder. The result is for sqlite3_free(), and is NULL after a failure. */
char *db_str_finish(struct db *db, sqlite3_str *str);

#endif
