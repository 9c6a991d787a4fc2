/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Values as people read them. Each function's text is printable UTF-8, for free(). */
#ifndef KMETRIC_CLI_REPORT_HUMAN_H
#define KMETRIC_CLI_REPORT_HUMAN_H

#include "cli/report/result.h"

char *human_text(const char *text);
/* Numbers are rounded and carry their unit; times are local; a missing value is "-". */
char *human_cell(struct cell cell);
/* A column's or a fact's name, with blanks for underscores. */
char *human_heading(const char *name);

/* What to divide values up to @largest by, and the unit that they then have. */
char *human_scale(double largest, const char *unit, double *divisor);

/* Whether a column holds text, which is aligned left. */
bool human_column_is_text(const struct result_table *table, u32 column);

#endif
