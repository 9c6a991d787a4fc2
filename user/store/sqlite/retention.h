/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Deleting what is older than a cutoff. The file does not shrink: new samples reuse its pages. */
#ifndef KMETRIC_STORE_SQLITE_RETENTION_H
#define KMETRIC_STORE_SQLITE_RETENTION_H

#include "store/sqlite/db.h"

/* Deletes about @budget rows at most, so that a backlog delays no batch for long. */
void retention_delete_samples(struct db *db, u64 cutoff_ns, s64 budget);
/* Deletes the gaps and jobs before the cutoff, and what no sample refers to any longer. */
void retention_sweep(struct db *db, u64 cutoff_ns);

#endif
