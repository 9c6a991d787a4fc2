/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A file of checksummed records in a folder that has one writer. A record is there whole or not
 * at all. The file is ".kmetric-journal": a line that names the format, then for each record
 *
 *	u64 checksum, u32 size of the payload, u32 type, the payload
 */
#ifndef KMETRIC_STORE_JOURNAL_H
#define KMETRIC_STORE_JOURNAL_H

#include "lib/error.h"
#include "store/buffer.h"

struct journal {
	char *folder;
	char *path;
	int lock_fd;
	int fd;
	u64 size; /* of the whole records; a torn one may follow */
	bool is_torn;
};

/* Returns false for a record that makes no sense, which ends the journal there. */
typedef bool journal_fn(u32 type, const char *payload, size_t size, void *context);

/* Makes the folder if need be. -EBUSY if it has a writer. Whatever the result, end with close. */
int journal_open(struct journal *journal, const char *folder, journal_fn *replay, void *context,
		 struct error *error);
void journal_close(struct journal *journal);

int journal_append(struct journal *journal, u32 type, const struct buffer *payload, bool sync,
		   struct error *error);
/* Drops the records from @size on. */
void journal_cut(struct journal *journal, u64 size);

/* Whether someone has deleted or moved the file or its folder. journal_replace() mends that. */
bool journal_is_gone(const struct journal *journal);
/* Starts the journal over with one record. On failure the old one stands. */
int journal_replace(struct journal *journal, u32 type, const struct buffer *payload,
		    struct error *error);

#endif
