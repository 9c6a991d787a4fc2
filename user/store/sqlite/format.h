/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tables of a kmetric database. Every later version must open what these describe. */
#ifndef KMETRIC_STORE_SQLITE_FORMAT_H
#define KMETRIC_STORE_SQLITE_FORMAT_H

#include "store/sqlite/db.h"

#define FORMAT_APPLICATION_ID 0x6b6d7472 /* "kmtr" */
/* PRAGMA user_version. 1: the first. */
#define FORMAT_VERSION 1

/* Metric n of a set is column m<n> of part n / this. SQLite allows a view 2,000 columns. */
#define FORMAT_PART_WIDTH 1900

/* Set 0 holds the sets of all applications, a row for each value. */
#define FORMAT_APP_SET 0

void format_create(struct db *db);
void format_create_set(struct db *db, u32 set);

#endif
