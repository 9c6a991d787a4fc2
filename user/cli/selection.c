// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/selection.h"

#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/reader/source_remote.h"

bool pattern_matches(const char *pattern, const struct kmetric_ring_desc *desc)
{
	char path[KMETRIC_NODE_SIZE + KMETRIC_SET_SIZE];

	if (!strcmp(pattern, desc->name) || !fnmatch(pattern, desc->name, 0))
		return true;
	if (!strchr(pattern, '/'))
		return false;
	snprintf(path, sizeof(path), "%s/%s", desc->node, desc->name);
	return !fnmatch(pattern, path, 0);
}

bool selection_has(const struct selection *selection, const struct kmetric_ring_desc *desc)
{
	const struct string_list *patterns = selection->patterns;

	if (selection->node_list && !hostlist_contains(selection->node_list, desc->node))
		return false;
	if (!patterns || !patterns->count)
		return true;
	for (u32 i = 0; i < patterns->count; i++)
		if (pattern_matches(patterns->items[i], desc))
			return true;
	return false;
}

static bool wants(const struct kmetric_ring_desc *desc, void *selection)
{
	return selection_has(selection, desc);
}

/* An entry looks damaged while its writer is interrupted in the middle of changing it. */
static int read_directory(struct source *source)
{
	int err = source_update(source);

	for (int try = 0; !err && source->catalog.nr_damaged && try < 10; try++) {
		usleep(20000);
		err = source_update(source);
	}
	return err;
}

int selection_open(struct selection *selection, const struct string_list *patterns)
{
	struct remote_config remote = {
		.address = selection->host,
		.timeout_ns = selection->timeout_ns,
		.wants = wants,
		.context = selection,
	};
	struct source *source = &selection->source;
	struct error error;
	int err = 0;

	if (selection->host && selection->region) {
		log_error("give either --region or --host, not both");
		return EXIT_USAGE;
	}
	selection->patterns = patterns;
	if (selection->nodes)
		err = hostlist_new(selection->nodes, &selection->node_list, &error);
	if (!err)
		err = selection->host ? source_open_remote(source, remote, selection->key, &error) :
					source_open(source, selection->region, &error);
	if (!err && read_directory(source)) {
		source_close(source);
		err = error_set(&error, -ENOMEM, "out of memory");
	}
	if (!err)
		return EXIT_SUCCESS;
	log_error("%s", error.text);
	hostlist_free(selection->node_list);
	return EXIT_FAILURE;
}

void selection_close(struct selection *selection)
{
	source_close(&selection->source);
	hostlist_free(selection->node_list);
}
