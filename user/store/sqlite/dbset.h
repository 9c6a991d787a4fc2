/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A writer's handle on one set's tables, and the rows of values that it puts there. */
#ifndef KMETRIC_STORE_SQLITE_DBSET_H
#define KMETRIC_STORE_SQLITE_DBSET_H

#include <uthash.h>

#include "lib/schema.h"
#include "store/sqlite/db.h"

struct dbset {
	u32 id;
	char name[KMETRIC_SET_SIZE]; /* empty for FORMAT_APP_SET */
	bool is_job_set;

	/* These hold for one transaction, since an import may write between two of them. */
	bool is_loaded;
	bool views_are_stale;
	s64 last_sample;
	s64 last_row;
	u64 last_tick_ns;

	struct binding *bindings;
	UT_hash_handle hh;
};

struct dbset *dbset_new(struct db *db, const char *name);
void dbset_free(struct dbset *table);

/* Comes before a transaction's first write to the table. */
void dbset_load(struct db *db, struct dbset *table);
/* Appends the values of a sample, and returns the number of rows that they took. */
u32 dbset_put(struct db *db, struct dbset *table, const struct schema *schema,
	      const struct kmetric_sample *sample);
/* Comes before the commit. */
void dbset_flush(struct db *db, struct dbset *table);

#endif
