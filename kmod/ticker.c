// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sampling needs a thread: network drivers and si_meminfo() take locks that an interrupt may not.
 *
 * Ticks are planned on a timeline, which is the wall clock or, when they run free, the time since
 * loading. The thread sleeps on the monotonic clock all the same, and looks at the timeline only
 * when it wakes. So a step of the wall clock, or a suspension, can move one tick and no more.
 */
#include <linux/cpu.h>
#include <linux/freezer.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/poll.h>
#include <linux/sched/isolation.h>

#include "compat.h"
#include "params.h"
#include "region.h"
#include "sampler.h"
#include "ticker.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

#define NEVER U64_MAX
/* The thread outranks applications. If it cannot keep up, it still leaves its CPU to others. */
#define MIN_REST_NS (200 * NSEC_PER_USEC)

DECLARE_WAIT_QUEUE_HEAD(ticker_waiters);

/* Guards the thread's existence and its place. */
static DEFINE_MUTEX(thread_lock);
static struct task_struct *thread;
static unsigned int thread_cpu;
static enum cpuhp_state hotplug_state;

static bool replan;
static u64 nr_ticks;
static u64 job_id = KMETRIC_JOB_UNKNOWN;
static u64 loaded_ns;

/* The thread's own. */
static bool free_running;
static u64 timeline_shift; /* from the monotonic clock */

u64 ticker_count(void)
{
	/* Pairs with the release in ticker_tick(). */
	return smp_load_acquire(&nr_ticks);
}

unsigned int ticker_cpu(void)
{
	return READ_ONCE(thread_cpu);
}

void ticker_set_job(u64 id)
{
	WRITE_ONCE(job_id, id);
}

static u64 tick_after(const struct sampler *sampler, u64 now)
{
	u64 interval = sampler->interval_ns;

	return now + interval - (now + interval - sampler->offset_ns) % interval;
}

/* Returns whether the sampler is due, and if so, leaves its latest tick in "due". */
static bool ticker_is_due(struct sampler *sampler, u64 now, bool stepped)
{
	u64 behind;

	if (unlikely(!sampler->due || sampler->due > now + sampler->interval_ns))
		sampler->due = tick_after(sampler, now);
	if (now < sampler->due)
		return false;
	if (unlikely(now - sampler->due >= sampler->interval_ns)) {
		behind = (now - sampler->due) / sampler->interval_ns;
		sampler->due += behind * sampler->interval_ns;
		sampler->missed_ticks += stepped ? 0 : behind;
	}
	return true;
}

static void ticker_follow_params(void)
{
	bool was_free_running = free_running;
	struct sampler *sampler;

	free_running = READ_ONCE(params.free_running);
	list_for_each_entry(sampler, &samplers, link) {
		sampler_retime(sampler);
		if (free_running != was_free_running)
			sampler->due = 0;
	}
}

static void ticker_expire(u64 mono_ns)
{
	struct sampler *sampler;

	layout_expire(&region_layout, mono_ns);
	list_for_each_entry(sampler, &samplers, link)
		sampler_regain_history(sampler);
}

/* Runs the samplers that are due. Returns the monotonic time at which to do so again. */
static u64 ticker_tick(void)
{
	u64 wall_shift = ktime_to_ns(ktime_mono_to_real(0));
	u64 shift = free_running ? -loaded_ns : wall_shift;
	struct sample_moment moment = { .mono_ns = ktime_get_ns(), .job_id = READ_ONCE(job_id) };
	u64 now = moment.mono_ns + shift, next = NEVER;
	bool stepped = shift != timeline_shift;
	bool sampled = false, traced = false;
	struct sampler *sampler;

	timeline_shift = shift;
	moment.wall_ns = moment.mono_ns + wall_shift;
	list_for_each_entry(sampler, &samplers, link) {
		if (!sampler->running)
			continue;
		if (ticker_is_due(sampler, now, stepped)) {
			moment.tick_ns = sampler->due - shift + wall_shift;
			if (sampler->probe && !traced) {
				trace_kmetric_tick(moment.tick_ns, nr_cpu_ids, PAGE_SIZE);
				traced = true;
			}
			sampler_run(sampler, &moment);
			sampler->due += sampler->interval_ns;
			sampled = true;
		}
		next = min(next, sampler->due - shift);
	}
	if (unlikely(moment.mono_ns >= region_layout.next_expiry))
		ticker_expire(moment.mono_ns);
	/* Freeing can wait for a tick, if there will be one. */
	if (!sampled)
		return next == NEVER ? region_layout.next_expiry : next;

	/* The samples before the count that announces them. Pairs with ticker_count(). */
	smp_store_release(&nr_ticks, nr_ticks + 1);
	if (wq_has_sleeper(&ticker_waiters))
		wake_up_interruptible_poll(&ticker_waiters, EPOLLIN | EPOLLRDNORM);
	return max(next, moment.mono_ns + MIN_REST_NS);
}

