/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where LDMS's files and columns belong among kmetric's sets and metrics. */
#ifndef KMETRIC_CLI_IMPORT_NAMES_H
#define KMETRIC_CLI_IMPORT_NAMES_H

#include "cli/import/import.h"
#include "lib/schema.h"

enum role {
	ROLE_NONE,
	ROLE_VALUE,
	ROLE_LABEL,   /* it names the line's row */
	ROLE_INDEX,   /* the same, where nothing better does */
	ROLE_ENABLED, /* a 0 means that the row is not there */
};

/* What a column is. */
struct place {
	enum role role;
	char set[KMETRIC_SET_SIZE];
	bool has_rows;
	char label[KMETRIC_MAX_LABEL_SIZE]; /* empty if another column gives it */
	struct kmetric_metric_desc metric;
	bool is_known; /* so its type is not a guess */
	u32 times;
};

/* The set that a file's name suggests. */
void names_of_file(const char *path, char set[KMETRIC_SET_SIZE]);

/*
 * Fills a place for each of the @count names that is not NULL. @set is the file's own, and gets
 * what belongs in no other.
 */
int names_place(const struct import_settings *settings, const char *set, char *const *names,
		u32 count, struct place *places, struct error *error);

#endif
