// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/daemon.h"

#include "lib/paths.h"

struct search {
	const char *instance; /* NULL for all */
	struct string_list *paths;
};

static void consider(const char *path, void *context)
{
	const struct search *search = context;
	const char *file = basename(path);
	size_t length = strcspn(file, ".");

	if (!search->instance ||
	    (strlen(search->instance) == length && !strncmp(file, search->instance, length)))
		string_list_add(search->paths, path);
}

int daemon_find(const struct daemon_choice *choice, struct string_list *paths, struct error *error)
{
	struct search search = { choice->control, paths };
	int err = paths_each_control(consider, &search, error);

	if (!choice->control)
		return err;
	if (!paths->count)
		string_list_add(paths, choice->control);
	return 0;
}
