/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What kmetric top shows: one set name, with a line for each node and instance. */
#ifndef KMETRIC_TOP_MODEL_H
#define KMETRIC_TOP_MODEL_H

#include <uthash.h>

#include "cli/selection.h"

/* One node's set: its two latest samples, between which rates are taken. */
struct track {
	struct track_key {
		u8 incarnation[sizeof(u64)];
		char node[KMETRIC_NODE_SIZE];
	} key;
	struct reading now, before;
	bool has_before;
	u32 round; /* in which it was last seen */
	UT_hash_handle hh;
};

struct line {
	const struct track *track;
	u32 row;
	u32 position; /* before sorting */
	double key;   /* NaN sorts last */
};

struct model {
	struct selection *selection;
	char set[KMETRIC_SET_SIZE];
	struct string_list set_names; /* sorted */
	struct error problem;	      /* empty if the last update went well */

	/* Every metric that any node has in the set, less the text ones. */
	struct kmetric_metric_desc *columns;
	u32 nr_columns, columns_capacity;
	u64 *schema_ids; /* those already among the columns */
	u32 nr_schemas, schemas_capacity;

	struct track *tracks;
	struct reading spare;
	struct line *lines;
	u32 nr_lines, lines_capacity;
	u32 nr_sorted; /* the first so many are in their places */
	u32 nr_stale;  /* tracks */
	u32 round;

	int sort_column; /* -1 for the names */
	bool reverse;
	bool totals; /* counters as they are, not as rates */
};

/* Reads the source again, and sorts. */
void model_update(struct model *model);
void model_sort(struct model *model);
/* Makes sure that the first @count lines are in their places. */
void model_reach(struct model *model, u32 count);
/* Moves @step places in the list of set names. */
void model_switch(struct model *model, int step);
void model_free(struct model *model);

/* The column with that name, else the first that contains it in any letter case, else -1. */
int model_find_column(const struct model *model, const char *name);
/* A counter's rate, or the value. NaN if there is none. */
double model_cell(const struct model *model, const struct line *line, u32 column);
/* Per second, of a metric in the line's own schema. NaN if there is none. */
double line_rate(const struct line *line, u32 metric);

#endif
