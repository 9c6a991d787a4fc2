/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The views that people query. They hold no data, so they can be built again at any time. */
#ifndef KMETRIC_STORE_SQLITE_VIEWS_H
#define KMETRIC_STORE_SQLITE_VIEWS_H

#include "store/sqlite/db.h"

/* Brings a set's views up to date with its metrics. */
void views_build(struct db *db, u32 set, const char *name);
void views_build_app(struct db *db);

#endif
