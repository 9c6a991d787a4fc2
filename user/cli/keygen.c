// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/commands.h"
#include "lib/key.h"
#include "lib/log.h"
#include "lib/options.h"

static const struct program program = {
	.name = "kmetric keygen",
	.summary = "Writes a new key, which every daemon of a cluster then takes with --key.",
	.examples = "  kmetric keygen /etc/kmetric/key\n",
	.options = (const struct option_spec[]){ { 0 } },
	.args = "FILE",
	.min_args = 1,
	.max_args = 1,
};

int keygen_main(int argc, char **argv)
{
	struct options options;
	struct error error;
	int status = options_start(&program, argc, argv, NULL, &options);

	if (status != OPTIONS_RUN)
		return status;
	status = key_generate(options.args.items[0], &error) ? EXIT_FAILURE : EXIT_SUCCESS;
	if (status)
		log_error("%s", error.text);
	options_free(&program, NULL, &options);
	return status;
}
