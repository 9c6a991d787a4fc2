// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opt-in and private: what a process is called and does is its owner's business. */
#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <uthash.h>

#include "collector/jobs/lookup.h"
#include "collector/jobs/members.h"
#include "collector/jobs/place.h"
#include "collector/jobs/process_meter.h"
#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"
#include "lib/parse.h"

#define MAX_ROWS 4096
/*
 * A process can change its name, its user and its job, mostly while it is young. So it is judged
 * again after 1, 2, 4, ... ticks, up to this many.
 */
#define MAX_PATIENCE 16
/* The kernel cuts a name to this length. */
#define NAME_LENGTH 15
#define ANY_JOB	    (~0ULL)

struct choice {
	struct string_list names;
	VECTOR(u32) uids;
	VECTOR(u64) jobs;
};

struct process {
	struct process_meter meter;
	UT_hash_handle hh;
	ino_t inode; /* tells it from a later one with its pid */
	u64 seen_tick;
	u64 judge_tick;
	u32 patience;
	bool is_chosen;
	u32 uid;
	u64 job;
};

struct processes {
	struct choice choice;
	DIR *proc;
	struct process *all; /* by pid */
	u64 tick;
};

static const struct sampler_option options[] = {
	{ "names", "patterns for the names of the processes, such as lmp_*" },
	{ "users", "their users, by name or uid" },
	{ "jobs", "their jobs' ids, or \"all\", which is the default if no key is given" },
	{ 0 },
};

static void list_option(struct sampler *sampler, const char *key, struct string_list *list)
{
	if (sampler_option(sampler, key))
		parse_list(sampler_option(sampler, key), list);
}

static int choice_read(struct choice *choice, struct sampler *sampler)
{
	struct string_list users = { 0 }, jobs = { 0 };
	struct error error;
	int err = 0;

	list_option(sampler, "names", &choice->names);
	list_option(sampler, "users", &users);
	list_option(sampler, "jobs", &jobs);
	if (!choice->names.count && !users.count && !jobs.count)
		string_list_add(&jobs, "all");
	vector_each(name, &choice->names)
		if (strlen(*name) > NAME_LENGTH && !strpbrk(*name, "*?["))
			(*name)[NAME_LENGTH] = 0;
	vector_each(user, &users)
		if (user_parse(*user, vector_add(&choice->uids), &error))
			err = sampler_fail(sampler, -EINVAL, "users: %s", error.text);
	vector_each(job, &jobs) {
		struct job_name name = { .id = ANY_JOB };

		if (strcasecmp(*job, "all") && !job_name_parse(&name, *job))
			err = sampler_fail(sampler, -EINVAL,
					   "jobs: \"%s\" is neither a job id nor \"all\"", *job);
		*vector_add(&choice->jobs) = name.id;
	}
	string_list_free(&users);
	string_list_free(&jobs);
	return err;
}

static void choice_free(struct choice *choice)
{
	string_list_free(&choice->names);
	free(choice->uids.items);
	free(choice->jobs.items);
}

static bool choice_has_name(const struct choice *choice, const char *name)
{
	vector_each(pattern, &choice->names)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return !choice->names.count;
}

static bool choice_has_uid(const struct choice *choice, u32 uid)
{
	vector_each(chosen, &choice->uids)
		if (*chosen == uid)
			return true;
	return !choice->uids.count;
}

static bool choice_has_job(const struct choice *choice, u64 job)
{
	vector_each(chosen, &choice->jobs)
		if (job && (*chosen == job || *chosen == ANY_JOB))
			return true;
	return !choice->jobs.count;
}

/* The cheapest test comes first. */
static bool process_judge(struct process *process, const struct choice *choice, const char *root)
{
	pid_t pid = process->meter.pid;
	char name[KMETRIC_TEXT_SIZE];

	if (choice->names.count) {
		if (!members_read(name, sizeof(name), "%sproc/%d/comm", root, pid))
			return false;
		name[strcspn(name, "\n")] = 0;
		if (!choice_has_name(choice, name))
			return false;
	}
	process->job = job_of_pid(root, pid);
	return choice_has_job(choice, process->job) &&
	       members_identify(root, pid, &process->uid, NULL) &&
	       choice_has_uid(choice, process->uid);
}

