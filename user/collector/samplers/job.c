// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sleeps until a scheduler's cgroups appear, or a prolog reports a job. */
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "collector/jobs/roster.h"
#include "collector/samplers.h"
#include "lib/clock.h"

struct jobs {
	struct roster roster;
	int epoll_fd; /* of the tree, the exits, the announcements and the timer */
	int timer_fd;
	u64 timer_at;
};

static int jobs_watch(struct jobs *jobs, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(jobs->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

/* The timer is not read: setting it again clears it. */
static void jobs_catch_up(struct jobs *jobs)
{
	struct epoll_event events[4];
	int count = epoll_wait(jobs->epoll_fd, events, ARRAY_SIZE(events), 0);
	u64 next;

	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == jobs->roster.tree.fd)
			tree_follow(&jobs->roster.tree);
		else if (events[i].data.fd == jobs->roster.exits_fd)
			roster_follow_exits(&jobs->roster);
		else if (events[i].data.fd != jobs->timer_fd)
			announce_take(roster_announce, &jobs->roster);
	}
	next = roster_settle(&jobs->roster);
	if (next != jobs->timer_at)
		timerfd_settime(jobs->timer_fd, TFD_TIMER_ABSTIME,
				&(struct itimerspec){ .it_value = timespec_of(next) }, NULL);
	jobs->timer_at = next;
}

static void jobs_report(struct sampler *sampler, const struct roster *roster)
{
	int watch_error = roster->tree.watch_error;

	if (roster->tree.has_scheduler || roster->has_announcements)
		sampler_set_job(sampler, roster_sole_job(roster));
	else if (!watch_error)
		sampler_wait(sampler, "no cgroup of Slurm or PBS, and no job from a prolog");
	if (watch_error)
		sampler_note(sampler, "jobs are seen only on ticks: raise fs.inotify.max_user_%s",
			     watch_error == EMFILE ? "instances" : "watches");
}

static int job_event(struct sampler *sampler, struct mset *set)
{
	struct jobs *jobs = sampler_state(sampler);

	(void)set;
	jobs_catch_up(jobs);
	jobs_report(sampler, &jobs->roster);
	return 0;
}

static int job_start(struct sampler *sampler, struct mset *set)
{
	struct jobs *jobs = sampler_state(sampler);

	roster_open(&jobs->roster, sampler);
	jobs->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	jobs->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (jobs_watch(jobs, jobs->timer_fd) || jobs_watch(jobs, announce_fd()) ||
	    jobs_watch(jobs, jobs->roster.exits_fd) ||
	    (jobs->roster.tree.fd >= 0 && jobs_watch(jobs, jobs->roster.tree.fd)))
		return sampler_fail(sampler, -EMFILE, "no descriptor is left to watch for jobs");
	sampler_watch(sampler, jobs->epoll_fd);
	announce_take(roster_announce, &jobs->roster);
	return job_event(sampler, set);
}

static int job_sample(struct sampler *sampler, struct mset *set)
{
	struct jobs *jobs = sampler_state(sampler);

	if (jobs->roster.tree.watch_error)
		tree_rescan(&jobs->roster.tree);
	jobs_catch_up(jobs);
	roster_sample(&jobs->roster, set);
	jobs_report(sampler, &jobs->roster);
	return 0;
}

static void job_stop(struct sampler *sampler)
{
	struct jobs *jobs = sampler_state(sampler);

	close(jobs->timer_fd);
	close(jobs->epoll_fd);
	roster_close(&jobs->roster);
}

const struct sampler_ops job_sampler = {
	.name = "job",
	.origin = "the cgroups of Slurm and PBS in /" CGROUP_MOUNT ", and kmetric ctl job",
	.state_size = sizeof(struct jobs),
	.set = MSET_SPEC(job_metrics, JOB_LABEL_SIZE),
	.start = job_start,
	.sample = job_sample,
	.stop = job_stop,
	.event = job_event,
};
