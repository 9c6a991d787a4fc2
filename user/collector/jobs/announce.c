// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/announce.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "collector/vector.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/parse.h"

#define MAX_ANNOUNCED 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct announcement) announced;
static int news_fd = -1;
/* The loop's own. */
static u32 nr_running;
static char control_path[PATH_MAX];

int announce_fd(void)
{
	int fd;

	pthread_mutex_lock(&lock);
	if (news_fd < 0)
		news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	fd = news_fd;
	pthread_mutex_unlock(&lock);
	return fd;
}

static struct announcement *find_running(const struct job_name *name)
{
	vector_each(entry, &announced)
		if (!entry->end_ns && !strcmp(entry->name.label, name->label))
			return entry;
	return NULL;
}

/* A scheduler takes a node out of service if a prolog or epilog fails, so a repeat is no error. */
static int record(const struct job_report *report, struct error *error)
{
	struct announcement *entry;
	u64 uid = UID_UNKNOWN;
	struct job_name name;

	if (!job_name_parse(&name, report->id))
		return error_set(error, -EINVAL,
				 "\"%s\" is not a job id, such as 42, 42.server or 42[7]",
				 report->id);
	if (report->user && parse_uint(report->user, 0, UID_UNKNOWN - 1, &uid, error))
		return error_set(error, -EINVAL, "\"%s\" is not a uid", report->user);

	pthread_mutex_lock(&lock);
	entry = find_running(&name);
	if (!entry && nr_running < MAX_ANNOUNCED) {
		entry = vector_add(&announced);
		*entry = (struct announcement){ name, uid, report->ends ? 0 : report->wall_ns, 0 };
		nr_running++;
	}
	if (entry && report->user)
		entry->uid = uid;
	if (entry && report->ends) {
		entry->end_ns = report->wall_ns;
		nr_running--;
	}
	pthread_mutex_unlock(&lock);

	if (!entry && !report->ends)
		return error_set(error, -E2BIG, "%u jobs have started and not ended",
				 MAX_ANNOUNCED);
	eventfd_write(announce_fd(), 1);
	return 0;
}

static void save(void)
{
	struct words {
		struct job_name name;
		char uid[sizeof("4294967295")];
	} *words = xzalloc(nr_running * sizeof(*words));
	struct job_report *reports = xzalloc(nr_running * sizeof(*reports));
	struct error error;
	u32 count = 0;

	pthread_mutex_lock(&lock);
	vector_each(entry, &announced) {
		if (entry->end_ns)
			continue;
		words[count].name = entry->name;
		snprintf(words[count].uid, sizeof(words->uid), "%u", entry->uid);
		reports[count] = (struct job_report){
			.id = words[count].name.label,
			.user = entry->uid == UID_UNKNOWN ? NULL : words[count].uid,
			.wall_ns = entry->start_ns,
		};
		count++;
	}
	pthread_mutex_unlock(&lock);
	if (job_reports_replace(control_path, reports, count, &error))
		log_warn_limited("a restart would forget the reported jobs: %s", error.text);
	free(reports);
	free(words);
}

void announce_restore(const char *control)
{
	name_copy(control_path, sizeof(control_path), control);
	if (!job_reports_read(control, record))
		return;
	/* The end of no job: a node whose prologs have reported is known to be idle without one. */
	*vector_add(&announced) = (struct announcement){ .end_ns = clock_wall() };
	save();
}

int announce(const struct job_report *report, struct error *error)
{
	int err = record(report, error);

	if (!err)
		save();
	return err;
}

bool announce_has_running(void)
{
	return nr_running;
}

void announce_take(announce_fn *take, void *context)
{
	eventfd_t count;
	u32 kept = 0;

	eventfd_read(announce_fd(), &count);
	pthread_mutex_lock(&lock);
	vector_each(entry, &announced) {
		take(context, entry);
		if (!entry->end_ns)
			announced.items[kept++] = *entry;
	}
	announced.count = kept;
	pthread_mutex_unlock(&lock);
}
