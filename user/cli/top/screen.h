/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Drawing kmetric top. */
#ifndef KMETRIC_TOP_SCREEN_H
#define KMETRIC_TOP_SCREEN_H

#include "cli/top/model.h"

/* Lines of the terminal that do not scroll. */
#define SCREEN_FIXED_LINES 5

struct screen {
	int cursor;	  /* the chosen line of the table */
	int first_line;	  /* of the table */
	int first_column; /* of the table */
	int first_metric; /* of the details */
	bool paused;
	const char *prompt; /* what is being typed, or NULL */

	/* The line whose details are open. By name, since lines move. */
	bool has_details;
	char node[KMETRIC_NODE_SIZE];
	char label[KMETRIC_MAX_LABEL_SIZE + 1];
};

/* The line that is shown metric by metric, in place of the table, or NULL. */
const struct line *screen_details(const struct screen *screen, const struct model *model);
void screen_open_details(struct screen *screen, const struct line *line);
/* Also brings the cursor and the scrolling into range. */
void screen_draw(struct screen *screen, const struct model *model);

#endif
