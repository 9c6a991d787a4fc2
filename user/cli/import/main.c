// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/import/import.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/options.h"
#include "lib/text.h"

#define MAX_TITLE_LINES	     100
#define TERMINAL_PROGRESS_NS (200 * NSEC_PER_MSEC)
#define LOG_PROGRESS_NS	     (5 * NSEC_PER_SEC)

struct run {
	struct import import;
	bool has_terminal;
	bool shows_progress;
	u64 progress_ns;
	bool has_failed;
};

static int set_check(const char *name, struct error *error)
{
	if (strlen(name) < KMETRIC_SET_SIZE)
		return 0;
	return error_set(error, -EINVAL, "a set's name has at most %d bytes", KMETRIC_SET_SIZE - 1);
}

/* The C library takes a zone that it does not know for UTC, and says nothing. */
static int timezone_check(const char *name, struct error *error)
{
	char *path = xasprintf("%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", name);
	struct stat st;
	bool is_known = !stat(path, &st) && S_ISREG(st.st_mode);

	free(path);
	if (is_known || !strcmp(name, "UTC"))
		return 0;
	return error_set(error, -EINVAL, "\"%s\" is not a time zone such as Europe/Paris", name);
}

#define FIELD(type, field) OPTION_##type(struct import_settings, field)

static const struct program program = {
	.name = "kmetric import",
	.summary = "Adds CSV files of LDMS or kmetric, and the output of sacct, to a database.",
	.examples =
		"  kmetric import --db all.db /var/lib/ldms/csv\n"
		"  sacct -aXP -S 2026-01-01 -o JobID,JobIDRaw,JobName,User,State,Start,End,NodeList |\n"
		"    kmetric import --db all.db -\n",
	.options =
		(const struct option_spec[]){
			{ "db", FIELD(STRING, db), .arg = "FILE", .preset = "kmetric.db",
			  .help = "the database; an aggregator may be writing it" },
			{ "set", FIELD(STRING, set), .arg = "NAME", .check = set_check,
			  .help = "the set for an unknown sampler's columns (default: the file's name)" },
			{ "counters", FIELD(LIST, counters), .arg = "PATTERNS",
			  .help = "the unknown metrics that are counters, and so get rates" },
			{ "tick", FIELD(DURATION, tick_ns), .preset = "100ms", .min = NSEC_PER_USEC,
			  .help = "LDMS's times are rounded down to this, so that nodes share them" },
			{ "timezone", FIELD(STRING, timezone), .arg = "ZONE",
			  .check = timezone_check,
			  .help = "that of sacct's times (default: this machine's)" },
			{ 0 },
		},
	.args = "INPUT...",
	.min_args = 1,
	.max_args = UINT32_MAX,
};

static void progress_clear(struct run *run)
{
	if (run->shows_progress)
		fputs("\033[K", stderr);
	run->shows_progress = false;
}

static void before_read(struct input *input)
{
	struct run *run = container_of(input, struct run, import.input);
	char percent[16] = "", line[256], safe[72];
	struct error kept;

	/* A pipe may keep us waiting, and an aggregator must not wait with us. A failure sticks. */
	if (!input->size)
		history_flush(run->import.history, &kept);
	else
		history_flush_if_due(run->import.history, &kept);
	if (clock_mono() - run->progress_ns <
	    (run->has_terminal ? TERMINAL_PROGRESS_NS : LOG_PROGRESS_NS))
		return;
	run->progress_ns = clock_mono();
	if (input->size)
		snprintf(percent, sizeof(percent), "%u%%, ",
			 (u32)MIN((u64)gzoffset(input->file) * 100 / input->size, 100));
	snprintf(line, sizeof(line), "%.40s: %sline %llu", basename(input->path), percent,
		 (unsigned long long)input->number);
	run->shows_progress = run->has_terminal;
	if (run->has_terminal)
		fprintf(stderr, "%s\033[K\r",
			text_printable(safe, sizeof(safe), line, sizeof(line)));
	else
		log_info("%s", line);
}

static bool line_is_header(struct input *input)
{
	input->has_quotes = true;
	for (const char *separator = ",|;\t "; *separator; separator++) {
		input->separator = *separator;
		if (input_split(input) && (ldms_is_header(input) || sacct_is_header(input)))
			return true;
	}
	return false;
}

/* meminfo.1700000000 has meminfo.HEADER.1700000000, and meminfo.csv has meminfo.HEADER. */
static bool header_beside(struct input *input)
{
	const char *name = basename(input->path);
	int stem = name + strcspn(name, ".") - input->path;
	const char *rest = input->path + stem;
	int part = *rest ? 1 + (int)strcspn(rest + 1, ".") : 0;
	char *paths[] = {
		xasprintf("%.*s.HEADER%s", stem, input->path, rest),
		xasprintf("%.*s.HEADER%.*s", stem, input->path, part, rest),
		xasprintf("%.*s.HEADER", stem + part, input->path),
		xasprintf("%.*s.HEADER", stem, input->path),
	};
	char *line = input->line;
	size_t length = input->length;
	bool is_found = false;

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct input header;
		struct error absent;

		if (!is_found && !input_open(&header, paths[i], &absent)) {
			if (input_line(&header)) {
				input->line = header.line;
				input->length = header.length;
				is_found = line_is_header(input) && ldms_is_header(input);
			}
			input_close(&header);
		}
		free(paths[i]);
	}
	input->line = line;
	input->length = length;
	return is_found;
}

