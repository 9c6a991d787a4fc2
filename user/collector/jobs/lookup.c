// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/lookup.h"

#include <limits.h>
#include <stdio.h>

#include "collector/jobs/members.h"
#include "collector/jobs/place.h"
#include "collector/scan.h"

/* "4:memory:/slurm/uid_7/job_42/step_0", or "0::/..." in version 2. */
static u64 job_of_line(const char *root, const char *line)
{
	const char *end = strchrnul(line, '\n'), *slash = memchr(line, '/', end - line);
	char path[PATH_MAX], folder[PATH_MAX];
	struct place place;

	if (!slash)
		return 0;
	snprintf(path, sizeof(path), "%.*s", (int)(end - slash - 1), slash + 1);
	place_classify(&place, path, scan_prefix(&line, "0::") ? CGROUP_V2 : CGROUP_V1);
	if (place.kind != PLACE_JOB)
		return 0;
	if (place.name.id)
		return place.name.id;
	snprintf(folder, sizeof(folder), "%s" CGROUP_MOUNT "/%.*s", root, (int)place.length, path);
	return members_slurm_id(root, folder);
}

u64 job_of_cgroups(const char *root, const char *text)
{
	u64 id = 0;

	for (const char *line = text; *line && !id; line = scan_line(line))
		id = job_of_line(root, line);
	return id;
}

u64 job_of_pid(const char *root, pid_t pid)
{
	char text[2 * PATH_MAX];

	if (!members_read(text, sizeof(text), "%sproc/%d/cgroup", root, pid))
		return 0;
	return job_of_cgroups(root, text);
}
