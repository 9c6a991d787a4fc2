// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A job's own counters, from its rows in the job set. A PBS array has a row for each member. */
#include "cli/report/profile.h"

#include "lib/xalloc.h"

#define TAIL_SECONDS 120

enum {
	OWN_START,
	OWN_END,
	OWN_CPU,
	OWN_PEAK,
	OWN_LIMIT,
	OWN_READ,
	OWN_WRITTEN,
	OWN_KILLS,
	NR_OWN
};

static const char *const own_metrics[NR_OWN] = { "start_time",	"end_time",	"cpu_time",
						 "memory_peak", "memory_limit", "read_bytes",
						 "write_bytes", "oom_kills" };

/* The job, or one member of the array, on one node. Its values only rise, so the highest is the last. */
struct part {
	struct part_key {
		u32 node;
		u32 member; /* its index in the array, plus 1; or 0 */
	} key;
	double values[NR_OWN];
	double first, last; /* the times of its rows */
	double nr_noted;    /* of its kills */
	UT_hash_handle hh;
};

struct own {
	struct profile *profile;
	struct sweep sweep;
	struct part *parts;
	bool is_array;
};

static struct part *add_row(struct own *own, const struct sweep_row *row)
{
	const char *bracket = strchr(row->instance, '[');
	struct part_key key = {
		roster_find(&own->profile->roster, own->sweep.query.roster->names[row->node]),
		bracket ? strtoul(bracket + 1, NULL, 10) + 1 : 0,
	};
	u32 hash = XXH3_64bits(&key, sizeof(key));
	struct part *part;

	HASH_FIND_BYHASHVALUE(hh, own->parts, &key, sizeof(key), hash, part);
	if (!part) {
		part = xzalloc(sizeof(*part));
		*part = (struct part){ key, .first = row->time, .last = row->time };
		memcpy(part->values, row->values, sizeof(part->values));
		HASH_ADD_BYHASHVALUE(hh, own->parts, key, sizeof(key), hash, part);
	}
	for (int i = 0; i < NR_OWN; i++)
		part->values[i] = fmax(part->values[i], row->values[i]);
	part->first = MIN(part->first, row->time);
	part->last = MAX(part->last, row->time);
	own->is_array |= key.member;
	return part;
}

static void take_totals(const struct sweep_row *row, void *context)
{
	add_row(context, row);
}

static void take_totals_and_kills(const struct sweep_row *row, void *context)
{
	struct own *own = context;
	struct part *part = add_row(own, row);
	double rise = row->values[OWN_KILLS] - part->nr_noted;
	struct sweep_row seen = *row;

	seen.node = part->key.node;
	if (rise >= 0) {
		profile_add_kills(own->profile, &seen, rise);
		part->nr_noted += rise;
	}
}

/*
 * A node's last rows have its totals. The rest is read only if they are missing or show a kill, or
 * if other members of an array may have run there before.
 */
static void find_parts(struct own *own)
{
	struct profile *profile = own->profile;
	bool *is_whole = xzalloc(profile->roster.count);
	struct scan_query *query = &own->sweep.query;
	struct string_list names = { 0 };
	struct roster rest;

	query->roster = &profile->roster;
	query->since = MAX(profile->start, profile->end - TAIL_SECONDS);
	query->until = profile->last_seen + PROFILE_LAST_SEEN_LAG;
	sweep_run(profile->report, &own->sweep, take_totals, own);
	for (const struct part *part = own->parts; part && !own->is_array; part = part->hh.next) {
		is_whole[part->key.node] = part->values[OWN_KILLS] == 0;
		if (is_whole[part->key.node])
			profile->nr_killed = 0;
	}
	for (u32 node = 0; node < profile->roster.count; node++)
		if (!is_whole[node])
			string_list_add(&names, profile->roster.names[node]);
	roster_init(&rest, &names);
	query->roster = &rest;
	/* Members that were running when the collector started have no start time. */
	query->since = profile->first_seen;
	sweep_run(profile->report, &own->sweep, take_totals_and_kills, own);
	query->roster = NULL;
	roster_free(&rest);
	string_list_free(&names);
	free(is_whole);
}

