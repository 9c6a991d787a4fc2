/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Between the files behind options.h: filling a table's fields from one source of values. */
#ifndef KMETRIC_LIB_OPTIONS_TABLE_H
#define KMETRIC_LIB_OPTIONS_TABLE_H

#include "lib/options.h"

#define OPTIONS_MAX 128

/* The file, a section or the command line. */
struct option_source {
	const struct option_spec *table;
	void *values;
	const char *origins[OPTIONS_MAX]; /* where this source first set each option */
};

static inline bool option_is_list(const struct option_spec *spec)
{
	return spec->type == OPTION_TYPE_LIST || spec->type == OPTION_TYPE_REPEATED;
}

int options_preset(const struct option_spec *table, void *values, struct error *error);
int option_source_set(struct option_source *source, const struct option_spec *spec,
		      const char *value, const char *origin, struct error *error);
int option_source_read(struct option_source *source, const struct config_section *section,
		       struct config_section *rest, struct error *error);
/* The name that @word is probably a slip for, or NULL. */
const char *options_nearest(const struct option_spec *table, const char *word);

#endif
