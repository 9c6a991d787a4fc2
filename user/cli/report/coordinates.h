/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A file of nodes' places: a line for each, with its name and x, y and z. With a header, the
 * columns may come in any order and among others.
 */
#ifndef KMETRIC_CLI_REPORT_COORDINATES_H
#define KMETRIC_CLI_REPORT_COORDINATES_H

#include "cli/report/roster.h"

#define COORDINATES_MAX_SIZE (64U << 20)

struct place {
	double at[3];
	u32 line; /* of the file; 0 if it has no such node */
};

/* Fills @places, which start zeroed, by node. Fails if the file names none of the roster. */
int coordinates_read(const char *path, const struct roster *roster, struct place *places,
		     struct error *error);
/* The same from the file's bytes. */
int coordinates_parse(const char *path, const char *bytes, size_t size, const struct roster *roster,
		      struct place *places, struct error *error);

#endif
