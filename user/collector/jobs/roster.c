// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/roster.h"

#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/jobs/members.h"
#include "collector/jobs/usage.h"
#include "lib/clock.h"
#include "lib/xalloc.h"

/*
 * Slurm may remove a job's cgroup between two of its steps. The totals of this many jobs are kept,
 * so that their counters go on if they come back.
 */
#define MAX_RETIRED 1024

/* Nothing reports that a new job's task has taken its owner's uid, so it is looked at again. */
#define FIRST_LOOK_NS (2 * NSEC_PER_MSEC)
#define LAST_LOOK_NS  NSEC_PER_SEC

/* In version 1 a job has one in each hierarchy. */
struct job_cgroup {
	struct job *job;
	LIST_ENTRY(job_cgroup) link;
	struct meter meter;
	char *witness;
	bool is_unproven; /* made under watch, and not yet seen to have held a process */
	bool is_metered;
};

struct job {
	struct job_name name;
	UT_hash_handle hh;
	LIST_HEAD(, job_cgroup) cgroups;
	struct usage past; /* of the cgroups that are gone */
	u32 uid;
	u64 start_ns; /* 0 if it was before the roster's */
	u64 end_ns;
	int exit_fd;	 /* a pidfd, or -1 */
	bool has_exited; /* since its last row */

	bool is_announced;
	bool is_populated;
	bool is_running;
	bool is_polled; /* nothing will report its end */
	bool has_run;	/* since its last row */

	struct job_queue *queue; /* listed, retired or NULL */
	TAILQ_ENTRY(job) link;
	bool is_pending;
	TAILQ_ENTRY(job) pending_link;
	u64 look_at;
	u64 look_delay;
};

static void job_move(struct roster *roster, struct job *job, struct job_queue *queue)
{
	if (job->queue == queue)
		return;
	if (job->queue)
		TAILQ_REMOVE(job->queue, job, link);
	if (queue)
		TAILQ_INSERT_TAIL(queue, job, link);
	roster->nr_retired += (queue == &roster->retired) - (job->queue == &roster->retired);
	job->queue = queue;
}

static void job_set_pending(struct roster *roster, struct job *job, bool pending)
{
	if (pending && !job->is_pending)
		TAILQ_INSERT_TAIL(&roster->pending, job, pending_link);
	else if (!pending && job->is_pending)
		TAILQ_REMOVE(&roster->pending, job, pending_link);
	job->is_pending = pending;
}

static void job_touch(struct roster *roster, struct job *job)
{
	job_set_pending(roster, job, true);
	job->look_at = 0;
	job->look_delay = FIRST_LOOK_NS;
}

static struct job *job_get(struct roster *roster, const struct job_name *name, u32 uid)
{
	struct job *job;

	HASH_FIND_STR(roster->jobs, name->label, job);
	if (!job) {
		job = xzalloc(sizeof(*job));
		job->name = *name;
		job->uid = UID_UNKNOWN;
		job->exit_fd = -1;
		HASH_ADD_STR(roster->jobs, name.label, job);
	}
	if (uid != UID_UNKNOWN)
		job->uid = uid;
	if (job->queue == &roster->retired)
		job_move(roster, job, NULL);
	job_touch(roster, job);
	return job;
}

static void job_unwatch_exit(struct job *job)
{
	if (job->exit_fd >= 0)
		close(job->exit_fd);
	job->exit_fd = -1;
}

/* For one that has no cgroup. */
static void job_free(struct roster *roster, struct job *job)
{
	job_unwatch_exit(job);
	job_move(roster, job, NULL);
	job_set_pending(roster, job, false);
	if (roster->jobs)
		HASH_DEL(roster->jobs, job);
	free(job);
}

static void job_add_cgroup(struct job *job, struct job_cgroup *cgroup)
{
	cgroup->job = job;
	LIST_INSERT_HEAD(&job->cgroups, cgroup, link);
}

/* Puts a job in the queue that its state calls for. */
static void job_file(struct roster *roster, struct job *job)
{
	struct job_cgroup *cgroup;

	if (job->is_running || job->has_run) {
		job_move(roster, job, &roster->listed);
		return;
	}
	LIST_FOREACH(cgroup, &job->cgroups, link)
		meter_rest(&cgroup->meter);
	job_move(roster, job, LIST_EMPTY(&job->cgroups) ? &roster->retired : NULL);
}

/* Notes a run from @start_ns to @end_ns that is already over. */
static void job_note_run(struct job *job, u64 start_ns, u64 end_ns)
{
	if (!job->is_running && !job->end_ns)
		job->start_ns = start_ns;
	if (!job->is_running)
		job->end_ns = end_ns;
	job->has_run = true;
}

static void job_update_state(struct roster *roster, struct job *job)
{
	bool running = job->is_announced || job->is_populated;

	if (running && !job->is_running && !job->end_ns && !job->start_ns && roster->is_open)
		job->start_ns = clock_wall();
	if (!running && job->is_running)
		job->end_ns = clock_wall();
	job->is_running = running;
	job->has_run |= running;
	job_file(roster, job);
}

