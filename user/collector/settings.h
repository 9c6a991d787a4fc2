/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The collector's command line and config file, checked. */
#ifndef KMETRIC_COLLECTOR_SETTINGS_H
#define KMETRIC_COLLECTOR_SETTINGS_H

#include "collector/plan.h"

struct settings {
	char *name;
	u64 component_id;
	char *listen;
	struct string_list dial;
	char *key;
	bool rdma;
	char *control;
	char *region;
	u64 region_size;
	u64 history; /* 0: the default */
	char *root;
	bool free_running;
	bool check;

	/* A reload may change these. */
	u64 interval_ns; /* these two may be TIME_UNSET */
	u64 offset_ns;
	struct string_list samplers;
	struct plan_list plans;

	struct options options;
};

/* Returns OPTIONS_RUN, or an exit code after printing the help or the error. */
int settings_start(struct settings *settings, int argc, char *const *argv);
/* Loads them again, and refuses a change from @old that would take a restart. */
int settings_reload(struct settings *settings, const struct settings *old, int argc,
		    char *const *argv, struct error *error);
void settings_free(struct settings *settings);

#endif
