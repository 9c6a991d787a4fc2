/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What one job's nodes did, from a little before it until a little after. */
#ifndef KMETRIC_CLI_REPORT_PROFILE_H
#define KMETRIC_CLI_REPORT_PROFILE_H

#include "cli/report/grid.h"
#include "cli/report/sweep.h"
#include "cli/report/tally.h"

/* A running job's last_seen may be this far behind its samples, in seconds. */
#define PROFILE_LAST_SEEN_LAG 600

/* A larger job is shown by these three lines, in place of one for each node. */
#define PROFILE_MAX_LINES 256
enum {
	PROFILE_LOWEST,
	PROFILE_MEAN,
	PROFILE_HIGHEST,
	PROFILE_NR_STATISTICS
};

struct profile_node {
	struct tally during;
	double before, after; /* the nearest samples outside the job, or NAN */
};

/* One quantity on every node. */
struct track {
	const char *name;
	const char *title;
	const char *unit;
	bool is_rate;

	struct profile_node *nodes;
	double highest; /* margins included */
	struct grid grid;
};

struct oom_kill {
	double time;
	u32 node;
	u32 count;
};

#define PROFILE_MAX_TRACKS 14
#define PROFILE_MAX_KILLS  1000

struct profile {
	struct report *report;
	s64 id;
	const char *own_rows; /* SQL for its instances in the job set */
	u32 nr_subjobs;	      /* if it is a whole PBS array */
	double start, end;
	double first_seen, last_seen; /* by collectors; else as those */
	double since, until;	      /* with the margins */
	struct roster roster;

	struct track tracks[PROFILE_MAX_TRACKS]; /* those that have samples */
	u32 nr_tracks;

	/* From the job's own counters, or NAN. */
	double cpu_seconds, memory_peak, memory_limit, bytes_read, bytes_written;

	struct oom_kill kills[PROFILE_MAX_KILLS]; /* the first ones */
	u32 nr_kills;
	double nr_killed; /* NAN if nothing counts them */
};

static inline bool profile_has_node_lines(const struct profile *profile)
{
	return profile->roster.count <= PROFILE_MAX_LINES;
}

/*
 * Whether a sample shows the job: a gauge taken while it ran, or a rate of a time that overlaps it.
 * The slack is for a sample that was taken a little late.
 */
static inline bool profile_covers(const struct profile *profile, const struct sweep_row *row)
{
	if (!row->seconds)
		return row->time >= profile->start && row->time <= profile->end;
	return row->time > profile->start && row->time - 0.95 * row->seconds < profile->end;
}

/* Reads the report's subject, and notes what the database lacks. Free it whatever the result. */
int profile_read(struct profile *profile, struct report *report, struct error *error);
void profile_free(struct profile *profile);

/* Reads the job's own counters. Unless @is_accounted, its times come from those too. */
void profile_read_own(struct profile *profile, bool is_accounted);
void profile_add_kills(struct profile *profile, const struct sweep_row *row, double count);

/* Adds the tracks. The other fields are filled already. */
void profile_read_tracks(struct profile *profile);
/* The time between samples about then, or 1 if there are none. */
double profile_interval(struct profile *profile);

void profile_draw(struct profile *profile, struct plot *plot);

#endif
