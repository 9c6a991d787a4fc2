// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/csv/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/clock.h"
#include "store/csv/tail.h"

#define HEADER_EXTENSION ".HEADER"

enum columns {
	COLUMNS_NONE,
	COLUMNS_OURS,
	COLUMNS_OTHER
};

/* Room for a folder that has a lock file in it, and any name of ours. The kernel refuses more. */
struct path {
	char text[PATH_MAX + 1024];
};

static struct path path_of(const struct folder *folder, const char *base, const char *extension)
{
	struct path path;

	stpcpy(stpcpy(stpcpy(stpcpy(path.text, folder->path), "/"), base), extension);
	return path;
}

/* With @may_be_rows, a first line that is no header says nothing. */
static enum columns read_columns(const char *path, const struct buffer *header, bool may_be_rows)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	enum columns columns = COLUMNS_OTHER;
	char *line;
	ssize_t n;

	if (fd < 0)
		return COLUMNS_NONE;
	line = xzalloc(header->size);
	n = pread(fd, line, header->size, 0);
	if (n <= 0 || (may_be_rows && line[0] != '#'))
		columns = COLUMNS_NONE;
	else if ((size_t)n == header->size && !memcmp(line, header->data, n))
		columns = COLUMNS_OURS;
	free(line);
	close(fd);
	return columns;
}

/* Whose columns the files of @base have, by the first line or else by a separate header. */
static enum columns columns_of(const struct folder *folder, const struct sheet *sheet,
			       const char *base)
{
	enum columns separate = read_columns(path_of(folder, base, HEADER_EXTENSION).text,
					     &sheet->header, false);

	return read_columns(path_of(folder, base, sheet->extension).text, &sheet->header, separate != COLUMNS_NONE) ?:
		       separate;
}

static bool stem_is_claimed(const struct sheet *sheet)
{
	for (const struct sheet *other = sheet->first_of_stem; other; other = other->next_of_stem)
		if (other != sheet && other->base && !strcmp(other->base, sheet->stem))
			return true;
	return false;
}

/* The first list of columns owns the plain name, and the others have their hash in theirs. */
static int choose_base(const struct folder *folder, struct sheet *sheet, struct error *error)
{
	char *hashed = xasprintf("%s.%016llx", sheet->stem,
				 (u64)XXH3_64bits(sheet->header.data, sheet->header.size));
	enum columns plain = columns_of(folder, sheet, sheet->stem);
	enum columns own = columns_of(folder, sheet, hashed);
	bool keeps_name = sheet->base ? !strcmp(sheet->base, sheet->stem) : own == COLUMNS_NONE;

	free(sheet->base);
	sheet->base = hashed;
	if (plain == COLUMNS_OURS ||
	    (plain == COLUMNS_NONE && keeps_name && !stem_is_claimed(sheet)))
		sheet->base[strlen(sheet->stem)] = '\0';
	else if (own == COLUMNS_OTHER)
		return error_set(error, -EEXIST, "%s has other columns; move it away",
				 path_of(folder, hashed, sheet->extension).text);
	return 0;
}

static bool is_due(const struct folder *folder, const struct sheet *sheet, const struct stat *st)
{
	u64 written_ns = st->st_mtim.tv_sec * NSEC_PER_SEC + st->st_mtim.tv_nsec;

	/* Files are stamped with the coarse clock. */
	return (folder->rollover_size && st->st_size + sheet->lines.size > folder->rollover_size) ||
	       (folder->rollover_ns &&
		written_ns / folder->rollover_ns !=
			clock_read(CLOCK_REALTIME_COARSE) / folder->rollover_ns);
}

/* Names the file after the time of its last write. */
static int roll_over(const struct folder *folder, const struct sheet *sheet, const struct stat *st,
		     struct error *error)
{
	struct path from = path_of(folder, sheet->base, sheet->extension), to;
	char ending[64];
	size_t length;
	struct tm tm;

	length = strftime(ending, sizeof(ending), ".%Y%m%dT%H%M%SZ", gmtime_r(&st->st_mtime, &tm));
	for (u32 n = 1;; n++) {
		if (n > 1)
			snprintf(ending + length, sizeof(ending) - length, "_%04u%s", n,
				 sheet->extension);
		else
			stpcpy(ending + length, sheet->extension);
		to = path_of(folder, sheet->base, ending);
		if (access(to.text, F_OK))
			break;
	}
	return rename(from.text, to.text) ? error_errno(error, "cannot rename %s", from.text) : 0;
}

static int write_header_file(const struct folder *folder, const struct sheet *sheet,
			     struct error *error)
{
	struct path path = path_of(folder, sheet->base, HEADER_EXTENSION);
	struct path fresh = path_of(folder, ".kmetric-header", ".new");
	int fd, err = 0;

