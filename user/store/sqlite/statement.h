/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* For those who keep statements of their own, beside the ones that db.h keeps. */
#ifndef KMETRIC_STORE_SQLITE_STATEMENT_H
#define KMETRIC_STORE_SQLITE_STATEMENT_H

#include "store/sqlite/db.h"

/* Takes @sql, which came from SQLite's allocator. Returns NULL after a failure. */
sqlite3_stmt *statement_prepare(struct db *db, char *sql);
int statement_bind(sqlite3_stmt *stmt, int index, const struct db_value *value);
void statements_free(struct db *db);

#endif
