/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the samples of a roster's nodes in one set's index, a batch of whole ticks at a time. */
#ifndef KMETRIC_CLI_REPORT_PICKER_H
#define KMETRIC_CLI_REPORT_PICKER_H

#include "cli/report/roster.h"

/* A look-up costs as much as stepping over this many rows. */
#define PICKER_NEAR 4

/* @node is its index in the roster. */
typedef void picker_fn(s64 id, double time, u32 node, void *context);

struct picker {
	u32 set;
	struct file_node *nodes; /* by their ids in the file */
	u32 nr_ids;
	u32 goal; /* of samples in a batch */
};

/* Returns whether the file knows any of the nodes. */
bool picker_init(struct picker *picker, struct db *db, u32 set, const struct roster *roster);
void picker_free(struct picker *picker);

/* Gives a batch from the time @from towards @to. Returns where the next one starts, or NAN. */
double picker_run(struct picker *picker, struct db *db, double from, double to, bool is_backward,
		  picker_fn *take, void *context);

#endif