/* A sum that is NAN until it has a term. */
static void accumulate(double *sum, double term)
{
	if (!isnan(term))
		*sum = fmax(*sum, 0) + term;
}

static void sum_up(struct profile *profile, const struct part *parts)
{
	for (const struct part *part = parts; part; part = part->hh.next) {
		accumulate(&profile->cpu_seconds, part->values[OWN_CPU] / 1e6);
		accumulate(&profile->bytes_read, part->values[OWN_READ]);
		accumulate(&profile->bytes_written, part->values[OWN_WRITTEN]);
		profile->memory_peak = fmax(profile->memory_peak, part->values[OWN_PEAK]);
		profile->memory_limit = fmax(profile->memory_limit, part->values[OWN_LIMIT]);
	}
}

static void find_times(struct profile *profile, const struct part *parts)
{
	double start = NAN, end = NAN, last = NAN;
	bool has_ended = true;

	for (const struct part *part = parts; part; part = part->hh.next) {
		start = fmin(start, fmin(part->values[OWN_START], part->first));
		end = fmax(end, part->values[OWN_END]);
		last = fmax(last, part->last);
		has_ended = has_ended && !isnan(part->values[OWN_END]);
	}
	if (profile->report->subjob)
		profile->start = profile->end = start;
	profile->start = fmin(profile->start, start);
	profile->end = has_ended && !isnan(end) ? end : fmax(profile->end, last);
}

static int compare_members(const struct part *a, const struct part *b)
{
	return (a->key.member > b->key.member) - (a->key.member < b->key.member);
}

static u32 count_members(struct own *own)
{
	u32 count = 0, member = 0;

	HASH_SORT(own->parts, compare_members);
	for (const struct part *part = own->parts; part; part = part->hh.next) {
		count += part->key.member != member;
		member = part->key.member;
	}
	return count;
}

/* The array's nodes give way to those of the one member. */
static void narrow_roster(struct profile *profile, const struct part *parts)
{
	struct string_list names = { 0 };
	struct roster whole = profile->roster;

	for (const struct part *part = parts; part; part = part->hh.next)
		string_list_add(&names, whole.names[part->key.node]);
	roster_init(&profile->roster, &names);
	for (struct oom_kill *kill = profile->kills; kill < profile->kills + profile->nr_kills;
	     kill++)
		kill->node = roster_find(&profile->roster, whole.names[kill->node]);
	roster_free(&whole);
	string_list_free(&names);
}

void profile_read_own(struct profile *profile, bool is_accounted)
{
	struct own own = { .profile = profile,
			   .sweep = { .query = { .set = "job", .nr_metrics = NR_OWN } } };
	struct report *report = profile->report;
	struct part *part, *next;

	profile->own_rows = own.sweep.query.where =
		report->subjob ? lookup_sql(report, "instance = %Q", report->subjob) :
				 lookup_sql(report, "instance = '%lld' OR instance GLOB '%lld[[]*'",
					    profile->id, profile->id);
	for (int i = 0; i < NR_OWN; i++)
		own.sweep.query.metrics[i] = (struct scan_metric){ own_metrics[i], .factor = 1 };
	find_parts(&own);
	sum_up(profile, own.parts);
	/* An array has an end time as soon as one of its members has ended. */
	if (!is_accounted || own.is_array)
		find_times(profile, own.parts);
	if (report->subjob)
		narrow_roster(profile, own.parts);
	else
		profile->nr_subjobs = count_members(&own);
	part = own.parts;
	HASH_CLEAR(hh, own.parts);
	for (; part; part = next) {
		next = part->hh.next;
		free(part);
	}
}
