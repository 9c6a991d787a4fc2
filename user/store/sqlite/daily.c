// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/daily.h"

#include <glob.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/log.h"
#include "lib/xalloc.h"

static char *with_day(const char *target, const char *day)
{
	const char *name = basename(target);
	const char *dot = strrchr(name, '.');

	if (!dot || dot == name)
		dot = name + strlen(name);
	return xasprintf("%.*s-%s%s", (int)(dot - target), target, day, dot);
}

char *daily_path(const char *target, u64 ns)
{
	time_t seconds = ns / NSEC_PER_SEC;
	char day[16];
	struct tm tm;

	strftime(day, sizeof(day), "%F", gmtime_r(&seconds, &tm));
	return with_day(target, day);
}

void daily_list(const char *target, struct string_list *paths)
{
	char *literal = xzalloc(2 * strlen(target) + 1), *end = literal, *pattern;
	glob_t found;

	for (const char *p = target; *p; p++) {
		if (strchr("*?[\\", *p))
			*end++ = '\\';
		*end++ = *p;
	}
	pattern = with_day(literal, "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]");
	if (!glob(pattern, 0, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			string_list_add(paths, found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
	free(literal);
}

void daily_unlink_log(const char *path)
{
	static const char *const endings[] = { "-wal", "-shm" };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		char *name = xasprintf("%s%s", path, endings[i]);

		unlink(name);
		free(name);
	}
}

void daily_delete(const char *target, u64 cutoff_ns, const char *current)
{
	char *first_kept = daily_path(target, cutoff_ns);
	struct string_list paths = { 0 };

	daily_list(target, &paths);
	for (u32 i = 0; i < paths.count && strcmp(paths.items[i], first_kept) < 0; i++) {
		if (strcmp(paths.items[i], current) && !unlink(paths.items[i])) {
			daily_unlink_log(paths.items[i]);
			log_info("deleted %s, which is past its retention", paths.items[i]);
		}
	}
	string_list_free(&paths);
	free(first_kept);
}
