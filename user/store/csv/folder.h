/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Appends sheets to the files of a folder, all of a batch or none of it. No file stays open
 * between batches, so people may move, delete or truncate them at any time.
 */
#ifndef KMETRIC_STORE_CSV_FOLDER_H
#define KMETRIC_STORE_CSV_FOLDER_H

#include "store/csv/sheet.h"
#include "store/ledger.h"

struct folder {
	char *path;
	u64 rollover_ns;   /* 0: never */
	u64 rollover_size; /* 0: never */
	bool separate_header;
	bool sync;
};

/* On failure, or before the first batch, call folder_undo(). On success, commit the ledger. */
int folder_write(const struct folder *folder, struct sheets *sheets, struct ledger *ledger,
		 struct error *error);
/* Takes back what was written but not committed. */
int folder_undo(const struct folder *folder, struct ledger *ledger, struct error *error);

#endif
