// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* --help, from a program's table. */
#include "lib/options.h"

#include <stdio.h>

#include "lib/xalloc.h"

#define HELP_COLUMN 30
#define LINE_WIDTH  80

static const char *const arg_of_type[] = {
	[OPTION_TYPE_FLAG] = "",     [OPTION_TYPE_STRING] = "TEXT",
	[OPTION_TYPE_UINT] = "N",    [OPTION_TYPE_DURATION] = "D",
	[OPTION_TYPE_SIZE] = "SIZE", [OPTION_TYPE_CHOICE] = "WORD",
	[OPTION_TYPE_LIST] = "A,B",  [OPTION_TYPE_REPEATED] = "TEXT",
};

static void print_wrapped(const char *text, int column)
{
	for (bool first = true; *text; first = false) {
		int length = strcspn(text, " ");

		if (first ? column > HELP_COLUMN - 2 : column + 1 + length > LINE_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, text);
		text += length + strspn(text + length, " ");
	}
	putchar('\n');
}

static void print_option(const struct option_spec *spec)
{
	const char *help = spec->help ? spec->help : "";
	char *text = spec->preset ? xasprintf("%s (default: %s)", help, spec->preset) :
				    xstrdup(help);
	const char *arg = spec->arg ? spec->arg : arg_of_type[spec->type];
	bool negatable = spec->type == OPTION_TYPE_FLAG && spec->preset;
	int column = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

	column += printf("--%s%s%s%s", negatable ? "[no-]" : "", spec->name, *arg ? " " : "", arg);
	print_wrapped(text, column);
	free(text);
}

void options_print_help(const struct program *program)
{
	static const struct option_spec config = {
		"config", .letter = 'c', .arg = "FILE",
		.help = "read options from an INI file, as 'name = value'; the command line wins"
	};
	static const struct option_spec help = { "help", .letter = 'h', .help = "show this text" };
	static const struct option_spec version = { "version", .help = "show the version" };

	printf("Usage: %s [OPTION...]%s%s\n%s\n\n", program->name, program->args ? " " : "",
	       program->args ? program->args : "", program->summary);
	for (const struct option_spec *spec = program->options; spec->name; spec++)
		print_option(spec);
	if (program->section)
		print_option(&config);
	print_option(&help);
	print_option(&version);
	if (program->examples)
		printf("\nExamples:\n%s", program->examples);
}
