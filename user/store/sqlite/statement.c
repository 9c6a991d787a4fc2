// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The statements of db.h. */
#include "store/sqlite/statement.h"

#include <stdarg.h>
#include <uthash.h>

#include "lib/text.h"
#include "lib/xalloc.h"

struct statement_key {
	const char *sql;
	u64 number;
};

struct db_statement {
	struct statement_key key;
	sqlite3_stmt *stmt;
	UT_hash_handle hh;
};

int db_status(const struct db *db, struct error *error)
{
	if (db->err)
		*error = db->error;
	return db->err;
}

bool db_check(struct db *db, int result)
{
	int cause;

	if (db->err || result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
		return !db->err;
	cause = sqlite3_system_errno(db->sql);
	error_format(&db->error, "%s: %s", db->path,
		     sqlite3_errcode(db->sql) == result ? sqlite3_errmsg(db->sql) :
							  sqlite3_errstr(result));
	if (cause && (result == SQLITE_IOERR || result == SQLITE_CANTOPEN))
		error_format(&db->error, "%s (%s)", db->error.text, strerror(cause));
	db->err = result == SQLITE_BUSY	  ? -EAGAIN :
		  result == SQLITE_FULL	  ? -ENOSPC :
		  result == SQLITE_NOTADB ? -EPROTO :
					    -EIO;
	return false;
}

struct db_value db_field(const char *text, size_t size)
{
	size_t length = strnlen(text, size);

	return (struct db_value){
		.type = text_is_utf8(text, length) ? DB_IS_TEXT : DB_IS_BLOB,
		.length = length,
		.bytes = text,
	};
}

char *db_str_finish(struct db *db, sqlite3_str *str)
{
	if (!db_check(db, sqlite3_str_errcode(str)))
		sqlite3_str_reset(str);
	return sqlite3_str_finish(str);
}

static char *expand(struct db *db, u32 number, const char *sql)
{
	sqlite3_str *str = sqlite3_str_new(db->sql);

	for (; *sql; sql++) {
		if (*sql == '#')
			sqlite3_str_appendf(str, "%u", number);
		else
			sqlite3_str_appendchar(str, 1, *sql);
	}
	return db_str_finish(db, str);
}

sqlite3_stmt *statement_prepare(struct db *db, char *sql)
{
	sqlite3_stmt *stmt = NULL;

	if (!db->err)
		db_check(db, sqlite3_prepare_v3(db->sql, sql, -1, SQLITE_PREPARE_PERSISTENT, &stmt,
						NULL));
	sqlite3_free(sql);
	return stmt;
}

static sqlite3_stmt *find_statement(struct db *db, u32 number, const char *sql)
{
	struct statement_key key = { sql, number };
	unsigned int hash = XXH3_64bits(&key, sizeof(key));
	struct db_statement *statement;
	sqlite3_stmt *stmt;

	HASH_FIND_BYHASHVALUE(hh, db->statements, &key, sizeof(key), hash, statement);
	if (statement)
		return statement->stmt;
	stmt = statement_prepare(db, expand(db, number, sql));
	if (!stmt)
		return NULL;
	statement = xzalloc(sizeof(*statement));
	statement->key = key;
	statement->stmt = stmt;
	HASH_ADD_BYHASHVALUE(hh, db->statements, key, sizeof(key), hash, statement);
	return stmt;
}

void statements_free(struct db *db)
{
	struct db_statement *statement = db->statements, *next;

	HASH_CLEAR(hh, db->statements);
	for (; statement; statement = next) {
		next = statement->hh.next;
		sqlite3_finalize(statement->stmt);
		free(statement);
	}
}

int statement_bind(sqlite3_stmt *stmt, int index, const struct db_value *value)
{
	switch (value->type) {
	case DB_IS_INT:
		return sqlite3_bind_int64(stmt, index, value->integer);
	case DB_IS_REAL:
		return sqlite3_bind_double(stmt, index, value->real);
	case DB_IS_TEXT:
		return sqlite3_bind_text(stmt, index, value->bytes, value->length, SQLITE_STATIC);
	case DB_IS_BLOB:
		return sqlite3_bind_blob(stmt, index, value->bytes, value->length, SQLITE_STATIC);
	default:
		return sqlite3_bind_null(stmt, index);
	}
}

sqlite3_stmt *db_bind(struct db *db, u32 number, const char *sql, const struct db_value *values)
{
	sqlite3_stmt *stmt = db->err ? NULL : find_statement(db, number, sql);
	int result = SQLITE_OK;

	if (!stmt)
		return NULL;
	for (int i = 0; values[i].type != DB_END && result == SQLITE_OK; i++)
		result = statement_bind(stmt, i + 1, &values[i]);
	db_check(db, result);
	return stmt;
}

bool db_next(struct db *db, sqlite3_stmt *stmt)
{
	int result = db->err ? SQLITE_DONE : sqlite3_step(stmt);

	if (result == SQLITE_ROW)
		return true;
	db_check(db, result);
	sqlite3_reset(stmt);
	return false;
}

s64 db_finish(struct db *db, sqlite3_stmt *stmt)
{
	s64 value = 0;

	while (db_next(db, stmt))
		value = sqlite3_column_int64(stmt, 0);
	return value;
}

const char *db_column_text(sqlite3_stmt *stmt, int column)
{
	return (const char *)sqlite3_column_text(stmt, column) ?: "";
}

static void run_once(struct db *db, char *sql)
{
	if (db_check(db, sql ? SQLITE_OK : SQLITE_NOMEM))
		db_check(db, sqlite3_exec(db->sql, sql, NULL, NULL, NULL));
	sqlite3_free(sql);
}

void db_script(struct db *db, u32 number, const char *sql)
{
	run_once(db, expand(db, number, sql));
}

void db_exec(struct db *db, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	run_once(db, sqlite3_vmprintf(format, args));
	va_end(args);
}
