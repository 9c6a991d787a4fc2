// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/job_reports.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/parse.h"
#include "lib/xalloc.h"

#define VERSION "1"
/* With no collector for so long, the file starts again: a lost start is safer than a lost end. */
#define MAX_SIZE     (1 << 20)
#define BOOT_ID_SIZE 37
#define BLANKS	     " \t\r\n"

enum word {
	WORD_VERSION,
	WORD_BOOT_ID,
	WORD_TIME,
	WORD_VERB,
	WORD_ID,
	WORD_USER,
	NR_WORDS
};

/* No job outlives a boot, but the file may. */
static void read_boot_id(char id[BOOT_ID_SIZE])
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	memset(id, 0, BOOT_ID_SIZE);
	if (fd < 0 || read(fd, id, BOOT_ID_SIZE - 1) <= 0)
		id[0] = '-';
	if (fd >= 0)
		close(fd);
}

/* Takes @fd, which may be -1. */
static int write_reports(int fd, const struct job_report *reports, u32 count)
{
	FILE *file = fd < 0 ? NULL : xcheck(fdopen(fd, "a"));
	char boot_id[BOOT_ID_SIZE];
	bool failed = false;

	if (!file)
		return -1;
	read_boot_id(boot_id);
	for (const struct job_report *report = reports; report < reports + count; report++)
		failed |= fprintf(file, VERSION " %s %llu %s %s %s\n", boot_id, report->wall_ns,
				  report->ends ? "end" : "start", report->id,
				  report->user ? report->user : "") < 0;
	return fclose(file) || failed ? -1 : 0;
}

static bool is_word(const char *text)
{
	return *text && !strpbrk(text, BLANKS);
}

int job_reports_append(const char *control, const struct job_report *report, struct error *error)
{
	int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
	struct stat st;
	char *path;
	int err = 0, fd;

	if (!is_word(report->id) || (report->user && !is_word(report->user)))
		return error_set(error, -EINVAL, "a job's id and its user are one word each");
	path = xasprintf("%s" JOB_REPORTS_SUFFIX, control);
	if (!lstat(path, &st) && st.st_size > MAX_SIZE)
		unlink(path);
	fd = open(path, flags, 0644);
	if (write_reports(fd, report, 1))
		err = error_errno(error, "cannot write %s", path);
	free(path);
	return err;
}

int job_reports_replace(const char *control, const struct job_report *reports, u32 count,
			struct error *error)
{
	char *path = xasprintf("%s" JOB_REPORTS_SUFFIX, control);
	char *draft = xasprintf("%s.XXXXXX", path);
	int err = 0;

	if (write_reports(mkostemp(draft, O_CLOEXEC), reports, count) || rename(draft, path)) {
		err = error_errno(error, "cannot write %s", path);
		unlink(draft);
		/* The old one may have a job that has ended. */
		unlink(path);
	}
	free(draft);
	free(path);
	return err;
}

static int take_line(char *line, const char *boot_id, job_report_fn *take, struct error *error)
{
	bool is_whole = strchr(line, '\n');
	struct job_report report;
	char *words[NR_WORDS];

	for (int i = 0; i < NR_WORDS; i++)
		words[i] = strtok_r(line, BLANKS, &line);
	if (!is_whole || !words[WORD_ID] || strcmp(words[WORD_VERSION], VERSION))
		return error_set(error, -EINVAL, "not the report of a job, in version " VERSION);
	if (strcmp(words[WORD_BOOT_ID], boot_id))
		return 0;
	report = (struct job_report){
		.id = words[WORD_ID],
		.user = words[WORD_USER],
		.ends = strcmp(words[WORD_VERB], "start"),
	};
	if (parse_uint(words[WORD_TIME], 1, ~0ULL, &report.wall_ns, error))
		return -EINVAL;
	return take(&report, error);
}

/* The socket's folder may be one in which other users can make files. */
static FILE *open_trusted(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat st;

	if (fd < 0) {
		if (errno != ENOENT)
			log_warn("cannot read %s: %s", path, strerror(errno));
		return NULL;
	}
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && (!st.st_uid || st.st_uid == geteuid()))
		return xcheck(fdopen(fd, "r"));
	log_warn("%s is not a file of this user's or root's, and is not read", path);
	close(fd);
	return NULL;
}

bool job_reports_read(const char *control, job_report_fn *take)
{
	char *path = xasprintf("%s" JOB_REPORTS_SUFFIX, control), *line = NULL;
	FILE *file = open_trusted(path);
	char boot_id[BOOT_ID_SIZE];
	bool found = file;
	struct error error;
	size_t size = 0;

	if (found) {
		read_boot_id(boot_id);
		for (u32 number = 1; getline(&line, &size, file) > 0; number++)
			if (take_line(line, boot_id, take, &error))
				log_warn_limited("%s:%u: %s", path, number, error.text);
		fclose(file);
	}
	free(line);
	free(path);
	return found;
}