/* The cgroup that has a process moves to the front, where it answers for the rest next time. */
static void job_check_populated(struct job *job)
{
	struct job_cgroup *cgroup;

	LIST_FOREACH(cgroup, &job->cgroups, link) {
		struct folder *folder = cgroup->meter.folder;
		int populated = meter_is_populated(&cgroup->meter);

		job->is_polled = populated < 0 || !folder->events.wd;
		if (populated < 0 ? members_exist(folder->path, &cgroup->witness) : populated)
			break;
	}
	job->is_populated = cgroup;
	if (!cgroup)
		return;
	LIST_REMOVE(cgroup, link);
	job_add_cgroup(job, cgroup);
	LIST_FOREACH(cgroup, &job->cgroups, link)
		cgroup->is_unproven = false;
}

static const char *job_folder(const struct job *job)
{
	return LIST_FIRST(&job->cgroups)->meter.folder->path;
}

static void job_find_owner(struct roster *roster, struct job *job)
{
	members_find_owner(sampler_root(roster->sampler), job_folder(job), &job->uid);
}

/*
 * Version 1 does not report that a cgroup has emptied, but the end of a job's first process is
 * mostly the job's. It takes at most one a tick. Returns whether it still needs a process.
 */
static bool job_watch_exit(struct roster *roster, struct job *job)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = job };
	pid_t pid;
	u32 uid;

	if (!job->is_polled || job->exit_fd >= 0 || job->has_exited ||
	    strcmp(sampler_root(roster->sampler), "/"))
		return false;
	pid = members_find_owner("/", job_folder(job), &uid);
	if (!pid)
		return true;
	job->exit_fd = syscall(SYS_pidfd_open, pid, 0);
	if (job->exit_fd >= 0)
		epoll_ctl(roster->exits_fd, EPOLL_CTL_ADD, job->exit_fd, &event);
	return false;
}

void roster_follow_exits(struct roster *roster)
{
	struct epoll_event events[64];
	int count = epoll_wait(roster->exits_fd, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++) {
		struct job *job = events[i].data.ptr;

		job_unwatch_exit(job);
		job->has_exited = true;
		job_touch(roster, job);
	}
}

/* Hands the cgroup of a job that has only an opaque name to the job of its id, once that shows. */
static struct job *job_identify(struct roster *roster, struct job *job)
{
	struct job_name name;
	struct job_cgroup *cgroup;
	struct job *known;

	if (job->name.id || LIST_EMPTY(&job->cgroups))
		return job;
	name = job_name_of(members_slurm_id(sampler_root(roster->sampler), job_folder(job)));
	if (!name.id)
		return job;
	known = job_get(roster, &name, job->uid);
	usage_add(&known->past, &job->past);
	if (!known->start_ns)
		known->start_ns = job->start_ns;
	while ((cgroup = LIST_FIRST(&job->cgroups))) {
		LIST_REMOVE(cgroup, link);
		job_add_cgroup(known, cgroup);
	}
	job_free(roster, job);
	return known;
}

/* Returns whether more is likely to show soon. */
static bool job_look(struct roster *roster, struct job *job)
{
	struct job_cgroup *cgroup;
	bool was_busy = false, unproven = false;

	/* The figures come first, since the cgroup may be about to go. */
	LIST_FOREACH(cgroup, &job->cgroups, link) {
		struct usage *usage = &cgroup->meter.usage;
		u64 cpu_time = usage->values[JOB_CPU_TIME];

		meter_read(&cgroup->meter, true);
		if (usage->values[JOB_CPU_TIME] > cpu_time &&
		    (cgroup->is_metered || cgroup->is_unproven)) {
			was_busy = true;
			cgroup->is_unproven = false;
		}
		cgroup->is_metered = true;
		unproven |= cgroup->is_unproven;
	}
	job_check_populated(job);
	if (was_busy && !job->is_populated && !job->has_run)
		job_note_run(job, clock_wall(), clock_wall());
	job_update_state(roster, job);
	if (!job->is_populated)
		return unproven;
	if (job->uid == UID_UNKNOWN || !job->uid)
		job_find_owner(roster, job);
	return job_watch_exit(roster, job) || job->has_exited || job->uid == UID_UNKNOWN ||
	       !job->uid || !job->name.id;
}

u64 roster_settle(struct roster *roster)
{
	u64 now = clock_mono(), next = 0;
	struct job *job, *following;

	for (job = TAILQ_FIRST(&roster->pending); job; job = following) {
		following = TAILQ_NEXT(job, pending_link);
		if (job->look_at <= now)
			job_identify(roster, job);
	}
	for (job = TAILQ_FIRST(&roster->pending); job; job = following) {
		following = TAILQ_NEXT(job, pending_link);
		if (job->look_at <= now) {
			job_set_pending(roster, job,
					job_look(roster, job) && job->look_delay < LAST_LOOK_NS);
			job->look_at = now + job->look_delay;
			job->look_delay *= 2;
		}
		if (job->is_pending && (!next || job->look_at < next))
			next = job->look_at;
	}
	while (roster->nr_retired > MAX_RETIRED)
		job_free(roster, TAILQ_FIRST(&roster->retired));
	return next;
}

