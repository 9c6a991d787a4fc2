/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An INI file as sections of keys and values. What they mean is for options.h. */
#ifndef KMETRIC_LIB_CONFIG_H
#define KMETRIC_LIB_CONFIG_H

#include "lib/error.h"

#define CONFIG_MAX_SIZE (64U << 20)

struct config_entry {
	char *key;    /* in lower case, with - for _ */
	char *value;  /* without quotes or comment */
	char *origin; /* "FILE:LINE" */
};

/* [KIND NAME] */
struct config_section {
	char *kind; /* in lower case; empty for the keys that precede every section */
	char *name; /* empty if there is none */
	char *origin;
	struct config_entry *entries;
	u32 nr_entries;
	u32 capacity;
};

/* Sections are in the file's order. */
struct config {
	struct config_section *sections;
	u32 nr_sections;
	u32 capacity;
};

/* On failure there is nothing to free. */
int config_read(struct config *config, const char *path, struct error *error);
void config_free(struct config *config);

/* For sections that come from elsewhere, such as the control socket. A section starts zeroed. */
void config_section_add(struct config_section *section, const char *key, const char *value,
			const char *origin);
void config_section_free(struct config_section *section);

#endif
