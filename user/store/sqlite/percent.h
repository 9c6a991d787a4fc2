/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The views that know what a set's metrics mean: cpu_percent, and the same for links. */
#ifndef KMETRIC_STORE_SQLITE_PERCENT_H
#define KMETRIC_STORE_SQLITE_PERCENT_H

#include "store/sqlite/db.h"

/* Does nothing for a set that has no such view, or lacks the metrics for it. */
void percent_build(struct db *db, const char *set);

#endif
