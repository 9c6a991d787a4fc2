// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening a database, its writers' locks, its transactions and its write-ahead log. */
#include "store/sqlite/db.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/xalloc.h"
#include "store/sqlite/format.h"
#include "store/sqlite/statement.h"

#define PAGE_BYTES 8192
/* The log is copied into the file when it reaches this size... */
#define WAL_COPY_PAGES ((16 << 20) / PAGE_BYTES)
/* ...and if readers make it grow to this, the writer waits for them, then ever less often. */
#define WAL_WAIT_PAGES ((64 << 20) / PAGE_BYTES)

/*
 * A tick appends to a few pages of each table. To catch up, a batch inserts under every tick of
 * the outage in turn, and needs a page for each.
 */
#define MIN_CACHE_BYTES (1U << 20)
#define MAX_CACHE_BYTES (32U << 20)

/* A store's caller tries again, and wants its thread back soon. People would rather wait. */
#define AGGREGATOR_PATIENCE_MS 2000
#define PATIENCE_MS	       60000

/*
 * Closing any descriptor of a file drops the locks that SQLite holds on it in this process. So a
 * second writer in the process is found in this list, before it opens anything.
 */
static LIST_HEAD(, db) writers;
static pthread_mutex_t writers_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_written_here(const char *path)
{
	struct stat st;
	struct db *db;

	if (stat(path, &st))
		return false;
	LIST_FOREACH(db, &writers, writers)
		if (db->device == st.st_dev && db->inode == st.st_ino)
			return true;
	return false;
}

/* Each role locks one byte at the start of the file. SQLite's own locks lie at 1 GiB. */
static int take_role(struct db *db, struct error *error)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = db->role, .l_len = 1 };
	struct stat st;
	int fd, err;

	if (is_written_here(db->path))
		return error_set(error, -EBUSY, "%s is named by two stores", db->path);
	fd = open(db->path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
	if (fd < 0)
		return error_errno(error, "cannot open %s", db->path);
	if (fstat(fd, &st) || !S_ISREG(st.st_mode) || st.st_size == 1) {
		/* SQLite takes a file of one byte for an empty one. */
		err = error_set(error, -EPROTO, "%s: file is not a database", db->path);
	} else if (!fcntl(fd, F_OFD_SETLK, &lock)) {
		db->lock_fd = fd;
		db->device = st.st_dev;
		db->inode = st.st_ino;
		LIST_INSERT_HEAD(&writers, db, writers);
		return 0;
	} else if (errno == EAGAIN || errno == EACCES) {
		err = error_set(error, -EBUSY, "%s is being written by another %s", db->path,
				db->role == DB_AGGREGATOR ? "aggregator" : "import");
	} else {
		err = error_errno(error, "cannot lock %s", db->path);
	}
	close(fd);
	return err;
}

bool db_is_empty(struct db *db)
{
	return !db_run(db, 0, "PRAGMA application_id") && !db_run(db, 0, "PRAGMA user_version") &&
	       !db_run(db, 0, "SELECT count(*) FROM sqlite_schema");
}

static int check_format(struct db *db, struct error *error)
{
	bool empty = db_is_empty(db);
	s64 id = db_run(db, 0, "PRAGMA application_id");
	s64 version = db_run(db, 0, "PRAGMA user_version");

	if (db->err)
		return db_status(db, error);
	if (empty && db->role == DB_READER)
		return error_set(error, -ENODATA, "%s is empty", db->path);
	if (!empty && id != FORMAT_APPLICATION_ID)
		return error_set(error, -EPROTO, "%s is not a kmetric database", db->path);
	if (version > FORMAT_VERSION)
		return error_set(
			error, -EPROTO,
			"%s has format %lld, from a newer kmetric; this one knows format %d",
			db->path, version, FORMAT_VERSION);
	return 0;
}

static int note_wal_size(void *context, sqlite3 *sql, const char *name, int pages)
{
	struct db *db = context;

	(void)sql;
	(void)name;
	db->wal_pages = pages;
	return SQLITE_OK;
}

static u64 cache_bytes_wanted(const struct db *db)
{
	return MIN(roundup(db->batch_bytes / 2 + 1, MIN_CACHE_BYTES), MAX_CACHE_BYTES);
}

static void fit_cache(struct db *db)
{
	db->cache_bytes = cache_bytes_wanted(db);
	db_exec(db, "PRAGMA cache_size = -%llu", db->cache_bytes >> 10);
}

void db_expect_bytes(struct db *db, u32 size)
{
	db->batch_bytes += size;
	if (cache_bytes_wanted(db) > db->cache_bytes)
		fit_cache(db);
}

