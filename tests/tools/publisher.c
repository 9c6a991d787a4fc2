// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An application for tests. It obeys the commands on its input, and answers each with the
 * library's result and, unless that is 0, the last error:
 *
 *	publish NAME [MAX_INSTANCES [EVERY]]	with the fields count, level, ratio and unused
 *	set FIELD VALUE [INSTANCE]
 *	keep, unpublish, exit
 *	fork					a child that unpublishes and exits
 */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/kmetric.h"
#include "lib/util.h"

static const struct kmetric_field fields[] = {
	KMETRIC_FIELD_COUNTER("count", "B"),
	{ "level", NULL, KMETRIC_VALUE_S64, 0 },
	KMETRIC_FIELD_DOUBLE("ratio", ""),
	KMETRIC_FIELD_GAUGE("unused", ""),
};

static struct kmetric_publication *publication;

static int set(const char *field, const char *value, const char *instance)
{
	volatile uint64_t *count;
	volatile int64_t *level;
	volatile double *ratio;
	int err;

	if (!strcmp(field, "level")) {
		err = kmetric_place_s64(publication, instance, field, &level);
		*level = strtoll(value, NULL, 10);
	} else if (!strcmp(field, "ratio")) {
		err = kmetric_place_double(publication, instance, field, &ratio);
		*ratio = strtod(value, NULL);
	} else {
		err = kmetric_place_u64(publication, instance, field, &count);
		*count = strtoull(value, NULL, 10);
	}
	return err;
}

static int obey(char *const *words)
{
	if (!strcmp(words[0], "publish") && !words[2])
		return kmetric_publish(words[1], fields, ARRAY_SIZE(fields), &publication);
	if (!strcmp(words[0], "publish"))
		return kmetric_publish_instances(words[1], fields, ARRAY_SIZE(fields),
						 strtoul(words[2], NULL, 10),
						 words[3] ? strtoul(words[3], NULL, 10) : 1,
						 &publication);
	if (!strcmp(words[0], "set") && words[2])
		return set(words[1], words[2], words[3]);
	if (!strcmp(words[0], "keep"))
		return kmetric_keep_published(publication);
	if (!strcmp(words[0], "unpublish")) {
		kmetric_unpublish(publication);
		publication = NULL;
		return 0;
	}
	if (!strcmp(words[0], "fork")) {
		if (fork())
			return wait(NULL) < 0;
		kmetric_unpublish(publication);
	}
	exit(EXIT_SUCCESS);
}

int main(void)
{
	char line[512];

	setvbuf(stdin, NULL, _IONBF, 0);
	while (fgets(line, sizeof(line), stdin)) {
		char *words[4], *rest = line;
		int result;

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = strtok_r(rest, " \n", &rest);
		result = words[0] ? obey(words) : 0;
		printf("%d %s\n", result, result ? kmetric_last_error() : "");
		fflush(stdout);
	}
	return EXIT_SUCCESS;
}
