// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>

#include "cli/commands.h"
#include "cli/daemon.h"
#include "cli/status_text.h"
#include "lib/log.h"

enum {
	EXIT_UNHEALTHY = 1,
	EXIT_UNREACHABLE = 3
};

struct status {
	struct daemon_choice daemon;
	bool json;
	bool all;
};

static const struct option_spec table[] = {
	{ "verbose", OPTION_FLAG(struct status, all), .letter = 'v',
	  .help = "give every producer a line of its own" },
	{ "json", OPTION_FLAG(struct status, json), .help = "print JSON, a line for each daemon" },
	DAEMON_OPTIONS(struct status),
	{ 0 },
};

static const struct program program = {
	.name = "kmetric status",
	.summary = "Shows the state of running daemons. Exits with 0 if all is healthy, 1 if not,\n"
		   "and 3 if a daemon does not answer.",
	.examples = "  kmetric status\n"
		    "  kmetric status --control aggregator --json\n",
	.options = table,
	.section = "status",
};

static int ask(const struct status *status, const char *path)
{
	const char *word = "status";
	struct error error;
	json_t *reply;
	bool healthy;

	if (control_call(path, &word, 1, status->daemon.timeout_ns, &reply, &error)) {
		log_error("%s", error.text);
		return EXIT_UNREACHABLE;
	}
	if (status->json) {
		json_dumpf(reply, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
		putchar('\n');
	} else {
		status_print(reply, status->all);
	}
	healthy = json_is_true(json_object_get(reply, "healthy"));
	json_decref(reply);
	return healthy ? EXIT_SUCCESS : EXIT_UNHEALTHY;
}

int status_main(int argc, char **argv)
{
	struct string_list paths = { 0 };
	struct status status = { 0 };
	struct options options;
	struct error error;
	int worst = options_start(&program, argc, argv, &status, &options);

	if (worst != OPTIONS_RUN)
		return worst;
	if (daemon_find(&status.daemon, &paths, &error)) {
		log_error("%s", error.text);
		worst = EXIT_UNREACHABLE;
	}
	for (u32 i = 0; i < paths.count; i++) {
		int code;

		if (i && !status.json)
			putchar('\n');
		code = ask(&status, paths.items[i]);
		worst = MAX(worst, code);
	}
	string_list_free(&paths);
	options_free(&program, &status, &options);
	return worst;
}
