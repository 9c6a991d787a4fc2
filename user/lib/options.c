// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Loading a program's options from its config file and its command line. */
#include "lib/options_table.h"

#include <getopt.h>
#include <stdio.h>

#include "lib/log.h"
#include "lib/xalloc.h"

/* What getopt_long() returns, above the letters. */
enum {
	CODE_ARGUMENT = 1,
	CODE_VERSION = 256,
	CODE_ROW,
	CODE_NEGATED = CODE_ROW + OPTIONS_MAX
};

struct syntax {
	struct option longs[2 * OPTIONS_MAX + 4];
	char shorts[2 * OPTIONS_MAX + 8];
	struct string_list negations;
};

/* Options in the order given, kept until the file has been read. */
struct given {
	const struct option_spec *spec;
	const char *value;
};

static void syntax_build(struct syntax *syntax, const struct program *program)
{
	char *letter = stpcpy(syntax->shorts, program->args_end_options ? "+:h" : "-:h");
	struct option *option = syntax->longs;

	*option++ = (struct option){ "help", no_argument, NULL, 'h' };
	*option++ = (struct option){ "version", no_argument, NULL, CODE_VERSION };
	if (program->section) {
		*option++ = (struct option){ "config", required_argument, NULL, 'c' };
		letter = stpcpy(letter, "c:");
	}
	for (int row = 0; program->options[row].name; row++) {
		const struct option_spec *spec = &program->options[row];
		bool flag = spec->type == OPTION_TYPE_FLAG;
		char negation[64];

		*option++ = (struct option){ spec->name,
					     flag ? optional_argument : required_argument, NULL,
					     CODE_ROW + row };
		if (spec->letter)
			letter += sprintf(letter, "%c%s", spec->letter, flag ? "" : ":");
		if (!flag)
			continue;
		snprintf(negation, sizeof(negation), "no-%s", spec->name);
		string_list_add(&syntax->negations, negation);
		*option++ = (struct option){ syntax->negations.items[syntax->negations.count - 1],
					     no_argument, NULL, CODE_NEGATED + row };
	}
}

static struct given given_of(const struct option_spec *table, int code)
{
	if (code >= CODE_NEGATED)
		return (struct given){ &table[code - CODE_NEGATED], "no" };
	if (code >= CODE_ROW)
		table += code - CODE_ROW;
	else
		while (table->letter != code)
			table++;
	return (struct given){ table, optarg ? optarg : "yes" };
}

