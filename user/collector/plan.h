/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the configuration asks of one sampler. */
#ifndef KMETRIC_COLLECTOR_PLAN_H
#define KMETRIC_COLLECTOR_PLAN_H

#include "collector/sampler.h"
#include "lib/options.h"

#define TIME_UNSET (~0ULL)

static inline u64 time_or(u64 time, u64 otherwise)
{
	return time != TIME_UNSET ? time : otherwise;
}

struct plan {
	char name[KMETRIC_SET_SIZE];
	bool enabled;
	bool asked;	 /* by name or by a section, so that its absence is a fault */
	u32 source;	 /* enum kmetric_source; 0: the cheapest */
	u64 interval_ns; /* these two may be TIME_UNSET */
	u64 offset_ns;
	const struct sampler_ops *ops; /* NULL for a built-in name */
	struct config_section options; /* the sampler's own keys */
};

struct plan_list {
	struct plan *plans;
	u32 count;
	u32 capacity;
};

/* The keys that any [sampler NAME] section may have. */
extern const struct option_spec plan_keys[];

/* Checks a [sampler NAME] section, and loads its plugin. On failure there is nothing to free. */
int plan_from_section(struct plan *plan, const struct config_section *section, struct error *error);
void plan_free(struct plan *plan);
/* Whether going from one to the other takes a restart of the sampler. */
bool plan_differs(const struct plan *a, const struct plan *b);
/* The plan's operations for that source, or NULL. For the module, those of its companion. */
const struct sampler_ops *plan_ops(const struct plan *plan, u32 source);
const char *source_name(u32 source);

/* A plan for every sampler that is built in or in @config. @names is the "samplers" setting. */
int plan_list_make(struct plan_list *list, const struct string_list *names,
		   const struct config *config, struct error *error);
void plan_list_free(struct plan_list *list);

#endif