static int ticker_thread(void *unused)
{
	ktime_t wake;
	u64 next;

	/* Suspended devices are not to be asked for their counters. */
	set_freezable();
	while (!kthread_freezable_should_stop(NULL)) {
		mutex_lock(&region_lock);
		if (unlikely(READ_ONCE(replan)) && xchg(&replan, false))
			ticker_follow_params();
		next = ticker_tick();
		mutex_unlock(&region_lock);

		wake = ns_to_ktime(next);
		set_current_state(TASK_INTERRUPTIBLE);
		if (!READ_ONCE(replan) && !kthread_should_stop() && !freezing(current))
			schedule_hrtimeout(next == NEVER ? NULL : &wake, HRTIMER_MODE_ABS_PINNED);
		__set_current_state(TASK_RUNNING);
	}
	return 0;
}

/* Under thread_lock. */
static void ticker_wake(void)
{
	/* The change before the request to follow it. Pairs with xchg() in ticker_thread(). */
	smp_store_release(&replan, true);
	if (thread)
		wake_up_process(thread);
}

void ticker_replan(void)
{
	mutex_lock(&thread_lock);
	ticker_wake();
	mutex_unlock(&thread_lock);
}

/* The wanted CPU, else the first for housekeeping, else any; but not the one that is @leaving. */
static unsigned int ticker_choose_cpu(int leaving)
{
	int wanted = READ_ONCE(params.cpu), any = -1, cpu;

	if (wanted >= 0 && wanted != leaving && cpu_online(wanted))
		return wanted;
	for_each_online_cpu(cpu) {
		if (cpu == leaving)
			continue;
		if (housekeeping_cpu(cpu, HK_TYPE_DOMAIN) && housekeeping_cpu(cpu, HK_TYPE_TIMER))
			return cpu;
		if (any < 0)
			any = cpu;
	}
	return any;
}

static void ticker_place(int leaving)
{
	unsigned int cpu;

	mutex_lock(&thread_lock);
	cpu = ticker_choose_cpu(leaving);
	if (thread && cpu != thread_cpu && cpu < nr_cpu_ids &&
	    !set_cpus_allowed_ptr(thread, cpumask_of(cpu))) {
		WRITE_ONCE(thread_cpu, cpu);
		/* Its timer must follow it. */
		ticker_wake();
	}
	mutex_unlock(&thread_lock);
}

void ticker_move(void)
{
	cpus_read_lock();
	ticker_place(-1);
	cpus_read_unlock();
}

static int ticker_cpu_came(unsigned int cpu)
{
	ticker_place(-1);
	return 0;
}

static int ticker_cpu_leaves(unsigned int cpu)
{
	ticker_place(cpu);
	return 0;
}

int ticker_init(void)
{
	struct task_struct *task;
	int state;

	state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "kmetric:online", ticker_cpu_came,
					  ticker_cpu_leaves);
	if (state < 0)
		return state;
	hotplug_state = state;
	task = kthread_create(ticker_thread, NULL, "kmetric");
	if (IS_ERR(task)) {
		cpuhp_remove_state_nocalls(hotplug_state);
		return PTR_ERR(task);
	}
	make_punctual(task);
	loaded_ns = ktime_get_ns();

	cpus_read_lock();
	mutex_lock(&thread_lock);
	thread = task;
	thread_cpu = ticker_choose_cpu(-1);
	kthread_bind(thread, thread_cpu);
	ticker_wake();
	mutex_unlock(&thread_lock);
	cpus_read_unlock();
	return 0;
}

void ticker_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	mutex_lock(&thread_lock);
	kthread_stop(thread);
	thread = NULL;
	mutex_unlock(&thread_lock);
}