static void job_refresh(struct roster *roster, struct job *job)
{
	struct job_cgroup *cgroup;
	bool moved = false;

	LIST_FOREACH(cgroup, &job->cgroups, link)
		moved |= meter_read(&cgroup->meter, false);
	if (job->is_populated && job->is_polled) {
		job_check_populated(job);
		job_update_state(roster, job);
	}
	job->has_exited = false;
	if (!moved || !job->is_populated)
		return;
	if (job->uid == UID_UNKNOWN)
		job_find_owner(roster, job);
	job_watch_exit(roster, job);
}

static void job_put_row(const struct job *job, struct mset *set)
{
	struct usage usage = job->past;
	const struct job_cgroup *cgroup;

	LIST_FOREACH(cgroup, &job->cgroups, link)
		usage_add(&usage, &cgroup->meter.usage);
	mset_row(set, job->name.label, strlen(job->name.label));
	if (job->uid != UID_UNKNOWN)
		mset_put(set, JOB_UID, job->uid);
	if (job->start_ns)
		mset_put_f64(set, JOB_START_TIME, (double)job->start_ns / NSEC_PER_SEC);
	if (!job->is_running) {
		mset_put_f64(set, JOB_END_TIME, (double)job->end_ns / NSEC_PER_SEC);
		usage_end(&usage);
	}
	for (u32 metric = 0; metric < NR_JOB_METRICS; metric++)
		if (usage_has(&usage, metric))
			mset_put(set, metric, usage.values[metric]);
}

void roster_sample(struct roster *roster, struct mset *set)
{
	for (struct job *job = TAILQ_FIRST(&roster->listed), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		job_refresh(roster, job);
		job_put_row(job, set);
		job->has_run = job->is_running;
		job_file(roster, job);
	}
}

u64 roster_sole_job(const struct roster *roster)
{
	const struct job *job, *sole = NULL;

	TAILQ_FOREACH(job, &roster->listed, link) {
		if (!job->is_running)
			continue;
		if (sole)
			return 0;
		sole = job;
	}
	if (!sole)
		return 0;
	return sole->name.id ? sole->name.id : KMETRIC_JOB_UNKNOWN;
}

void roster_announce(void *context, const struct announcement *announcement)
{
	struct roster *roster = context;
	struct job *job;

	roster->has_announcements = true;
	if (!announcement->start_ns)
		return;
	job = job_get(roster, &announcement->name, announcement->uid);
	if (!job->is_running && !job->end_ns)
		job->start_ns = announcement->start_ns;
	job->is_announced = !announcement->end_ns;
	job_update_state(roster, job);
	if (announcement->end_ns)
		job_note_run(job, announcement->start_ns, announcement->end_ns);
}

static struct roster *roster_of(struct tree *tree)
{
	return container_of(tree, struct roster, tree);
}

static struct job_cgroup *on_added(struct tree *tree, struct folder *folder,
				   const struct place *place)
{
	struct job_cgroup *cgroup = xzalloc(sizeof(*cgroup));
	struct roster *roster = roster_of(tree);

	cgroup->meter.sampler = roster->sampler;
	cgroup->meter.folder = folder;
	cgroup->is_unproven = roster->is_open;
	job_add_cgroup(job_get(roster, &place->name, place->uid), cgroup);
	return cgroup;
}

static void on_changed(struct tree *tree, struct job_cgroup *cgroup)
{
	job_touch(roster_of(tree), cgroup->job);
}

/* A scheduler makes a cgroup only for a job, so one that came and went unseen was one. */
static void on_removed(struct tree *tree, struct job_cgroup *cgroup)
{
	struct job *job = cgroup->job;

	if (cgroup->is_unproven)
		job_note_run(job, clock_wall(), clock_wall());
	usage_end(&cgroup->meter.usage);
	usage_add(&job->past, &cgroup->meter.usage);
	meter_rest(&cgroup->meter);
	LIST_REMOVE(cgroup, link);
	free(cgroup->witness);
	free(cgroup);
	job_touch(roster_of(tree), job);
}

static void on_missed(struct tree *tree, const struct place *place)
{
	job_note_run(job_get(roster_of(tree), &place->name, place->uid), clock_wall(),
		     clock_wall());
}

void roster_open(struct roster *roster, struct sampler *sampler)
{
	static const struct tree_ops ops = { on_added, on_changed, on_removed, on_missed };

	*roster = (struct roster){ .sampler = sampler, .exits_fd = epoll_create1(EPOLL_CLOEXEC) };
	TAILQ_INIT(&roster->listed);
	TAILQ_INIT(&roster->pending);
	TAILQ_INIT(&roster->retired);
	tree_open(&roster->tree, sampler_root(sampler), &ops);
	roster_settle(roster);
	roster->is_open = true;
}

void roster_close(struct roster *roster)
{
	struct job *job, *next;

	close(roster->exits_fd);
	tree_close(&roster->tree);
	HASH_ITER(hh, roster->jobs, job, next)
		job_free(roster, job);
}
