/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the command line and the config file ask of an aggregator. */
#ifndef KMETRIC_AGGREGATOR_SETTINGS_H
#define KMETRIC_AGGREGATOR_SETTINGS_H

#include "lib/hostlist.h"
#include "lib/options.h"
#include "store/store.h"

#define MAX_STORES 8

/* [producers NAME], or the same keys at the top level. */
struct group_settings {
	const char *name;
	struct string_list hosts;
	u32 transport; /* enum transport */
	bool standby;
	char *standby_for;
	u64 takeover_ns;
};

/* [store NAME], or a --store. */
struct sink_settings {
	char *spec;
	u64 queue_size;
	struct config_section rest; /* the keys that are the store's own */
};

/* [sets NAME], or the same keys at the top level. */
struct choice {
	struct string_list patterns;
	char *nodes;
	u64 interval_ns;
	bool latest;
	struct hostlist *node_list;
};

struct settings {
	char *name;
	char *listen;
	char *accept;
	struct string_list dial;
	char *key;
	char *prometheus;
	char *prometheus_token;
	char *region;
	u64 region_size;
	char *control;
	bool rdma;
	bool check;
	struct string_list store_specs;
	u64 queue_size;
	struct group_settings top_group;
	struct choice top_choice;

	struct options options;
	struct group_settings *groups; /* those of sections */
	u32 nr_groups;
	struct choice *choices;
	u32 nr_choices;
	struct sink_settings sinks[MAX_STORES];
	u32 nr_sinks;
};

extern const struct program aggregator_program;

/* Reads the sections, once options_start() or options_load() has filled in the rest. */
int settings_complete(struct settings *settings, struct error *error);
void settings_free(struct settings *settings);
/* Refuses a change that takes a restart. */
int settings_check_reload(const struct settings *old, const struct settings *new,
			  struct error *error);

/* The first choice that takes this set, or NULL if it is not to be pulled. */
const struct choice *settings_choose(const struct settings *settings, const char *node,
				     const char *set);

int producers_check(const char *list, struct error *error);

/* Whatever the result, end with sink_settings_free(). */
int sink_settings_read(struct sink_settings *sink, const struct config_section *section,
		       u64 queue_size, struct error *error);
void sink_settings_free(struct sink_settings *sink);
/* The caller frees the result's options. */
struct store_config sink_settings_config(const struct sink_settings *sink);

#endif
