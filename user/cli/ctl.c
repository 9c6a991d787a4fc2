// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>

#include "cli/commands.h"
#include "cli/ctl_job.h"
#include "cli/show.h"
#include "lib/control.h"
#include "lib/log.h"

struct ctl {
	struct daemon_choice daemon;
	bool json;
};

static const struct option_spec table[] = {
	DAEMON_OPTIONS(struct ctl),
	{ "json", OPTION_FLAG(struct ctl, json), .help = "print the reply as JSON" },
	{ 0 },
};

static const struct program program = {
	.name = "kmetric ctl",
	.summary = "Gives a running daemon a command. Options go before the first word.",
	.examples = "  kmetric ctl help\n"
		    "  kmetric ctl --control collector sampler stop vmstat\n",
	.options = table,
	.section = "ctl",
	.args = "WORD...",
	.min_args = 1,
	.max_args = ~0U,
	.args_end_options = true,
};

static bool is_lines(const json_t *result)
{
	for (size_t i = 0; i < json_array_size(result); i++)
		if (!json_is_string(json_array_get(result, i)))
			return false;
	return json_is_array(result);
}

static void print_result(const json_t *result, bool json)
{
	if (!json && json_is_string(result)) {
		show_line(json_string_value(result));
	} else if (!json && is_lines(result)) {
		for (size_t i = 0; i < json_array_size(result); i++)
			show_line(json_string_value(json_array_get(result, i)));
	} else if (json || !json_is_null(result)) {
		json_dumpf(result, stdout,
			   JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_ENSURE_ASCII |
				   JSON_REAL_PRECISION(15));
		putchar('\n');
	}
}

/* A command changes things, so it never goes to a daemon by guess. */
static int refuse_several(const struct string_list *paths, struct error *error)
{
	error_format(error, "several daemons are running; choose with --control:");
	for (u32 i = 0; i < paths->count; i++) {
		const char *file = basename(paths->items[i]);

		error_format(error, "%s %.*s", error->text, (int)strcspn(file, "."), file);
	}
	return -ENOTUNIQ;
}

static int call(const struct ctl *ctl, const struct string_list *words, json_t **result,
		struct error *error)
{
	struct string_list paths = { 0 };
	int err = daemon_find(&ctl->daemon, &paths, error);

	if (!err && paths.count > 1)
		err = refuse_several(&paths, error);
	if (!err)
		err = control_call(paths.items[0], (const char *const *)words->items, words->count,
				   ctl->daemon.timeout_ns, result, error);
	if (err && err != -EREMOTEIO && paths.count < 2)
		err = ctl_job_keep(&ctl->daemon, words, err, error);
	string_list_free(&paths);
	return err;
}

int ctl_main(int argc, char **argv)
{
	struct options options;
	struct ctl ctl = { 0 };
	json_t *result = NULL;
	struct error error;
	int err, status = options_start(&program, argc, argv, &ctl, &options);

	if (status != OPTIONS_RUN)
		return status;
	err = ctl_job_resolve(&options.args, &error) ?: call(&ctl, &options.args, &result, &error);
	if (err)
		log_error("%s", error.text);
	else if (result)
		print_result(result, ctl.json);
	json_decref(result);
	options_free(&program, &ctl, &options);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
