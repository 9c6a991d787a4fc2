// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>

#include "cli/commands.h"
#include "cli/noise/record.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/options.h"

struct noise {
	char *cpus;
	u64 quantum_ns;
	u64 duration_ns;
	u64 threshold_ns;
	char *region;
	char *save;
	char *plot;
	bool json;
};

static const struct option_spec table[] = {
	{ "cpus", OPTION_STRING(struct noise, cpus), .arg = "LIST",
	  .help = "the CPUs to test, as 0-3,8 (default: all that this process may use)" },
	{ "duration", OPTION_DURATION(struct noise, duration_ns), .letter = 'd', .preset = "10s",
	  .min = NSEC_PER_MSEC, .max = 86400 * NSEC_PER_SEC, .help = "how long to run" },
	{ "quantum", OPTION_DURATION(struct noise, quantum_ns), .preset = "100us",
	  .min = NSEC_PER_USEC, .max = NSEC_PER_SEC, .help = "how long the work should take" },
	{ "threshold", OPTION_DURATION(struct noise, threshold_ns), .preset = "1us", .min = 10,
	  .max = NSEC_PER_SEC, .help = "the shortest delay that counts as a disturbance" },
	{ "region", OPTION_STRING(struct noise, region), .arg = "PATH",
	  .help = "the region that has the noise set (default: this node's)" },
	{ "save", OPTION_STRING(struct noise, save), .arg = "FILE",
	  .help = "keep the run as JSON, to show or compare later" },
	{ "plot", OPTION_STRING(struct noise, plot), .arg = "FILE", .check = records_check_plot,
	  .help = "draw it into a .png or .svg file" },
	{ "json", OPTION_FLAG(struct noise, json), .help = "print JSON" },
	{ 0 },
};

static const struct program program = {
	.name = "kmetric noise",
	.summary = "Measures what disturbs a busy CPU, by timing a fixed quantum of work over and\n"
		   "over. Given a saved run it shows that instead, and given two it compares them.",
	.examples = "  kmetric noise --cpus 2-7 --duration 1m --plot noise.png\n"
		    "  kmetric noise --save before.json\n"
		    "  kmetric noise before.json after.json\n",
	.options = table,
	.section = "noise",
	.args = "[RUN [RUN]]",
	.max_args = 2,
};

static int measure(const struct noise *noise, struct record *record, struct error *error)
{
	struct measurement measurement = {
		.cpus = noise->cpus,
		.quantum_ns = noise->quantum_ns,
		.duration_ns = noise->duration_ns,
		.threshold_ns = noise->threshold_ns,
	};
	int err = measurement_run(&measurement, error);

	if (!err)
		*record = (struct record){ "", record_new(&measurement, noise->region) };
	measurement_destroy(&measurement);
	return err;
}

static int load(const struct string_list *paths, struct record *records, struct error *error)
{
	static const char *const settings[] = { "quantum_ns", "duration_ns", "threshold_ns" };

	for (u32 i = 0; i < paths->count; i++) {
		int err = record_load(paths->items[i], &records[i].json, error);

		if (err)
			return err;
		records[i].label = paths->items[i];
	}
	for (size_t i = 0; paths->count == 2 && i < ARRAY_SIZE(settings); i++)
		if (number_at(records[0].json, settings[i]) !=
		    number_at(records[1].json, settings[i]))
			log_warn("the runs differ in --%.*s", (int)strcspn(settings[i], "_"),
				 settings[i]);
	return 0;
}

static int save(const struct buffer *bytes, const char *path, struct error *error)
{
	FILE *file = fopen(path, "we");

	if (!file)
		return error_errno(error, "cannot write %s", path);
	fwrite(bytes->data, 1, bytes->size, file);
	return ferror(file) | fclose(file) ? error_errno(error, "cannot write %s", path) : 0;
}

/* The text comes first, so that a file that cannot be written does not cost the whole run. */
static int present(const struct noise *noise, const struct record *records, u32 count,
		   struct error *error)
{
	json_t *json = count == 1 ? json_incref(records[0].json) : records_compare(records);
	struct buffer text = { 0 }, image = { 0 };
	int err = 0;

	record_dump(json, &text);
	if (noise->json)
		fwrite(text.data, 1, text.size, stdout);
	else
		records_print(records, count);
	if (noise->save)
		err = save(&text, noise->save, error);
	if (!err && noise->plot)
		err = records_plot(records, count, noise->plot, &image, error) ?:
			      save(&image, noise->plot, error);
	buffer_free(&image);
	buffer_free(&text);
	json_decref(json);
	return err;
}

int noise_main(int argc, char **argv)
{
	struct record records[2] = { 0 };
	struct noise noise = { 0 };
	struct options options;
	struct error error;
	int err, status = options_start(&program, argc, argv, &noise, &options);

	if (status != OPTIONS_RUN)
		return status;
	err = options.args.count ? load(&options.args, records, &error) :
				   measure(&noise, records, &error);
	status = err == -EINVAL && !options.args.count ? EXIT_USAGE : EXIT_FAILURE;
	if (!err)
		err = present(&noise, records, MAX(options.args.count, 1), &error);
	if (err)
		log_error("%s", error.text);
	json_decref(records[0].json);
	json_decref(records[1].json);
	options_free(&program, &noise, &options);
	return err ? status : EXIT_SUCCESS;
}