static int refuse_option(const struct program *program, const char *word, struct error *error)
{
	const char *nearest;
	char name[64];

	if (word[1] != '-')
		return error_set(error, -EINVAL, "unknown option '-%c'; see --help", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	if (optopt)
		return error_set(error, -EINVAL, "--%s takes no value", name);
	nearest = options_nearest(program->options, name);
	if (nearest)
		return error_set(error, -EINVAL, "unknown option '--%s'; did you mean '--%s'?",
				 name, nearest);
	return error_set(error, -EINVAL, "unknown option '--%s'; see --help", name);
}

/* *@given ends with a zeroed element. */
static int scan(const struct program *program, int argc, char *const *argv, struct options *options,
		struct given **given, struct error *error)
{
	struct syntax syntax = { 0 };
	u32 count = 0, capacity = 0;
	int code, err = 0, at = 1;

	syntax_build(&syntax, program);
	*given = xgrow(NULL, &capacity, 1, sizeof(**given));
	optind = 0;
	while (!err && (code = getopt_long(argc, argv, syntax.shorts, syntax.longs, NULL)) != -1) {
		if (code == '?') {
			err = refuse_option(program, argv[at], error);
		} else if (code == ':') {
			err = error_set(error, -EINVAL, "%s needs a value", argv[at]);
		} else if (code == CODE_ARGUMENT) {
			string_list_add(&options->args, optarg);
		} else if (code == 'h' || code == CODE_VERSION) {
			options->action = code == 'h' ? OPTIONS_HELP : OPTIONS_VERSION;
		} else if (code == 'c' && options->config_path) {
			err = error_set(error, -EINVAL, "only one config file can be given");
		} else if (code == 'c') {
			options->config_path = xstrdup(optarg);
		} else {
			*given = xgrow(*given, &capacity, count + 2, sizeof(**given));
			(*given)[count++] = given_of(program->options, code);
		}
		at = optind;
	}
	while (!err && optind < argc)
		string_list_add(&options->args, argv[optind++]);
	string_list_free(&syntax.negations);
	return err;
}

static int check_args(const struct program *program, const struct string_list *args,
		      struct error *error)
{
	if (args->count > program->max_args)
		return error_set(error, -EINVAL, "unexpected argument '%s'; see --help",
				 args->items[program->max_args]);
	if (args->count < program->min_args)
		return error_set(error, -EINVAL, "an argument is missing: %s %s", program->name,
				 program->args);
	return 0;
}

static int check_kind(const struct program *program, const struct config_section *section,
		      struct error *error)
{
	struct error known;

	error_format(&known, "[%s]", program->section);
	for (const char *const *kind = program->section_kinds; kind && *kind; kind++) {
		if (strcmp(*kind, section->kind))
			error_format(&known, "%s, [%s NAME]", known.text, *kind);
		else if (*section->name)
			return 0;
		else
			return error_set(error, -EINVAL, "%s: the section needs a name: [%s NAME]",
					 section->origin, *kind);
	}
	return error_set(error, -EINVAL, "%s: unknown section [%s%s%s]; there are %s",
			 section->origin, section->kind, *section->name ? " " : "", section->name,
			 known.text);
}

static int compare_headings(const void *left, const void *right)
{
	const struct config_section *a = left, *b = right;
	int order = strcmp(a->kind, b->kind);

	return order ? order : strcmp(a->name, b->name);
}

static int check_unique(const struct config *config, struct error *error)
{
	struct config_section *sorted = xrealloc(NULL, config->nr_sections, sizeof(*sorted));
	int err = 0;

	for (u32 i = 0; i < config->nr_sections; i++)
		sorted[i] = config->sections[i];
	qsort(sorted, config->nr_sections, sizeof(*sorted), compare_headings);
	for (u32 i = 1; !err && i < config->nr_sections; i++)
		if (!compare_headings(&sorted[i - 1], &sorted[i]))
			err = error_set(error, -EINVAL, "%s: [%s %s] is also at %s",
					sorted[i].origin, sorted[i].kind, sorted[i].name,
					sorted[i - 1].origin);
	free(sorted);
	return err;
}

static bool is_top_level(const struct program *program, const struct config_section *section)
{
	return !*section->name && (!*section->kind || !strcmp(section->kind, program->section));
}

/* Applies the top-level sections, and leaves the named ones in @config. */
static int apply_config(const struct program *program, struct config *config, void *values,
			struct error *error)
{
	struct option_source source = { .table = program->options, .values = values };
	u32 kept = 0;

	for (u32 i = 0; i < config->nr_sections; i++) {
		const struct config_section *section = &config->sections[i];
		int err = is_top_level(program, section) ?
				  option_source_read(&source, section, NULL, error) :
				  check_kind(program, section, error);

		if (err)
			return err;
	}
	for (u32 i = 0; i < config->nr_sections; i++) {
		if (is_top_level(program, &config->sections[i]))
			config_section_free(&config->sections[i]);
		else
			config->sections[kept++] = config->sections[i];
	}
	config->nr_sections = kept;
	return check_unique(config, error);
}

static int apply_all(const struct program *program, const struct given *given, void *values,
		     struct options *options, struct error *error)
{
	struct option_source source = { .table = program->options, .values = values };
	int err = check_args(program, &options->args, error);

	if (!err && options->config_path)
		err = config_read(&options->config, options->config_path, error);
	if (!err)
		err = apply_config(program, &options->config, values, error);
	for (; !err && given->spec; given++) {
		err = option_source_set(&source, given->spec, given->value, "command line", error);
		if (err)
			error_format(error, "--%s: %s", given->spec->name, error->text);
	}
	return err;
}

int options_load(const struct program *program, int argc, char *const *argv, void *values,
		 struct options *options, struct error *error)
{
	struct given *given = NULL;
	int err = options_preset(program->options, values, error);

	*options = (struct options){ 0 };
	if (!err)
		err = scan(program, argc, argv, options, &given, error);
	if (!err && options->action == OPTIONS_PROCEED)
		err = apply_all(program, given, values, options, error);
	free(given);
	if (err)
		options_free(program, values, options);
	return err;
}

void options_free(const struct program *program, void *values, struct options *options)
{
	options_release(program->options, values);
	string_list_free(&options->args);
	config_free(&options->config);
	free(options->config_path);
	options->config_path = NULL;
}

int options_start(const struct program *program, int argc, char *const *argv, void *values,
		  struct options *options)
{
	struct error error;

	if (options_load(program, argc, argv, values, options, &error)) {
		log_error("%s", error.text);
		return EXIT_USAGE;
	}
	if (options->action == OPTIONS_PROCEED)
		return OPTIONS_RUN;
	if (options->action == OPTIONS_HELP)
		options_print_help(program);
	else
		printf("%.*s %s\n", (int)strcspn(program->name, " "), program->name,
		       KMETRIC_VERSION);
	options_free(program, values, options);
	return EXIT_SUCCESS;
}
