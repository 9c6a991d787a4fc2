// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/place.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "collector/scan.h"

#define MAX_LEVELS 3

#define NUMBER	     "+([0-9])"
#define SLURM_SCOPE  "?(*_)slurmstepd.scope"
#define SLURM_OPAQUE "s?????????????"
#define PBS_SERVICE  "@(pbs_jobs|pbspro).service"
#define PBS_JOB	     "[0-9]*"

/*
 * Each starts at the root of a hierarchy. Users can give any name to cgroups of their own, but
 * those lie deeper.
 */
static const struct scheme {
	enum cgroup_version version;
	u32 nr_shared;			    /* levels that are there without the scheduler */
	const char *levels[MAX_LEVELS + 1]; /* the last is the job */
} schemes[] = {
	{ CGROUP_V2, 1, { "*.slice", SLURM_SCOPE, "@(job_" NUMBER "|" SLURM_OPAQUE ")" } },
	{ CGROUP_V2, 0, { PBS_SERVICE, "@(jobs|jobid)", PBS_JOB } },
	{ CGROUP_V1, 0, { "slurm?(_*)", "uid_" NUMBER, "job_" NUMBER } },
	{ CGROUP_V1, 0, { PBS_SERVICE, "@(jobs|jobid)", PBS_JOB } },
	{ CGROUP_V1, 0, { "@(torque|pbspro)", PBS_JOB } },
};

struct job_name job_name_of(u64 id)
{
	struct job_name name = { .id = id };

	snprintf(name.label, sizeof(name.label), "%llu", id);
	return name;
}

/* Moves past an array's index. A server's name may start with digits too. */
static bool scan_index(const char **text, u64 *index)
{
	char opener = **text;
	const char *p = *text + 1;

	if (!opener || !strchr("[-.", opener) || !scan_digits(&p, index))
		return false;
	if (opener == '[' ? *p++ != ']' : opener == '.' && *p)
		return false;
	*text = p;
	return true;
}

bool job_name_parse(struct job_name *name, const char *text)
{
	u64 id, index;

	/* Stores hold ids as signed numbers. */
	if (!scan_digits(&text, &id) || !id || id > LLONG_MAX)
		return false;
	*name = job_name_of(id);
	if (scan_index(&text, &index) &&
	    snprintf(name->label, sizeof(name->label), "%llu[%llu]", id, index) > JOB_LABEL_SIZE)
		return false;
	return !*text || *text == '.';
}

static bool name_job(struct job_name *name, const char *folder)
{
	if (folder[0] == 's') {
		name->id = 0;
		return !name_copy(name->label, sizeof(name->label), folder);
	}
	scan_prefix(&folder, "job_");
	return job_name_parse(name, folder);
}

static enum place_kind scheme_match(const struct scheme *scheme, const char *path,
				    struct place *place)
{
	const char *next = path;

	place->uid = UID_UNKNOWN;
	for (u32 level = 0;; level++) {
		const char *end = strchrnul(next, '/');
		char folder[NAME_MAX + 1];
		u64 uid;

		snprintf(folder, sizeof(folder), "%.*s", (int)(end - next), next);
		if (fnmatch(scheme->levels[level], folder, FNM_EXTMATCH))
			return PLACE_ELSEWHERE;
		if (!scheme->levels[level + 1]) {
			place->length = end - path;
			return name_job(&place->name, folder) ? PLACE_JOB : PLACE_ELSEWHERE;
		}
		if (scan_prefix(&next, "uid_") && scan_digits(&next, &uid) && uid < UID_UNKNOWN)
			place->uid = uid;
		if (!*end)
			return level < scheme->nr_shared ? PLACE_ON_THE_WAY : PLACE_SCHEDULER;
		next = end + 1;
	}
}

void place_classify(struct place *place, const char *path, enum cgroup_version version)
{
	place->kind = PLACE_ELSEWHERE;
	for (size_t i = 0; i < ARRAY_SIZE(schemes) && place->kind == PLACE_ELSEWHERE; i++)
		if (schemes[i].version == version)
			place->kind = scheme_match(&schemes[i], path, place);
}
