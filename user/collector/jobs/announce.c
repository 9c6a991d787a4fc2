// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/announce.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "collector/jobs/user.h"
#include "collector/vector.h"
#include "lib/clock.h"

#define MAX_ANNOUNCED 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct announcement) announced;
static int news_fd = -1;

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
int announce(const char *id, const char *user, bool ends, struct error *error)
{
	struct announcement *entry;
	u32 uid = UID_UNKNOWN;
	struct job_name name;

	if (!job_name_parse(&name, id))
		return error_set(error, -EINVAL,
				 "\"%s\" is not a job id, such as 42, 42.server or 42[7]", id);
	if (user && user_parse(user, &uid, error))
		return -EINVAL;

	pthread_mutex_lock(&lock);
	entry = find_running(&name);
	if (!entry && announced.count < MAX_ANNOUNCED) {
		entry = vector_add(&announced);
		*entry = (struct announcement){ name, uid, ends ? 0 : clock_wall(), 0 };
	}
	if (entry && user)
		entry->uid = uid;
	if (entry && ends)
		entry->end_ns = clock_wall();
	pthread_mutex_unlock(&lock);

	if (!entry && !ends)
		return error_set(error, -E2BIG, "%u jobs have started and not ended",
				 MAX_ANNOUNCED);
	eventfd_write(announce_fd(), 1);
	return 0;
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
