/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reads some metrics of one set from one file, a batch of whole ticks at a time.
 *
 * It goes to the tables behind the views (Documentation/sql.md, "The format"). A view looks up
 * each sample, its node, its run, its labels and its values, and for a rate all of that twice.
 * This finds a batch's samples in the index, and then reads their rows in the order of the file.
 * Each batch is one short transaction, because a long one would keep the aggregator from emptying
 * its log.
 */
#ifndef KMETRIC_CLI_REPORT_SCAN_H
#define KMETRIC_CLI_REPORT_SCAN_H

#include <uthash.h>

#include "cli/report/archive.h"
#include "cli/report/roster.h"

#define SCAN_MAX_METRICS 8

struct scan_metric {
	const char *name; /* one that is NULL, or that the file lacks, has no values */
	u32 nth;	  /* among those of that name */
	bool is_rate;
	double factor;
};

struct scan_query {
	const char *set;
	bool is_app; /* then the set has its short name, and there is one metric */
	struct scan_metric metrics[SCAN_MAX_METRICS];
	u32 nr_metrics;
	const char *where; /* SQL on "instance", or NULL */
	const struct roster *roster;
	double since, until; /* both included */
};

/* The rows of a sample that the query wants. */
struct scan_layout {
	s64 id;
	u32 nr_holders;
	u32 nr_rows;
	struct scan_label {
		char *instance;
		s64 nth;
		s64 position;
		s64 top; /* of an application's counter */
	} *rows;
	UT_hash_handle hh;
};

struct scan_run {
	s64 job_id; /* 0 for none, several or unknown */
	s64 incarnation;
	const s64 *tops; /* by metric: the largest value of a narrow counter, or 0 */
	bool is_imported;
	bool is_wanted;
};

struct scan_sample {
	s64 id;
	double time;
	u32 node; /* in the roster */
	bool after_gap;
	s64 previous_id; /* of the series' previous sample in this file, or 0 */
	/* That sample's place in the batch, if it is not the node's last that the scan gave; else 0. */
	u32 previous;
	s64 mono_ns;
	struct scan_run run; /* unless that is wanted, the sample is of no use */
	struct scan_layout *layout;
	size_t first_value; /* in the batch; a value for each row and metric */
};

/* Fill the first four, and zero the rest. */
struct scan {
	struct archive *archive;
	const struct archive_file *file;
	const struct scan_query *query;
	bool is_backward;

	/* The batch, in the order of time. Samples that are only others' previous ones follow. */
	struct scan_sample *samples;
	u32 nr_samples;
	/* These hold any 64-bit integer exactly. NAN if missing. */
	long double *values;

	double next; /* where the next batch starts; NAN at the end */
	struct scan_state *state;
};

void scan_start(struct scan *scan);
/* Replaces the batch, perhaps with an empty one. A failure ends the scan, and sticks to the archive. */
void scan_fetch(struct scan *scan);
void scan_end(struct scan *scan);

bool scan_has_rates(const struct scan_query *query);

/* A layout lasts until the next batch, or for as long as it is held. These take NULL too. */
struct scan_layout *scan_layout_hold(struct scan_layout *layout);
void scan_layout_drop(struct scan_layout *layout);

#endif
