/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The lines of a batch, gathered by the file that they are for. */
#ifndef KMETRIC_STORE_CSV_SHEET_H
#define KMETRIC_STORE_CSV_SHEET_H

#include <sys/queue.h>
#include <sys/types.h>
#include <uthash.h>

#include "store/buffer.h"

/* Lines of one name and one list of columns. */
struct sheet {
	char *stem;	       /* the file's path in the folder, less its ending */
	const char *extension; /* ".csv" */
	struct buffer header;  /* one whole line */
	struct buffer lines;
	bool is_listed;
	STAILQ_ENTRY(sheet) batch;

	struct sheet *next_of_stem;
	struct sheet *first_of_stem;
	UT_hash_handle hh;

	/* For folder.c: the file that it chose, and how it left it. */
	char *base;
	ino_t inode;
	u64 size;
	struct buffer lead; /* goes before the lines */
};

struct sheets {
	struct sheet *by_stem;
	STAILQ_HEAD(, sheet) batch; /* those that have lines */
};

void sheets_init(struct sheets *sheets);
void sheets_free(struct sheets *sheets);
struct sheet *sheets_find(struct sheets *sheets, const char *stem, const char *extension,
			  const struct buffer *header);
/* Ends a batch. */
void sheets_clear(struct sheets *sheets);

static inline struct buffer *sheet_lines(struct sheets *sheets, struct sheet *sheet)
{
	if (!sheet->is_listed)
		STAILQ_INSERT_TAIL(&sheets->batch, sheet, batch);
	sheet->is_listed = true;
	return &sheet->lines;
}

#define SHEET_STEM_SIZE(name_size) (3 * (name_size))

/* Makes a name safe as part of a path, in a way that can be undone: "a/b.c" is "a%2Fb%2Ec". */
char *sheet_escape(char *out, const char *name);

#endif
