// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/ls.h"

#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/selection.h"
#include "lib/log.h"
#include "lib/xalloc.h"

struct ls {
	struct selection selection;
	struct ls_style style;
	bool json;
};

static const struct option_spec table[] = {
	{ "long", OPTION_FLAG(struct ls, style.values), .letter = 'l', .help = "show the values" },
	{ "verbose", OPTION_FLAG(struct ls, style.verbose), .letter = 'v',
	  .help = "show each set's metadata too" },
	{ "json", OPTION_FLAG(struct ls, json), .help = "print JSON" },
	SELECTION_OPTIONS(struct ls),
	{ 0 },
};

static const struct program program = {
	.name = "kmetric ls",
	.summary = "Lists metric sets. SET is a name or NODE/NAME, and may have wildcards.",
	.examples =
		"  kmetric ls\n"
		"  kmetric ls -l meminfo\n"
		"  kmetric ls -l --json --host svc1:10412 --key key --nodes 'node[1-8]' 'net*'\n",
	.options = table,
	.section = "ls",
	.args = "[SET...]",
	.max_args = ~0U,
};

/* Sizes the columns, and returns whether all that was asked for by name is there. */
static bool survey(struct ls *ls, const struct string_list *patterns)
{
	const struct catalog *catalog = &ls->selection.source.catalog;
	bool *found = xzalloc(patterns->count), any = false, all = true;

	for (u32 i = 0; i < catalog->nr_sets; i++) {
		const struct kmetric_ring_desc *desc = catalog_desc(&catalog->sets[i]);

		if (!selection_has(&ls->selection, desc))
			continue;
		any = true;
		ls->style.node_width = MAX(ls->style.node_width, (int)strlen(desc->node));
		ls->style.set_width = MAX(ls->style.set_width, (int)strlen(desc->name));
		for (u32 p = 0; p < patterns->count; p++)
			found[p] = found[p] || pattern_matches(patterns->items[p], desc);
	}
	for (u32 p = 0; p < patterns->count; p++) {
		all = all && found[p];
		if (!found[p])
			log_error("no set matches '%s' in %s", patterns->items[p],
				  ls->selection.source.path);
	}
	free(found);
	if (!any && all && ls->selection.nodes) {
		log_error("no node matches '%s' in %s", ls->selection.nodes,
			  ls->selection.source.path);
		return false;
	}
	return all;
}

/* Returns false for a set that cannot be read. */
static bool print_set(struct ls *ls, const struct catalog_set *set, struct reading *reading)
{
	const struct kmetric_ring_desc *desc = catalog_desc(set);
	int err = source_read(&ls->selection.source, set, 0, reading);

	if (err == -ENOENT || (err == -ENODATA && ls->json))
		return true;
	if (err && err != -ENODATA) {
		log_limited("error: ", "%s/%s: %s", desc->node, desc->name,
			    err == -EBADMSG ? "its sample or its schema is damaged" :
					      strerror(-err));
		return false;
	}
	if (ls->json)
		ls_print_json(&ls->style, reading);
	else
		ls_print_text(&ls->style, err ? desc : &reading->view.desc, err ? NULL : reading);
	ls->style.nr_printed++;
	return true;
}

static int list(struct ls *ls, const struct string_list *patterns)
{
	static char output[1 << 16];
	const struct source *source = &ls->selection.source;
	const struct catalog *catalog = &source->catalog;
	bool ok = survey(ls, patterns);
	struct reading reading = { 0 };

	__fsetlocking(stdout, FSETLOCKING_BYCALLER);
	if (!isatty(STDOUT_FILENO))
		setvbuf(stdout, output, _IOFBF, sizeof(output));
	if (ls->json)
		putchar('[');
	for (u32 i = 0; i < catalog->nr_sets && !ferror(stdout); i++)
		if (selection_has(&ls->selection, catalog_desc(&catalog->sets[i])))
			ok = print_set(ls, &catalog->sets[i], &reading) && ok;
	if (ls->json)
		puts("]");
	reading_free(&reading);
	ls_frames_free(&ls->style.frames);
	buffer_free(&ls->style.text);
	if (catalog->nr_damaged)
		log_error("%s has %u damaged directory entries", source->path, catalog->nr_damaged);
	else if (ok && !catalog->nr_sets && !ls->json)
		log_info("%s holds no set yet", source->path);
	return ok && !catalog->nr_damaged ? EXIT_SUCCESS : EXIT_FAILURE;
}

int ls_main(int argc, char **argv)
{
	struct ls ls = { .style = { .node_width = 4, .set_width = 3 } };
	struct options options;
	int status = options_start(&program, argc, argv, &ls, &options);

	if (status != OPTIONS_RUN)
		return status;
	status = selection_open(&ls.selection, &options.args);
	if (!status) {
		status = list(&ls, &options.args);
		selection_close(&ls.selection);
	}
	options_free(&program, &ls, &options);
	return status;
}
