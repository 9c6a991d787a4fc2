/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which table and column each set and metric has, and what people call them. */
#ifndef KMETRIC_STORE_SQLITE_CATALOG_H
#define KMETRIC_STORE_SQLITE_CATALOG_H

#include "lib/schema.h"
#include "store/sqlite/db.h"

/* Returns the set's id, after making its tables if it is new. */
u32 catalog_set(struct db *db, const char *name);

/*
 * Puts the column number of each metric in @numbers, after adding the columns that are missing.
 * Returns whether the set's views must be built again.
 */
bool catalog_schema(struct db *db, u32 set, const char *name, const struct schema *schema,
		    u32 *numbers);

/* Notes that a counter has passed 2^63. Returns whether that is news. */
bool catalog_note_huge(struct db *db, const char *name, u32 number);

/*
 * The name of a set's view of one kind ("samples", "rate", "percent"), for free(). It is chosen
 * at the first call, and never changes.
 */
char *catalog_view(struct db *db, const char *name, const char *kind, u32 part);

/* Takes a whole CREATE VIEW statement, and runs it unless the view is just so already. */
void catalog_define_view(struct db *db, const char *view, sqlite3_str *create);

const char *metric_kind_name(const struct kmetric_metric_desc *metric);
/* The largest value of a counter that wraps before 2^64, else NULL. */
struct db_value metric_top(const struct kmetric_metric_desc *metric);

#endif