static void process_free(struct processes *processes, struct process *process)
{
	/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash's links */
	HASH_DEL(processes->all, process);
	process_meter_reset(&process->meter);
	free(process);
}

static struct process *process_visit(struct sampler *sampler, pid_t pid, ino_t inode)
{
	struct processes *processes = sampler_state(sampler);
	struct process *process;

	HASH_FIND_INT(processes->all, &pid, process);
	if (!process) {
		process = xzalloc(sizeof(*process));
		process->meter = (struct process_meter){ .sampler = sampler, .pid = pid };
		HASH_ADD_INT(processes->all, meter.pid, process);
	}
	if (process->inode != inode) {
		process->inode = inode;
		process->judge_tick = 0;
		process->patience = 1;
	}
	if (process->judge_tick <= processes->tick) {
		process->is_chosen = process_judge(process, &processes->choice,
						   sampler_root(sampler));
		process->judge_tick = processes->tick + process->patience;
		process->patience = MIN(2 * process->patience, MAX_PATIENCE);
	}
	process->seen_tick = processes->tick;
	return process;
}

static bool process_put(struct process *process, struct mset *set, const char *label)
{
	if (!process_meter_put(&process->meter, set, label))
		return false;
	mset_put(set, PROCESS_UID, process->uid);
	mset_put(set, PROCESS_JOB, process->job);
	mset_put_text(set, PROCESS_NAME, process->meter.name, strlen(process->meter.name));
	return true;
}

static int process_sample(struct sampler *sampler, struct mset *set)
{
	struct processes *processes = sampler_state(sampler);
	struct process *process, *next;
	u32 nr_chosen = 0;

	processes->tick++;
	rewinddir(processes->proc);
	for (const struct dirent *entry; (entry = readdir(processes->proc));) {
		const char *name = entry->d_name;
		u64 pid;

		if (!scan_u64(&name, &pid))
			continue;
		process = process_visit(sampler, pid, entry->d_ino);
		if (!process->is_chosen || nr_chosen++ >= MAX_ROWS ||
		    !process_put(process, set, entry->d_name))
			process_meter_reset(&process->meter);
	}
	HASH_ITER(hh, processes->all, process, next)
		if (process->seen_tick != processes->tick)
			process_free(processes, process);
	if (nr_chosen > MAX_ROWS)
		sampler_note(sampler, "only %u of the %u chosen processes have a row", MAX_ROWS,
			     nr_chosen);
	return 0;
}

static int process_check(struct sampler *sampler)
{
	struct choice choice = { 0 };
	int err = choice_read(&choice, sampler);

	choice_free(&choice);
	return err;
}

static int process_start(struct sampler *sampler, struct mset *set)
{
	struct processes *processes = sampler_state(sampler);
	char *path = xasprintf("%sproc", sampler_root(sampler));
	int err = choice_read(&processes->choice, sampler);

	(void)set;
	processes->proc = opendir(path);
	if (!processes->proc)
		err = sampler_fail(sampler, -errno, "cannot list %s: %m", path);
	free(path);
	return err;
}

static void process_stop(struct sampler *sampler)
{
	struct processes *processes = sampler_state(sampler);
	struct process *process, *next;

	HASH_ITER(hh, processes->all, process, next)
		process_free(processes, process);
	if (processes->proc)
		closedir(processes->proc);
	choice_free(&processes->choice);
}

const struct sampler_ops process_sampler = {
	.name = "process",
	.origin = "/proc/PID/stat and /proc/PID/task/*/status",
	.flags = SAMPLER_OPT_IN,
	.state_size = sizeof(struct processes),
	.set = { process_metrics, ARRAY_SIZE(process_metrics), PROCESS_LABEL_SIZE, MSET_PRIVATE },
	.options = options,
	.check = process_check,
	.start = process_start,
	.sample = process_sample,
	.stop = process_stop,
};
