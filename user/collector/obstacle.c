// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/obstacle.h"

#include <stdio.h>
#include <uapi/kmetric_region.h>
#include <unistd.h>

#include "lib/paths.h"

/* In the runtime folder: what modprobe told kmetric-module.service. */
#define MODPROBE_LOG "modprobe.log"

static const struct {
	const char *symptom, *cause;
} causes[] = {
	{ "not found in directory", "none is installed for this kernel, see 'dkms status'" },
	{ "Key was rejected",
	  "this kernel wants it signed with a key that it trusts (Secure Boot)" },
	{ "Required key not available", "this kernel does not know its signing key (Secure Boot)" },
	{ "Operation not permitted", "this kernel is locked down, or takes no more modules" },
	{ "Exec format error", "it was built for another kernel" },
	{ "Invalid argument", "a parameter is wrong or it is for another kernel, see 'dmesg'" },
};

/* The last line, which follows any warnings. */
static bool read_complaint(char *line, size_t size, struct error *error)
{
	char dir[PATH_MAX], path[PATH_MAX + sizeof(MODPROBE_LOG)];
	bool found = false;
	FILE *file;

	if (paths_runtime_dir(dir, error))
		return false;
	snprintf(path, sizeof(path), "%s/" MODPROBE_LOG, dir);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (fgets(line, size, file))
		found = true;
	fclose(file);
	if (found)
		line[strcspn(line, "\n")] = '\0';
	return found;
}

static void explain_absence(struct error *why)
{
	const char *cause = "it could not be";
	char complaint[256];

	if (!read_complaint(complaint, sizeof(complaint), why)) {
		error_format(why, "the kmetric module is not loaded");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (strstr(complaint, causes[i].symptom))
			cause = causes[i].cause;
	error_format(why, "the kmetric module is not loaded: %s; %s", cause, complaint);
}

bool obstacle_find(const struct settings *settings, struct error *why)
{
	if (settings->region || settings->root)
		error_format(why, "--%s was given", settings->region ? "region" : "root");
	else if (access(KMETRIC_DEVICE, F_OK))
		explain_absence(why);
	else if (geteuid())
		error_format(why, "only root can use the module");
	else
		return false;
	return true;
}
