// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric report is a program of its own, so that kmetric needs no SQLite. */
#include <sys/stat.h>

#include "cli/report/jobs.h"
#include "cli/report/merge.h"
#include "cli/report/when.h"
#include "lib/clock.h"
#include "lib/hostlist.h"
#include "lib/log.h"
#include "lib/options.h"

static const struct kind {
	const char *name;
	const char *subject; /* what its argument is; in brackets if it may be left out */
	int (*run)(struct report *report, struct error *error);
	const char *summary;
} kinds[] = {
	{ "job", "JOB", report_job, "each node's memory, CPU, network and I/O, and OOM kills" },
	{ "heatmap", "SET.METRIC", report_heatmap, "nodes against time" },
	{ "outliers", "SET.METRIC", report_outliers, "the nodes and jobs that stand out" },
	{ "links", "[SET]", report_links, "link utilisation and stalls over time" },
	{ "workload", NULL, report_workload, "jobs and node-hours by size and by memory" },
	{ "mpi", "JOB", report_mpi, "computation against communication, by call and by rank" },
};

static int check_plot(const char *path, struct error *error)
{
	enum plot_format format;

	return plot_format_of(path, &format, error);
}

#define FIELD(type, name) OPTION_##type(struct report_options, name)

static const struct option_spec table[] = {
	{ "db", FIELD(STRING, db), .arg = "FILE",
	  .help = "the SQLite database, with its daily files if it has any" },
	{ "since", FIELD(STRING, since), .arg = "TIME", .check = when_check,
	  .help = "from this time: 2027-01-31, '2027-01-31 08:30', -2h, Unix seconds" },
	{ "until", FIELD(STRING, until), .arg = "TIME", .check = when_check,
	  .help = "up to this time" },
	{ "nodes", FIELD(STRING, nodes), .arg = "LIST", .check = hostlist_check,
	  .help = "only these nodes, as in 'node[001-016],login*'" },
	{ "csv", FIELD(FLAG, csv), .help = "print one table as CSV" },
	{ "json", FIELD(FLAG, json), .help = "print JSON" },
	{ "table", FIELD(STRING, table), .arg = "NAME", .help = "print only this table" },
	{ "top", FIELD(UINT, top), .preset = "20", .help = "rows in a ranking; 0 for all" },
	{ "plot", FIELD(STRING, plot), .arg = "FILE", .check = check_plot,
	  .help = "draw a plot, as FILE.png or FILE.svg" },
	{ "html", FIELD(STRING, html), .arg = "FILE",
	  .help = "write one page with the tables and the plot" },
	{ "instance", FIELD(STRING, instance), .arg = "PATTERN",
	  .help = "heatmap, outliers, links: only these rows of the set, as in 'ib*'" },
	{ "coordinates", FIELD(STRING, coordinates), .arg = "FILE",
	  .help = "heatmap: add a 3-D snapshot, from lines of node, x, y and z" },
	{ "at", FIELD(STRING, at), .arg = "TIME", .check = when_check,
	  .help = "heatmap: the snapshot's time (default: that of the highest value)" },
	{ "margin", FIELD(DURATION, margin_ns),
	  .help = "job: how much to show before and after (default: a tenth of the job)" },
	{ "memory", FIELD(FLAG, memory), .preset = "yes",
	  .help = "workload: find each job's memory, which reads every sample" },
	{ 0 },
};

static struct program program = {
	.name = "kmetric report",
	.examples =
		"  kmetric report job 4242 --db metrics.db --html job.html\n"
		"  kmetric report heatmap lustre.open --db metrics.db --since -1d --plot opens.png\n"
		"  kmetric report outliers meminfo.Active --db metrics.db --nodes 'node[1-512]'\n"
		"  kmetric report workload --db metrics.db --since 2027-01-01 --csv\n",
	.options = table,
	.section = "report",
	.args = "KIND [SET.METRIC | JOB]",
	.max_args = 2,
};

static const char *summarise_kinds(struct result *result)
{
	const char *text = "Answers a question from a database. KIND is one of:\n";

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		text = result_keep(result, "%s\n  %-9s %-11s %s", text, kinds[i].name,
				   kinds[i].subject ?: "", kinds[i].summary);
	return text;
}

static int find_kind(const struct string_list *args, const struct kind **out, struct error *error)
{
	const struct kind *kind = kinds;

	while (kind < kinds + ARRAY_SIZE(kinds) &&
	       (!args->count || strcmp(kind->name, args->items[0])))
		kind++;
	if (kind == kinds + ARRAY_SIZE(kinds)) {
		if (args->count)
			error_format(error, "there is no report '%s'; the kinds are",
				     args->items[0]);
		else
			error_format(error, "say which report:");
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			error_format(error, "%s%s %s", error->text, i ? "," : "", kinds[i].name);
		return -EINVAL;
	}
	if (args->count == 1 && kind->subject && kind->subject[0] != '[')
		return error_set(error, -EINVAL, "report %s needs a %s", kind->name, kind->subject);
	if (args->count == 2 && !kind->subject)
		return error_set(error, -EINVAL, "report %s takes no argument such as '%s'",
				 kind->name, args->items[1]);
	*out = kind;
	return 0;
}

