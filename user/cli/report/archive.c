// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/archive.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/xalloc.h"
#include "store/sqlite/daily.h"

/* How far a node's clock may be ahead of the file system's, in seconds. */
#define CLOCK_SLACK 86400

void archive_list(const char *target, struct string_list *paths)
{
	if (!access(target, F_OK))
		string_list_add(paths, target);
	daily_list(target, paths);
}

static int connect_to(const char *path, struct db **out, struct error *error)
{
	struct stat st;
	int err;

	if (stat(path, &st))
		return error_errno(error, "cannot open the database %s", path);
	if (!S_ISREG(st.st_mode))
		return error_set(error, -EINVAL, "%s is not a database file", path);
	err = db_open(path, DB_READER, out, error);
	if (err)
		return err;
	/* A column that is not there must be an error, and not a string that counts as 0. */
	sqlite3_db_config((*out)->sql, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	/* Scans never come back to a page, and a small cache stays in the CPU's. */
	db_script(*out, 0, "PRAGMA cache_size = -1024");
	return 0;
}

void archive_survey(struct archive *archive, struct archive_file *file)
{
	struct db *db = file->is_surveyed ? NULL : archive_borrow(archive, file);
	sqlite3_stmt *sets;

	if (!db)
		return;
	file->is_surveyed = true;
	file->first = INFINITY;
	file->last = -INFINITY;
	for (sets = db_query(db, 0, "SELECT id FROM _sets"); db_next(db, sets);) {
		sqlite3_stmt *ends =
			db_query(db, sqlite3_column_int(sets, 0),
				 "SELECT ifnull((SELECT min(time) FROM _ticks_#), 9e999), "
				 "  ifnull((SELECT max(time) FROM _ticks_#), -9e999)");

		while (db_next(db, ends)) {
			file->first = fmin(file->first, sqlite3_column_double(ends, 0));
			file->last = fmax(file->last, sqlite3_column_double(ends, 1));
		}
	}
	/* An aggregator may be adding to it. */
	if (file == &archive->files[archive->count - 1])
		file->last = INFINITY;
	archive_return(archive, db);
}

/* Opening a file costs milliseconds, and there may be years of them. Its date costs nothing. */
static double find_written(const char *path)
{
	char *log = xasprintf("%s-wal", path);
	struct stat st;
	double written = stat(path, &st) ? INFINITY : (double)st.st_mtime;

	if (!stat(log, &st) && st.st_size)
		written = fmax(written, st.st_mtime);
	free(log);
	return written + CLOCK_SLACK;
}

int archive_open(struct archive *archive, const char *target, struct error *error)
{
	struct string_list paths = { 0 };
	int err = -ENODATA;
	struct db *db;
	u32 count;

	pthread_mutex_init(&archive->lock, NULL);
	archive_list(target, &paths);
	if (!paths.count)
		string_list_add(&paths, target);
	for (count = paths.count + 1; count > 1 && err == -ENODATA;)
		err = connect_to(paths.items[--count - 1], &db, error);
	archive->files = xzalloc(count * sizeof(*archive->files));
	for (u32 i = 0; !err && i < count; i++) {
		double written = i + 1 < count && strcmp(paths.items[i], target) ?
					 find_written(paths.items[i]) :
					 INFINITY;

		archive->files[archive->count++] = (struct archive_file){ xstrdup(paths.items[i]),
									  written, -INFINITY,
									  .last = written };
	}
	if (!err)
		archive_return(archive, db);
	string_list_free(&paths);
	return err;
}

void archive_close(struct archive *archive)
{
	while (archive->nr_idle)
		db_close(archive->idle[--archive->nr_idle]);
	while (archive->count)
		free(archive->files[--archive->count].path);
	free(archive->files);
}

static struct db *take_idle(struct archive *archive, u32 index)
{
	struct db *db = archive->idle[index];

	for (archive->nr_idle--; index < archive->nr_idle; index++)
		archive->idle[index] = archive->idle[index + 1];
	return db;
}

struct db *archive_borrow(struct archive *archive, const struct archive_file *file)
{
	struct db *db = NULL;

	pthread_mutex_lock(&archive->lock);
	for (u32 i = archive->nr_idle; !archive->err && !db && i--;)
		if (!strcmp(archive->idle[i]->path, file->path))
			db = take_idle(archive, i);
	if (!archive->err && !db)
		archive->err = connect_to(file->path, &db, &archive->error);
	if (archive->err == -ENODATA)
		archive->err = 0;
	pthread_mutex_unlock(&archive->lock);
	return db;
}

void archive_return(struct archive *archive, struct db *db)
{
	pthread_mutex_lock(&archive->lock);
	archive->err = archive->err ?: db_status(db, &archive->error);
	if (archive->nr_idle == ARCHIVE_MAX_IDLE)
		db_close(take_idle(archive, 0));
	archive->idle[archive->nr_idle++] = db;
	pthread_mutex_unlock(&archive->lock);
}

int archive_status(const struct archive *archive, struct error *error)
{
	if (archive->err)
		*error = archive->error;
	return archive->err;
}
