/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The columns of a file that make up one set, and the samples that are gathered from them. */
#ifndef KMETRIC_CLI_IMPORT_ROWSET_H
#define KMETRIC_CLI_IMPORT_ROWSET_H

#include "cli/import/names.h"

/* What a line says before its values. Hashed as bytes up to job_id. */
struct origin {
	char node[KMETRIC_NODE_SIZE];
	u64 wall_ns;
	u64 job_id;
	u64 component_id;
	u64 tick_ns;
};

struct rowset;

/* Takes the columns that have the set of places[@first], and leaves them with no role. */
int rowset_new(struct import *import, struct place *places, u32 first, u32 count,
	       struct rowset **out, struct error *error);
void rowset_free(struct rowset *rowset);

/* Whether a line has one of its rows, and not all of them. */
bool rowset_is_list(const struct rowset *rowset);

/* Reads its fields of the line. Returns false if one is bad, and @error says which. */
bool rowset_parse(struct rowset *rowset, char *const *fields, struct error *error);
/* Adds the rows that were parsed. They may be held back, for more lines of the same moment. */
int rowset_add(struct rowset *rowset, const struct origin *origin, struct error *error);
int rowset_flush(struct rowset *rowset, struct error *error);

/* Undoes what kmetric's CSV store does to text. It writes to @text. */
char *rowset_unescape(char *text);

#endif