static bool is_a_database(const char *output, const char *target)
{
	struct string_list paths = { 0 };
	struct stat x, y;
	bool is_same = false;

	if (!output || stat(output, &x))
		return false;
	archive_list(target, &paths);
	for (u32 i = 0; i < paths.count && !is_same; i++)
		is_same = !stat(paths.items[i], &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
	string_list_free(&paths);
	return is_same;
}

static int settle_options(struct report *report, struct error *error)
{
	const struct report_options *options = &report->options;
	double now = clock_wall() / 1e9;

	if (!options->db)
		return error_set(error, -EINVAL, "say which database, with --db FILE");
	if (options->csv && options->json)
		return error_set(error, -EINVAL, "choose one of --csv and --json");
	if (is_a_database(options->html, options->db) || is_a_database(options->plot, options->db))
		return error_set(error, -EINVAL, "the output would overwrite the database %s",
				 options->db);
	if ((options->since && when_parse(options->since, now, &report->since, error)) ||
	    (options->until && when_parse(options->until, now, &report->until, error)) ||
	    (options->at && when_parse(options->at, now, &report->at, error)))
		return -EINVAL;
	if (report->since > report->until)
		return error_set(error, -EINVAL, "--since %s is after --until %s",
				 when_text(report->since), when_text(report->until));
	report->result.chosen = options->table;
	return 0;
}

/* To the MPI profile, job 0 is what ran outside any job. */
static bool is_of_job(const struct report *report, const struct kind *kind)
{
	return kind->run == report_job || (kind->run == report_mpi && strcmp(report->subject, "0"));
}

static int open_database(struct report *report, const struct kind *kind, struct error *error)
{
	struct archive *archive = &report->archive;
	double since = report->since, until = report->until;
	int err = archive_open(archive, report->options.db, error);

	if (err)
		return err;
	report->db = archive_borrow(archive, &archive->files[archive->count - 1]);
	if (!report->db)
		return archive_status(archive, error);
	merge_begin(report);
	if (is_of_job(report, kind) && jobs_find_subject(report, &since, &until, error))
		return -ENOENT;
	merge_names(report, since, until);
	return roster_load(&report->roster, report->db, report->options.nodes, error);
}

static int close_output(FILE *file, const char *path, struct error *error)
{
	bool failed = !file || ferror(file);

	if ((file && fclose(file)) || failed)
		return error_errno(error, "cannot write %s", path);
	return 0;
}

/* The files are opened last, so that a failure leaves an earlier plot or page as it was. */
static int write_files(struct report *report, struct error *error)
{
	const struct report_options *options = &report->options;
	enum plot_format format = PLOT_PNG;
	struct buffer image = { 0 };
	int err = 0;
	FILE *file = NULL;

	if (options->plot && !plot_has_begun(report->plot))
		return error_set(error, -ENODATA, "there is nothing to plot");
	if (options->plot) {
		err = plot_format_of(options->plot, &format, error) ?:
			      plot_render(report->plot, format, &image, error);
		if (!err && (file = fopen(options->plot, "we")))
			fwrite(image.data, 1, image.size, file);
		err = err ?: close_output(file, options->plot, error);
	}
	if (!err && options->html) {
		if (format != PLOT_PNG)
			buffer_free(&image);
		if (!image.size && plot_has_begun(report->plot))
			err = plot_render(report->plot, PLOT_PNG, &image, error);
		if (!err && (file = fopen(options->html, "we")))
			result_write_html(&report->result, image.data, image.size, file);
		err = err ?: close_output(file, options->html, error);
	}
	buffer_free(&image);
	return err;
}

static void print(const struct report *report)
{
	const struct result *result = &report->result;

	if (report->options.json) {
		result_write_json(result, stdout);
	} else if (report->options.csv) {
		result_write_csv(result, stdout);
		for (u32 i = 0; i < result->notes.count; i++)
			log_info("%s", result->notes.items[i]);
	} else {
		result_write_text(result, stdout);
	}
}

static int run(struct report *report, const struct kind *kind, struct error *error)
{
	int err = open_database(report, kind, error);

	if (report->options.plot || report->options.html)
		report->plot = plot_new();
	err = err ?: kind->run(report, error);
	/* After a failure of the database, whatever else went wrong is only its echo. */
	err = archive_status(&report->archive, error) ?: err;
	if (report->db)
		err = db_status(report->db, error) ?: err;
	err = err ?: result_check_choice(&report->result, error);
	if (err)
		return err;
	if (report->archive.count > 1)
		result_fact(&report->result, "files", CELL_INTEGER(report->archive.count));
	print(report);
	if (fflush(stdout) || ferror(stdout))
		return error_errno(error, "cannot write the output");
	return write_files(report, error);
}

int main(int argc, char **argv)
{
	struct report report = {
		.options.margin_ns = REPORT_MARGIN_UNSET,
		.since = -INFINITY,
		.until = INFINITY,
		.at = NAN,
	};
	const struct kind *kind;
	struct options options;
	struct error error;
	int status;

	/* Counting its allocations takes a lock that the threads would share. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	program.summary = summarise_kinds(&report.result);
	status = options_start(&program, argc, argv, &report.options, &options);
	if (status != OPTIONS_RUN) {
		result_free(&report.result);
		return status;
	}
	report.subject = options.args.count > 1 ? options.args.items[1] : NULL;
	if (find_kind(&options.args, &kind, &error) || settle_options(&report, &error))
		status = EXIT_USAGE;
	else
		status = run(&report, kind, &error) ? EXIT_FAILURE : EXIT_SUCCESS;
	if (status)
		log_error("%s", error.text);
	plot_free(report.plot);
	roster_free(&report.roster);
	result_free(&report.result);
	db_close(report.db);
	archive_close(&report.archive);
	options_free(&program, &report.options, &options);
	return status;
}