/* Returns 1 with the header in input->fields, and 0 for a file with nothing in it. */
static int header_find(struct input *input, struct error *error)
{
	u64 first_data = 0;
	bool has_text = false;

	while (input->number < MAX_TITLE_LINES && !first_data && input_line(input)) {
		size_t nr_digits = strspn(input->line, "0123456789");

		if (line_is_header(input))
			return 1;
		has_text |= input->line[strspn(input->line, " \t")];
		if (nr_digits && strchr(".,|", input->line[nr_digits]) &&
		    strcspn(input->line, ",|") < MIN(input->length, strcspn(input->line, " ")))
			first_data = input->number;
	}
	if (first_data && header_beside(input)) {
		input_hold(input);
		return 1;
	}
	if (!has_text || input->err)
		return 0;
	return error_set(error, -EINVAL,
			 "%s:%llu: no header comes before this, or stands in a .HEADER file: "
			 "expected LDMS's #Time,Time_usec,ProducerName,... or sacct's JobID|...",
			 input->path, (unsigned long long)(first_data ?: input->number));
}

/* Returns a failure only if the database takes no more. */
static int import_file(struct run *run, const char *path, struct error *error)
{
	struct import *import = &run->import;
	struct input *input = &import->input;
	int err = input_open(input, path, error);
	bool has_jobs = false;
	char safe[1024];

	if (err)
		goto out;
	import->nr_read = import->nr_new = 0;
	input->before_read = before_read;
	err = header_find(input, error);
	if (err > 0) {
		has_jobs = !ldms_is_header(input);
		err = has_jobs ? sacct_read(import, error) : ldms_read(import, error);
	}
	progress_clear(run);
	if (!err && input->err)
		err = error_set(error, input->err, "%s", input->error.text);
	if (!err || import->nr_read)
		printf("%s: %llu new of %llu %s\n",
		       text_printable(safe, sizeof(safe), input->path, sizeof(safe)),
		       (unsigned long long)import->nr_new, (unsigned long long)import->nr_read,
		       has_jobs ? "jobs" : "rows");
	if (input->nr_rejected)
		log_error("%s: bad lines left out: %llu", input->path,
			  (unsigned long long)input->nr_rejected);
	run->has_failed |= input->nr_rejected;
	input_close(input);
out:
	if (history_flush(import->history, &input->error))
		return error_set(error, -EIO, "%s", input->error.text);
	if (err)
		log_error("%s", error->text);
	run->has_failed |= err;
	return 0;
}

/* What stores keep beside their samples. */
static bool is_companion(const FTSENT *entry)
{
	static const char *const patterns[] = { "*.HEADER*", "*.KIND*", "gaps.log", "gaps.*.log" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], entry->fts_name, 0))
			return true;
	return entry->fts_level && entry->fts_name[0] == '.';
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static int import_path(struct run *run, char *path, struct error *error)
{
	FTSENT *entry;
	int err = 0;
	FTS *walk;

	if (!strcmp(path, "-") || !*path)
		return import_file(run, path, error);
	walk = xcheck(fts_open((char *[]){ path, NULL }, FTS_LOGICAL, by_name));
	while (!err && (entry = fts_read(walk))) {
		if (is_companion(entry))
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
			 entry->fts_info != FTS_DC &&
			 (entry->fts_info != FTS_DEFAULT || !entry->fts_level))
			err = import_file(run, entry->fts_path, error);
	}
	fts_close(walk);
	return err;
}

int main(int argc, char **argv)
{
	struct import_settings settings = { 0 };
	struct run run = { .import.settings = &settings,
			   .has_terminal = isatty(STDERR_FILENO),
			   .progress_ns = clock_mono() };
	struct options options;
	struct error error;
	int status = options_start(&program, argc, argv, &settings, &options);
	int err;

	if (status != OPTIONS_RUN)
		return status;
	if (settings.timezone)
		setenv("TZ", settings.timezone, 1);
	tzset();
	err = history_open(settings.db, &run.import.history, &error);
	if (!err) {
		for (u32 i = 0; i < options.args.count && !err; i++)
			err = import_path(&run, options.args.items[i], &error);
		err = history_close(run.import.history, &error) ?: err;
	}
	if (err)
		log_error("%s", error.text);
	options_free(&program, &settings, &options);
	return err || run.has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
