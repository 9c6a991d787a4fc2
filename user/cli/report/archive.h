/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The files that --db names: the file itself if it is there, and its daily files. */
#ifndef KMETRIC_CLI_REPORT_ARCHIVE_H
#define KMETRIC_CLI_REPORT_ARCHIVE_H

#include <pthread.h>

#include "lib/parse.h"
#include "store/sqlite/db.h"

/* There may be years of files, so only this many connections stay open between uses. */
#define ARCHIVE_MAX_IDLE 12

struct archive_file {
	char *path;
	double written;	    /* it knows of nothing that happened later */
	double first, last; /* its samples lie within these, which archive_survey() moves in */
	bool is_surveyed;
};

/* Starts zeroed. */
struct archive {
	struct archive_file *files; /* the days come last, and in order */
	u32 count;

	pthread_mutex_t lock; /* for the rest */
	struct db *idle[ARCHIVE_MAX_IDLE];
	u32 nr_idle;
	int err;
	struct error error;
};

void archive_list(const char *target, struct string_list *paths);
/* Opens only the newest file that is not empty, which becomes the last. Whatever the result, end with archive_close(). */
int archive_open(struct archive *archive, const char *target, struct error *error);
void archive_close(struct archive *archive);

/* Not while other threads use the archive. */
void archive_survey(struct archive *archive, struct archive_file *file);

static inline bool archive_overlaps(const struct archive_file *file, double since, double until)
{
	return file->first <= until && file->last >= since;
}

/*
 * A connection that only reads, for this thread alone until it is returned. A failure, be it to
 * open the file or on a connection that was returned, sticks: from then on this gives NULL. So
 * does an empty file, which is no failure.
 */
struct db *archive_borrow(struct archive *archive, const struct archive_file *file);
void archive_return(struct archive *archive, struct db *db);
int archive_status(const struct archive *archive, struct error *error);

#endif
