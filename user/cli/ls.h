/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The two forms in which kmetric ls prints a set. */
#ifndef KMETRIC_CLI_LS_H
#define KMETRIC_CLI_LS_H

#include "cli/ls_frame.h"
#include "lib/reader/reading.h"

struct ls_style {
	bool values;
	bool verbose;
	int node_width;
	int set_width;
	u32 nr_printed;
	struct ls_frames frames;
	struct buffer text; /* of one row */
};

/* @reading is NULL for a set that has no sample yet. */
void ls_print_text(struct ls_style *style, const struct kmetric_ring_desc *desc,
		   const struct reading *reading);
/* One member of the array. */
void ls_print_json(struct ls_style *style, const struct reading *reading);

#endif
