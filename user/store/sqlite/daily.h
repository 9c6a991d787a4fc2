/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A database for each day of UTC: for the target "data.db", "data-2027-01-31.db" and so on. */
#ifndef KMETRIC_STORE_SQLITE_DAILY_H
#define KMETRIC_STORE_SQLITE_DAILY_H

#include "lib/parse.h"

/* For free(). Later days have names that sort later. */
char *daily_path(const char *target, u64 ns);
/* Appends the paths of the days that have a file, oldest first. */
void daily_list(const char *target, struct string_list *paths);
/* Deletes the files of the days that ended before the cutoff, except @current. */
void daily_delete(const char *target, u64 cutoff_ns, const char *current);

/* Deletes the log and the index that go with a database. */
void daily_unlink_log(const char *path);

#endif
