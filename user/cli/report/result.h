/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a report found: facts, tables and notes. Writers turn it into text, CSV, JSON or HTML. */
#ifndef KMETRIC_CLI_REPORT_RESULT_H
#define KMETRIC_CLI_REPORT_RESULT_H

#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "lib/parse.h"

struct cell {
	enum {
		CELL_IS_NONE,
		CELL_IS_TEXT,
		CELL_IS_INTEGER,
		CELL_IS_NUMBER,
		CELL_IS_TIME,
	} type;
	union {
		const char *text;
		s64 integer;
		double number;
	};
	const char *unit; /* of a number; must outlive the result: see result_keep() */
};

/* NULL text and numbers that are not finite are missing values. Text is copied. */
#define CELL_NONE	    ((struct cell){ .type = CELL_IS_NONE })
#define CELL_TEXT(value)    ((struct cell){ .type = CELL_IS_TEXT, .text = (value) })
#define CELL_INTEGER(value) ((struct cell){ .type = CELL_IS_INTEGER, .integer = (value) })
#define CELL_TIME(value)    ((struct cell){ .type = CELL_IS_TIME, .number = (value) })
#define CELL_NUMBER(value, unit_) \
	((struct cell){ .type = CELL_IS_NUMBER, .number = (value), .unit = (unit_) })

struct result_table {
	const char *name; /* for --table, and its key in JSON */
	const char *title;
	struct string_list columns;
	struct cell *cells; /* row by row */
	u32 nr_cells;
	u32 capacity;
	bool is_shown;
	struct result_table *next;
};

/* Starts zeroed. */
struct result {
	const char *chosen; /* the one table to show, or NULL */
	const char *title;
	struct result_table facts; /* one row */
	struct result_table *tables;
	struct string_list notes;
	struct string_list strings;
};

/* Text that lasts as long as the result. */
PRINTF_LIKE(2) const char *result_keep(struct result *result, const char *format, ...);
/* What the reader should know, such as what the database lacks. */
#define result_note(result, ...) string_list_add(&(result)->notes, result_keep(result, __VA_ARGS__))
void result_fact(struct result *result, const char *name, struct cell value);

/* @columns are names with blanks between. A report's first table is what --csv prints. */
struct result_table *result_table(struct result *result, const char *name, const char *title,
				  const char *columns);
/* The same for a table too long to show unasked. Returns NULL unless --table names it. */
struct result_table *result_detail(struct result *result, const char *name, const char *title,
				   const char *columns);

/* Appends cells. A row ends when it has one for each column. */
#define result_add(result, table, ...)                                        \
	result_add_cells(result, table, (const struct cell[]){ __VA_ARGS__ }, \
			 sizeof((const struct cell[]){ __VA_ARGS__ }) / sizeof(struct cell))
void result_add_cells(struct result *result, struct result_table *table, const struct cell *cells,
		      size_t count);

static inline u32 result_nr_columns(const struct result_table *table)
{
	assert(table->columns.count);
	return table->columns.count;
}

static inline u32 result_nr_rows(const struct result_table *table)
{
	return table->nr_cells / result_nr_columns(table);
}

/* Fails if the chosen table does not exist. */
int result_check_choice(const struct result *result, struct error *error);
void result_free(struct result *result);

void result_write_text(const struct result *result, FILE *out);
void result_write_csv(const struct result *result, FILE *out);
void result_write_json(const struct result *result, FILE *out);
/* One page that needs no other file. @png may be NULL. */
void result_write_html(const struct result *result, const void *png, size_t png_size, FILE *out);

#endif
