/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the readers of the two formats share. */
#ifndef KMETRIC_CLI_IMPORT_IMPORT_H
#define KMETRIC_CLI_IMPORT_IMPORT_H

#include "cli/import/input.h"
#include "lib/parse.h"
#include "store/sqlite/history.h"

struct import_settings {
	char *db;
	char *set;
	u64 tick_ns;
	struct string_list counters;
	char *timezone;
};

/* The import of one file. */
struct import {
	const struct import_settings *settings;
	struct history *history;
	struct input input;
	u64 nr_read; /* rows or jobs */
	u64 nr_new;
};

/*
 * A reader starts with a header in input.fields, and reads to the end of the file. A bad row is
 * reported with input_reject() and passed over. A failure ends the file.
 */
bool ldms_is_header(const struct input *input);
int ldms_read(struct import *import, struct error *error);

bool sacct_is_header(const struct input *input);
int sacct_read(struct import *import, struct error *error);

#endif
