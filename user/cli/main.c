// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>

#include "cli/commands.h"
#include "lib/log.h"
#include "lib/options.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "ls", ls_main, "list metric sets and their values" },
	{ "top", external_main, "watch a node or a cluster live" },
	{ "report", external_main, "answer questions from a database, with plots" },
	{ "import", external_main, "add LDMS's CSV files and sacct's jobs to a database" },
	{ "status", status_main, "show the health of samplers, producers and stores" },
	{ "ctl", ctl_main, "change a running daemon" },
	{ "noise", noise_main, "measure what disturbs a busy CPU" },
	{ "keygen", keygen_main, "make a key for a cluster" },
	{ "simulate", simulate_main, "serve simulated nodes, to try an aggregator" },
};

static int print_usage(FILE *out, int status)
{
	fputs("Usage: kmetric COMMAND [OPTION...]\n"
	      "Reads, queries and controls the cluster monitor. COMMAND is one of:\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
	fputs("\n"
	      "  -h, --help                  show this text, or after a COMMAND its options\n"
	      "      --version               show the version\n"
	      "\nExamples:\n"
	      "  kmetric ls -l meminfo\n"
	      "  kmetric status\n"
	      "  kmetric report job 4242 --db metrics.db\n",
	      out);
	return status;
}

static int run(int argc, char **argv)
{
	if (!argc)
		return print_usage(stderr, EXIT_USAGE);
	if (!strcmp(argv[0], "help") && argc > 1)
		return run(2, (char *[]){ argv[1], "--help", NULL });
	if (!strcmp(argv[0], "help") || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h"))
		return print_usage(stdout, EXIT_SUCCESS);
	if (!strcmp(argv[0], "--version")) {
		puts("kmetric " KMETRIC_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i].name))
			return commands[i].run(argc, argv);
	log_error("unknown command '%s'; 'kmetric --help' lists them", argv[0]);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	int status = run(argc - 1, argv + 1);

	if (fflush(stdout) || ferror(stdout)) {
		log_error("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
