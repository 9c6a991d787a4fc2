/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * One table per program gives its command line, its config keys and its --help.
 *
 *	static const struct option_spec table[] = {
 *		{ "interval", OPTION_DURATION(struct settings, interval_ns), .preset = "1s",
 *		  .min = NSEC_PER_MSEC, .help = "how often to sample" },
 *		{ "store", OPTION_REPEATED(struct settings, stores), .arg = "KIND:TARGET",
 *		  .help = "where samples go" },
 *		{ 0 },
 *	};
 *
 *	struct settings settings = { 0 };
 *	int status = options_start(&program, argc, argv, &settings, &options);
 *
 *	if (status != OPTIONS_RUN)
 *		return status;
 */
#ifndef KMETRIC_LIB_OPTIONS_H
#define KMETRIC_LIB_OPTIONS_H

#include "lib/config.h"
#include "lib/parse.h"

#define EXIT_USAGE 2

enum option_type {
	OPTION_TYPE_FLAG,
	OPTION_TYPE_STRING,
	OPTION_TYPE_UINT,
	OPTION_TYPE_DURATION,
	OPTION_TYPE_SIZE,
	OPTION_TYPE_CHOICE,
	OPTION_TYPE_LIST,
	OPTION_TYPE_REPEATED,
};

/* Does not compile if the field has another type. */
#define OPTION_FIELD(type_, c_type, owner, field)                                               \
	.type = (type_),                                                                        \
	.offset = offsetof(owner, field) +                                                      \
		  0 * sizeof(char[__builtin_types_compatible_p(__typeof__(((owner *)0)->field), \
							       c_type) ?                        \
					  1 :                                                   \
					  -1])

/* --name, --name=no and --no-name; yes or no in a file. */
#define OPTION_FLAG(owner, field) OPTION_FIELD(OPTION_TYPE_FLAG, bool, owner, field)
/* NULL unless it is given or preset. Never empty. */
#define OPTION_STRING(owner, field)   OPTION_FIELD(OPTION_TYPE_STRING, char *, owner, field)
#define OPTION_UINT(owner, field)     OPTION_FIELD(OPTION_TYPE_UINT, u64, owner, field)
#define OPTION_DURATION(owner, field) OPTION_FIELD(OPTION_TYPE_DURATION, u64, owner, field)
#define OPTION_SIZE(owner, field)     OPTION_FIELD(OPTION_TYPE_SIZE, u64, owner, field)
/* The index of the word in .arg, which reads "auto|tcp|rdma". */
#define OPTION_CHOICE(owner, field) OPTION_FIELD(OPTION_TYPE_CHOICE, u32, owner, field)
/* Repeatable; each value is split at commas and blanks. */
#define OPTION_LIST(owner, field) OPTION_FIELD(OPTION_TYPE_LIST, struct string_list, owner, field)
/* Repeatable; each value is kept whole. */
#define OPTION_REPEATED(owner, field) \
	OPTION_FIELD(OPTION_TYPE_REPEATED, struct string_list, owner, field)

/* A table ends with a row that has no name. */
struct option_spec {
	const char *name; /* in lower case, with dashes */
	enum option_type type;
	size_t offset;
	char letter;	  /* the short form, if any; not c or h */
	const char *arg;  /* what --help calls the value; each type has a default */
	const char *help; /* --help adds the preset */
	/* The default, as a user would type it. Without one the field stays as it is. */
	const char *preset;
	u64 min, max; /* of a number, a duration or a size; a max of 0 is no limit */
	/* Optional: a further check of each value, whose error then gets the value's origin. */
	int (*check)(const char *value, struct error *error);
};

struct program {
	const char *name; /* "kmetric-collector", "kmetric ls" */
	const char *summary;
	const char *examples; /* whole lines, each indented by two */
	const struct option_spec *options;

	/* The section that may hold top-level keys. Without one there is no -c FILE. */
	const char *section;
	/* The kinds of [KIND NAME] sections, ending with NULL. Optional. */
	const char *const *section_kinds;

	const char *args; /* for the usage line, as "[SET...]" */
	u32 min_args, max_args;
	bool args_end_options; /* all from the first argument on is an argument */
};

enum options_action {
	OPTIONS_PROCEED,
	OPTIONS_HELP,
	OPTIONS_VERSION
};

/* What is left when the table's fields are filled. */
struct options {
	enum options_action action;
	struct string_list args;
	char *config_path;
	struct config config; /* only the [KIND NAME] sections, no two with one kind and name */
};

/*
 * Fills @values from the presets, then the file of -c, then the command line; a list from a later
 * source replaces that of an earlier one. Strings and lists in @values must start zeroed. It
 * prints nothing and leaves @argv as it is, so that it can run again for a reload. On failure
 * there is nothing to free.
 */
int options_load(const struct program *program, int argc, char *const *argv, void *values,
		 struct options *options, struct error *error);
void options_free(const struct program *program, void *values, struct options *options);

#define OPTIONS_RUN (-1)

/* options_load() for main(). Prints the help, the version or the error, and returns an exit code. */
int options_start(const struct program *program, int argc, char *const *argv, void *values,
		  struct options *options);
void options_print_help(const struct program *program);

/*
 * Fills @values from the presets of @table and then from a section. Keys that the table lacks are
 * copied to @rest, which starts zeroed, or are errors if that is NULL. Whatever the result, end
 * with options_release(), and config_section_free() for @rest.
 */
int options_apply(const struct option_spec *table, const struct config_section *section,
		  void *values, struct config_section *rest, struct error *error);
void options_release(const struct option_spec *table, void *values);

#endif
