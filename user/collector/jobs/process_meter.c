// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/process_meter.h"

#include <dirent.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <uthash.h>

#include "collector/scan.h"
#include "lib/xalloc.h"

/* Of /proc/PID/stat, numbered as in proc(5). */
enum stat_field {
	STAT_STATE = 3,
	STAT_MINFLT = 10,
	STAT_MAJFLT = 12,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_THREADS = 20,
	STAT_RSS = 24,
	STAT_PROCESSOR = 39,
};

/* The kernel counts context switches by thread, and shows no sum. */
struct thread {
	int id;
	UT_hash_handle hh;
	struct sampler_file *status;
	u64 switches[2];
};

static void thread_add(struct process_meter *meter, int id)
{
	struct thread *thread;

	HASH_FIND_INT(meter->threads, &id, thread);
	if (thread)
		return;
	thread = xzalloc(sizeof(*thread));
	thread->id = id;
	thread->status = sampler_file(meter->sampler, SAMPLER_READ_WHOLE, "proc/%d/task/%d/status",
				      meter->pid, id);
	HASH_ADD_INT(meter->threads, id, thread);
}

static void thread_free(struct process_meter *meter, struct thread *thread)
{
	/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash's links */
	HASH_DEL(meter->threads, thread);
	sampler_file_close(thread->status);
	free(thread);
}

static bool thread_read(struct process_meter *meter, struct thread *thread)
{
	static const char *const keys[] = { "\nvoluntary_ctxt_switches:",
					    "\nnonvoluntary_ctxt_switches:" };
	const char *p = sampler_read_transient(thread->status);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		u64 count;

		p = p ? strstr(p, keys[i]) : NULL;
		if (!p || !scan_prefix(&p, keys[i]) || !scan_u64(&p, &count) ||
		    count < thread->switches[i])
			return false;
		meter->switches[i] += count - thread->switches[i];
		thread->switches[i] = count;
	}
	return true;
}

static void read_threads(struct process_meter *meter)
{
	struct thread *thread, *next;

	HASH_ITER(hh, meter->threads, thread, next)
		if (!thread_read(meter, thread))
			thread_free(meter, thread);
}

static void list_threads(struct process_meter *meter)
{
	char *path = xasprintf("%sproc/%d/task", sampler_root(meter->sampler), meter->pid);
	DIR *dir = opendir(path);

	free(path);
	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		const char *name = entry->d_name;
		u64 id;

		if (scan_u64(&name, &id))
			thread_add(meter, id);
	}
	closedir(dir);
}

static void put_switches(struct process_meter *meter, struct mset *set, u64 nr_threads)
{
	read_threads(meter);
	if (HASH_COUNT(meter->threads) != nr_threads) {
		list_threads(meter);
		read_threads(meter);
	}
	if (meter->threads) {
		mset_put(set, PROCESS_VOLUNTARY, meter->switches[0]);
		mset_put(set, PROCESS_NONVOLUNTARY, meter->switches[1]);
	}
}

/* The process's clock counts nanoseconds, where its file counts hundredths of a second. */
static void put_cpu_time(const struct process_meter *meter, struct mset *set, u64 from_file)
{
	struct timespec used;
	clockid_t clock;

	if (strcmp(sampler_root(meter->sampler), "/"))
		mset_put(set, PROCESS_CPU_TIME, from_file);
	else if (!clock_getcpuclockid(meter->pid, &clock) && !clock_gettime(clock, &used))
		mset_put(set, PROCESS_CPU_TIME, used.tv_sec * 1000000 + used.tv_nsec / 1000);
}

/* "42 (name) S 1 ...". The name may hold anything, brackets and line ends too. */
static bool parse_stat(struct process_meter *meter, const char *text, u64 *fields)
{
	const char *name = strchr(text, '('), *p = strrchr(text, ')');
	bool is_zombie;

	if (!name || !p || p < name)
		return false;
	snprintf(meter->name, sizeof(meter->name), "%.*s", (int)(p - name - 1), name + 1);
	p = scan_blanks(p + 1);
	is_zombie = *p == 'Z';
	for (u32 field = STAT_STATE; field < STAT_PROCESSOR; field++)
		scan_u64(&p, &fields[field]);
	return scan_u64(&p, &fields[STAT_PROCESSOR]) && !(is_zombie && fields[STAT_THREADS] < 2);
}

bool process_meter_put(struct process_meter *meter, struct mset *set, const char *label)
{
	u64 fields[STAT_PROCESSOR + 1], us_per_tick = 1000000 / sysconf(_SC_CLK_TCK);
	const char *text;

	if (!meter->stat)
		meter->stat = sampler_file(meter->sampler, SAMPLER_READ_WHOLE, "proc/%d/stat",
					   meter->pid);
	text = sampler_read_transient(meter->stat);
	if (!text || !parse_stat(meter, text, fields))
		return false;
	mset_row(set, label, strlen(label));
	put_cpu_time(meter, set, (fields[STAT_UTIME] + fields[STAT_STIME]) * us_per_tick);
	mset_put(set, PROCESS_CPU_USER, fields[STAT_UTIME] * us_per_tick);
	mset_put(set, PROCESS_CPU_SYSTEM, fields[STAT_STIME] * us_per_tick);
	mset_put(set, PROCESS_RSS, fields[STAT_RSS] * getpagesize());
	mset_put(set, PROCESS_MINOR_FAULTS, fields[STAT_MINFLT]);
	mset_put(set, PROCESS_MAJOR_FAULTS, fields[STAT_MAJFLT]);
	mset_put(set, PROCESS_THREADS, fields[STAT_THREADS]);
	mset_put(set, PROCESS_LAST_CPU, fields[STAT_PROCESSOR]);
	put_switches(meter, set, fields[STAT_THREADS]);
	return true;
}

void process_meter_reset(struct process_meter *meter)
{
	struct thread *thread, *next;

	HASH_ITER(hh, meter->threads, thread, next)
		thread_free(meter, thread);
	sampler_file_close(meter->stat);
	*meter = (struct process_meter){ .sampler = meter->sampler, .pid = meter->pid };
}