static void prepare_to_write(struct db *db)
{
	int keep = 1;

	/* Whoever cannot write to the folder can read the database only if its log exists. */
	sqlite3_file_control(db->sql, "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
	db_exec(db,
		"PRAGMA page_size = %d; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
		"PRAGMA journal_size_limit = %d;"
		"PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY",
		PAGE_BYTES, 2 * WAL_COPY_PAGES * PAGE_BYTES);
	fit_cache(db);
	sqlite3_wal_hook(db->sql, note_wal_size, db);
	db->wal_pages_to_wait_at = WAL_WAIT_PAGES;
}

static int connect_to(struct db *db, struct error *error)
{
	int flags = db->role == DB_READER ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
	/* With a folder in front, ":memory:" and "file:x" are files like any other. */
	char *name = xasprintf("%s%s", db->path[0] == '/' ? "" : "./", db->path);
	int err = sqlite3_open_v2(name, &db->sql, flags | SQLITE_OPEN_NOMUTEX, NULL);
	bool had_log;

	free(name);
	if (!db_check(db, err))
		return db_status(db, error);
	had_log = !access(sqlite3_filename_wal(sqlite3_db_filename(db->sql, "main")), F_OK);
	sqlite3_busy_timeout(db->sql,
			     db->role == DB_AGGREGATOR ? AGGREGATOR_PATIENCE_MS : PATIENCE_MS);
	err = check_format(db, error);
	if (err) {
		/* Closing would copy a stranger's log into its file. */
		sqlite3_db_config(db->sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log, NULL);
		return err;
	}
	/* A job's nodes are read one after the other, and share most of their pages. */
	if (db->role == DB_READER)
		db_script(db, 0, "PRAGMA cache_size = -131072");
	else
		prepare_to_write(db);
	return db_status(db, error);
}

int db_open(const char *path, enum db_role role, struct db **out, struct error *error)
{
	struct db *db = xzalloc(sizeof(*db));
	int err = 0;

	db->path = xstrdup(path);
	db->role = role;
	db->lock_fd = -1;
	if (role != DB_READER) {
		pthread_mutex_lock(&writers_lock);
		/* Spares a lock for each allocation. It is refused once SQLite is in use. */
		sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
		err = take_role(db, error);
		pthread_mutex_unlock(&writers_lock);
	}
	if (!err)
		err = connect_to(db, error);
	if (err)
		db_close(db);
	else
		*out = db;
	return err;
}

void db_close(struct db *db)
{
	if (!db)
		return;
	statements_free(db);
	sqlite3_close(db->sql);
	if (db->lock_fd >= 0) {
		pthread_mutex_lock(&writers_lock);
		LIST_REMOVE(db, writers);
		close(db->lock_fd);
		pthread_mutex_unlock(&writers_lock);
	}
	free(db->path);
	free(db);
}

bool db_has_moved(const struct db *db)
{
	struct stat st;

	if (stat(db->path, &st))
		return errno == ENOENT;
	return st.st_dev != db->device || st.st_ino != db->inode;
}

bool db_is_deleted(const struct db *db)
{
	struct stat st;

	return !fstat(db->lock_fd, &st) && !st.st_nlink;
}

static void lock_turnstile(struct db *db, int command, short type)
{
	fcntl(db->lock_fd, command, &(struct flock){ .l_type = type, .l_start = 2, .l_len = 1 });
}

/*
 * SQLite's lock has no queue, and an import would take it back before a waiting aggregator woke.
 * So the aggregator holds a third byte while it waits, and an import must pass that first.
 */
void db_begin(struct db *db)
{
	bool yields = db->role == DB_IMPORTER;

	lock_turnstile(db, yields ? F_OFD_SETLKW : F_OFD_SETLK, F_WRLCK);
	if (yields)
		lock_turnstile(db, F_OFD_SETLK, F_UNLCK);
	db->batch_bytes = 0;
	db_run(db, 0, "BEGIN IMMEDIATE");
	lock_turnstile(db, F_OFD_SETLK, F_UNLCK);
	if (db_is_empty(db))
		format_create(db);
}

/*
 * The log starts over only at a moment when no reader uses it, and readers that overlap never
 * leave one. Waiting makes one: readers that start meanwhile use the file alone.
 */
static void trim_wal(struct db *db)
{
	int mode = SQLITE_CHECKPOINT_PASSIVE;

	if (db->wal_pages < WAL_COPY_PAGES) {
		db->wal_pages_to_wait_at = WAL_WAIT_PAGES;
		return;
	}
	if (db->wal_pages >= db->wal_pages_to_wait_at) {
		db->wal_pages_to_wait_at = db->wal_pages + db->wal_pages / 2;
		mode = SQLITE_CHECKPOINT_RESTART;
	}
	/* The transaction stands whatever comes of this. */
	if (sqlite3_wal_checkpoint_v2(db->sql, NULL, mode, NULL, NULL) == SQLITE_OK &&
	    mode == SQLITE_CHECKPOINT_RESTART)
		db->wal_pages_to_wait_at = WAL_WAIT_PAGES;
}

void db_commit(struct db *db)
{
	db_run(db, 0, "COMMIT");
	if (db->err)
		return;
	trim_wal(db);
	if (2 * cache_bytes_wanted(db) < db->cache_bytes)
		fit_cache(db);
}

void db_rollback(struct db *db)
{
	bool was_full = db->err && db->err != -EAGAIN;

	db->err = 0;
	if (!sqlite3_get_autocommit(db->sql))
		db_run(db, 0, "ROLLBACK");
	db->err = 0;
	/* If it was the log that could not grow, this lets it start over. */
	if (was_full)
		sqlite3_wal_checkpoint_v2(db->sql, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
}