	if (!access(path.text, F_OK))
		return 0;
	fd = open(fresh.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd < 0 || buffer_write(&sheet->header, fd) || (folder->sync && fdatasync(fd)) ||
	    rename(fresh.text, path.text))
		err = error_errno(error, "cannot write %s", path.text);
	if (fd >= 0)
		close(fd);
	return err;
}

static void make_parent(struct path path)
{
	*strrchr(path.text, '/') = '\0';
	mkdir(path.text, 0777);
}

/* For a file that is not as the last batch left it: creates it, and sees what must lead. */
static int inspect(const struct folder *folder, struct sheet *sheet, struct error *error)
{
	struct path path = path_of(folder, sheet->base, sheet->extension);
	char last = '\n';
	struct stat st;
	int fd, err = 0;

	make_parent(path);
	fd = open(path.text, O_RDWR | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
	if (fd < 0)
		return error_errno(error, "cannot open %s", path.text);
	if (fstat(fd, &st) || !S_ISREG(st.st_mode))
		err = error_set(error, -EINVAL, "%s is not a regular file", path.text);
	else if (st.st_size && pread(fd, &last, 1, st.st_size - 1) < 0)
		err = error_errno(error, "cannot read %s", path.text);
	close(fd);
	if (err)
		return err;
	sheet->inode = st.st_ino;
	sheet->size = st.st_size;
	/* Another program's torn line is not ours to cut, but ours must not be glued to it. */
	if (last != '\n')
		buffer_add_text(&sheet->lead, "\n");
	if (folder->separate_header)
		return write_header_file(folder, sheet, error);
	if (!st.st_size)
		buffer_add(&sheet->lead, sheet->header.data, sheet->header.size);
	return 0;
}

static bool stat_sheet(const struct folder *folder, const struct sheet *sheet, struct stat *st)
{
	return sheet->base && !stat(path_of(folder, sheet->base, sheet->extension).text, st) &&
	       st->st_size;
}

static int prepare(const struct folder *folder, struct sheet *sheet, struct error *error)
{
	struct stat st;
	bool exists = stat_sheet(folder, sheet, &st);
	bool is_as_left = exists && st.st_ino == sheet->inode && (u64)st.st_size == sheet->size &&
			  !sheet->lead.size;
	int err = 0;

	sheet->lead.size = 0;
	if (!is_as_left) {
		err = choose_base(folder, sheet, error);
		exists = stat_sheet(folder, sheet, &st);
	}
	if (!err && exists && is_due(folder, sheet, &st)) {
		err = roll_over(folder, sheet, &st, error);
		is_as_left = false;
	}
	return err || is_as_left ? err : inspect(folder, sheet, error);
}

static int append(const struct folder *folder, struct sheet *sheet, struct error *error)
{
	struct path path = path_of(folder, sheet->base, sheet->extension);
	int fd = open(path.text, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC);
	struct stat st;
	int err = 0;

	if (fd < 0)
		return error_errno(error, "cannot open %s", path.text);
	if (fstat(fd, &st) || st.st_ino != sheet->inode || (u64)st.st_size != sheet->size)
		err = error_set(error, -EAGAIN, "%s changed as it was being written", path.text);
	else if (buffer_write(&sheet->lead, fd) || buffer_write(&sheet->lines, fd) ||
		 (folder->sync && fdatasync(fd)))
		err = error_errno(error, "cannot write %s", path.text);
	/* NFS reports a full disk here. */
	if (close(fd) && !err)
		err = error_errno(error, "cannot write %s", path.text);
	if (!err) {
		sheet->size += sheet->lead.size + sheet->lines.size;
		sheet->lead.size = 0;
	}
	return err;
}

int folder_write(const struct folder *folder, struct sheets *sheets, struct ledger *ledger,
		 struct error *error)
{
	struct buffer tails = { 0 };
	struct sheet *sheet;
	int err = 0;

	for (sheet = STAILQ_FIRST(&sheets->batch); sheet && !err;
	     sheet = STAILQ_NEXT(sheet, batch)) {
		err = prepare(folder, sheet, error);
		if (!err)
			tail_describe(&tails, sheet,
				      path_of(folder, sheet->base, sheet->extension).text +
					      strlen(folder->path) + 1);
	}
	if (!err && tails.size)
		err = ledger_intend(ledger, &tails, folder->sync, error);
	buffer_free(&tails);
	for (sheet = STAILQ_FIRST(&sheets->batch); sheet && !err; sheet = STAILQ_NEXT(sheet, batch))
		err = append(folder, sheet, error);
	return err;
}

int folder_undo(const struct folder *folder, struct ledger *ledger, struct error *error)
{
	int err = tails_cut(ledger_unfinished(ledger), folder->path, error);

	if (!err)
		ledger_undone(ledger);
	return err;
}
