// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/plugin.h"

#include <dlfcn.h>
#include <libgen.h>
#include <unistd.h>

#include "lib/xalloc.h"

static char *plugin_find(const char *name)
{
	char *program = realpath("/proc/self/exe", NULL);
	char *beside = program ? xasprintf("%s/../lib/kmetric", dirname(program)) : NULL;
	const char *folders[] = { secure_getenv("KMETRIC_PLUGIN_DIR"), beside, KMETRIC_PLUGIN_DIR };
	char *path = NULL;

	for (size_t i = 0; !path && i < ARRAY_SIZE(folders); i++) {
		if (!folders[i] || !*folders[i])
			continue;
		path = xasprintf("%s/%s.so", folders[i], name);
		if (access(path, F_OK)) {
			free(path);
			path = NULL;
		}
	}
	free(beside);
	free(program);
	return path;
}

int plugin_load(const char *name, const char *symbol, const void **out, struct error *error)
{
	char *path = plugin_find(name);
	void *library;

	if (!path)
		return error_set(error, -ENOENT, "there is no plugin %s.so in %s", name,
				 KMETRIC_PLUGIN_DIR);
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	free(path);
	*out = library ? dlsym(library, symbol) : NULL;
	return *out ? 0 : error_set(error, -ELIBBAD, "cannot load a plugin: %s", dlerror());
}
