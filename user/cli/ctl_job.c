// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A job that starts or ends while the collector restarts must not be missed, or run for ever. */
#include "cli/ctl_job.h"

#include "lib/control.h"
#include "lib/job_reports.h"
#include "lib/paths.h"
#include "lib/user.h"
#include "lib/xalloc.h"

static bool is_report(const struct string_list *words)
{
	return (words->count == 3 || words->count == 4) && !strcmp(words->items[0], "job") &&
	       (!strcmp(words->items[1], "start") || !strcmp(words->items[1], "end"));
}

int ctl_job_resolve(struct string_list *words, struct error *error)
{
	u32 uid;

	if (!is_report(words) || words->count < 4)
		return 0;
	if (user_parse(words->items[3], &uid, error))
		return -EINVAL;
	free(words->items[3]);
	words->items[3] = xasprintf("%u", uid);
	return 0;
}

/* Where the collector will have its socket; NULL on failure. */
static char *future_socket(const char *choice, struct error *error)
{
	char dir[PATH_MAX];

	if (!choice)
		choice = ROLE_COLLECTOR;
	if (strncmp(choice, ROLE_COLLECTOR, strlen(ROLE_COLLECTOR)) || strpbrk(choice, "./"))
		return xstrdup(choice);
	return paths_runtime_dir(dir, error) ? NULL : xasprintf("%s/%s.sock", dir, choice);
}

int ctl_job_keep(const struct daemon_choice *choice, const struct string_list *words, int err,
		 struct error *error)
{
	struct job_report report = { .wall_ns = clock_wall() };
	json_t *result = NULL;
	struct error cause;
	char *path;

	if (!is_report(words))
		return err;
	report.ends = !strcmp(words->items[1], "end");
	report.id = words->items[2];
	report.user = words->count > 3 ? words->items[3] : NULL;
	path = future_socket(choice->control, &cause);
	if (!path || job_reports_append(path, &report, &cause))
		error_format(error, "%s; %s", error->text, cause.text);
	/* A collector listens before it reads the file, so one that has missed the line is there. */
	else if (err == -ETIMEDOUT ||
		 control_call(path, (const char *const *)words->items, words->count,
			      choice->timeout_ns, &result, &cause))
		error_format(error, "%s; the report waits in %s" JOB_REPORTS_SUFFIX, error->text,
			     path);
	else
		err = 0;
	json_decref(result);
	free(path);
	return err;
}
