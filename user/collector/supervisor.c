// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/supervisor.h"

#include <event2/event.h>
#include <stdio.h>

#include "collector/collector.h"
#include "collector/source.h"
#include "lib/clock.h"
#include "lib/xalloc.h"

/* A sampler that was slow must be quick this often before it shares the loop's thread again. */
#define PROBATION_RUNS 8
/* BPF objects load one after the other, and the verifier may take seconds over each. */
#define LOAD_PATIENCE_NS (120 * NSEC_PER_SEC)

static struct module *supervisor_module(const struct supervisor *supervisor)
{
	return &supervisor->collector->publisher.module;
}

/* Logs a fault when it begins, and its end, so that one that lasts fills no log. */
static void supervisor_report(struct supervisor *supervisor, enum sampler_state state,
			      const char *reason)
{
	enum sampler_state was = supervisor->state;
	bool quiet = state == SAMPLER_ABSENT && !supervisor->plan.asked && was != SAMPLER_RUNNING;

	if (state == was && !strcmp(reason, supervisor->reason))
		return;
	if (reason[0] && !quiet && (state != was || !supervisor->reason[0]))
		log_line(&supervisor->log_limit, "warning: ", "sampler %s: %s", supervisor->name,
			 reason);
	else if (state == SAMPLER_RUNNING && was > SAMPLER_RUNNING)
		log_line(&supervisor->log_limit, "", "sampler %s is running", supervisor->name);
	supervisor->state = state;
	name_copy(supervisor->reason, sizeof(supervisor->reason), reason);
}

static void supervisor_schedule(struct supervisor *supervisor, u64 after)
{
	supervisor->next_tick =
		clock_next_tick(after, supervisor->interval_ns,
				supervisor->offset_ns + supervisor->collector->phase_ns);
}

/* Samplers that nobody has timed go on following the module's own parameters. */
static int supervisor_tell_module(struct supervisor *supervisor, bool running)
{
	const struct settings *settings = &supervisor->collector->settings;
	const struct plan *plan = &supervisor->plan;
	bool timed = plan->interval_ns != TIME_UNSET || plan->offset_ns != TIME_UNSET ||
		     settings->interval_ns != TIME_UNSET || settings->offset_ns != TIME_UNSET ||
		     supervisor->interval_ns != supervisor->collector->interval_ns;

	return module_set_sampler(supervisor_module(supervisor), supervisor->name, running,
				  timed ? supervisor->interval_ns : 0, supervisor->offset_ns);
}

void supervisor_retime(struct supervisor *supervisor)
{
	const struct collector *collector = supervisor->collector;
	const struct sampler_ops *ops = plan_ops(&supervisor->plan, supervisor->source);
	u64 interval = collector->interval_ns, offset;

	/* A multiple of the common interval adds no wake-up. */
	if (ops && ops->interval_ns > interval)
		interval *= howmany(ops->interval_ns, MAX(interval, NSEC_PER_SEC));
	interval = time_or(supervisor->plan.interval_ns, interval);
	offset = time_or(supervisor->plan.offset_ns, collector->offset_ns) % interval;
	if (interval != supervisor->interval_ns || offset != supervisor->offset_ns) {
		supervisor->interval_ns = interval;
		supervisor->offset_ns = offset;
		if (supervisor->next_tick != TICK_NEVER)
			supervisor_schedule(supervisor, collector_now(collector));
	}
	if (supervisor->in_module)
		supervisor_tell_module(supervisor, true);
}

static void supervisor_on_event(evutil_socket_t fd, short what, void *arg)
{
	struct supervisor *supervisor = arg;

	(void)fd;
	(void)what;
	supervisor->has_event = true;
	supervisor->collector->has_work = true;
}

static void supervisor_follow_watch(struct supervisor *supervisor)
{
	const struct sampler *sampler = &supervisor->sampler;

	if (sampler->watch_fd < 0) {
		supervisor->has_event = false;
		return;
	}
	event_assign(supervisor->watch, supervisor->collector->base, sampler->watch_fd, EV_READ,
		     supervisor_on_event, supervisor);
	event_add(supervisor->watch, NULL);
}

static void supervisor_follow_job(struct supervisor *supervisor)
{
	const struct sampler *sampler = &supervisor->sampler;

	if (sampler->knows_job || supervisor->owns_job)
		publisher_set_job(&supervisor->collector->publisher,
				  sampler->knows_job ? sampler->job_id : KMETRIC_JOB_UNKNOWN);
	supervisor->owns_job = sampler->knows_job;
}

/* Leaves the source in use. The module's own sampler goes on until another source is chosen. */
static void supervisor_release(struct supervisor *supervisor)
{
	publisher_withdraw(&supervisor->collector->publisher, supervisor);
	if (supervisor->sampler.ops)
		sampler_destroy(&supervisor->sampler);
	supervisor->source = 0;
	supervisor->in_module = false;
	supervisor->needs_start = false;
	supervisor->next_tick = TICK_NEVER;
	supervisor->due_tick_ns = 0;
	supervisor->nr_failures = 0;
}

static bool supervisor_can_use(const struct supervisor *supervisor, u32 source)
{
	const struct plan *plan = &supervisor->plan;

	if (plan->source && plan->source != source)
		return false;
	if (source == KMETRIC_SOURCE_MODULE)
		return !plan->ops &&
		       module_samples(supervisor_module(supervisor), supervisor->name);
	/* Probes see this machine, whatever is under --root. */
	if (source == KMETRIC_SOURCE_BPF && supervisor->collector->settings.root && !plan->source &&
	    (!plan->asked || plan_ops(plan, KMETRIC_SOURCE_FILE)))
		return false;
	return plan_ops(plan, source);
}

/* The cheapest usable source beyond @after, or 0. */
static u32 supervisor_next_source(const struct supervisor *supervisor, u32 after)
{
	for (u32 source = after + 1; source <= KMETRIC_SOURCE_APP; source++)
		if (supervisor_can_use(supervisor, source))
			return source;
	return 0;
}

static void supervisor_use(struct supervisor *supervisor, u32 source)
{
	struct collector *collector = supervisor->collector;
	const struct sampler_ops *ops = plan_ops(&supervisor->plan, source);
	int err = 0;

	supervisor->source = source;
	supervisor_retime(supervisor);
	if (source == KMETRIC_SOURCE_MODULE) {
		err = supervisor_tell_module(supervisor, true);
		supervisor->in_module = !err;
	}
	if (!err && ops)
		err = sampler_init(&supervisor->sampler, ops, supervisor->name, collector->root,
				   &supervisor->plan.options);
	if (err) {
		supervisor->sampler.ops = NULL;
		supervisor_report(supervisor, SAMPLER_FAILED, strerror(-err));
		return;
	}
	supervisor->sampler.collector = collector;
	supervisor->needs_start = ops;
	supervisor->state = supervisor->in_module ? SAMPLER_RUNNING : SAMPLER_STARTING;
	/* Its ticks also tell whether the start is blocked. */
	if (ops && !supervisor->in_module)
		supervisor_schedule(supervisor, collector_now(collector));
}

static void supervisor_choose(struct supervisor *supervisor)
{
	u32 source = supervisor->plan.enabled ? supervisor_next_source(supervisor, 0) : 0;

	free(supervisor->passed_over);
	supervisor->passed_over = NULL;
	supervisor_report(supervisor, SAMPLER_OFF, "");
	if (source != KMETRIC_SOURCE_MODULE &&
	    module_samples(supervisor_module(supervisor), supervisor->name))
		supervisor_tell_module(supervisor, false);
	if (source)
		supervisor_use(supervisor, source);
	else if (supervisor->plan.enabled)
		supervisor_report(supervisor, SAMPLER_ABSENT,
				  supervisor->plan.source ? "the module does not sample it here" :
							    "BPF cannot sample under --root");
}

static void supervisor_on_failure(struct supervisor *supervisor)
{
	const struct sampler *sampler = &supervisor->sampler;
	struct collector *collector = supervisor->collector;
	bool absent = sampler->result == -ENOENT || sampler->result == -ENODEV;
	u32 next = supervisor_next_source(supervisor, supervisor->source);
	u64 delay;

	if (supervisor->source == KMETRIC_SOURCE_MODULE) {
		supervisor_report(supervisor, SAMPLER_RUNNING, sampler->reason);
		return;
	}
	if (next) {
		free(supervisor->passed_over);
		supervisor->passed_over = xasprintf("%s: %s", source_name(supervisor->source),
						    sampler->reason);
		supervisor_release(supervisor);
		supervisor_use(supervisor, next);
		return;
	}
	publisher_withdraw(&collector->publisher, supervisor);
	supervisor->in_module = false;
	supervisor->due_tick_ns = 0;
	if (supervisor->source == KMETRIC_SOURCE_BPF) {
		/* The kernel that refused a program will refuse it again. */
		supervisor_report(supervisor,
				  supervisor->plan.asked ? SAMPLER_FAILED : SAMPLER_ABSENT,
				  sampler->reason);
		supervisor->next_tick = TICK_NEVER;
		return;
	}
	if (absent && supervisor->state != SAMPLER_RUNNING)
		delay = collector->rescan_ns;
	else
		delay = supervisor->interval_ns * ((1U << MIN(supervisor->nr_failures, 10)) - 1);
	supervisor->nr_failures++;
	supervisor_schedule(supervisor,
			    collector_now(collector) + MIN(delay, collector->rescan_ns));
	supervisor_report(supervisor, absent ? SAMPLER_ABSENT : SAMPLER_FAILED, sampler->reason);
}

static void supervisor_publish(struct supervisor *supervisor)
{
	struct publisher *publisher = &supervisor->collector->publisher;
	struct sampler *sampler = &supervisor->sampler;
	struct publication how = {
		.owner = supervisor,
		.source = supervisor->source,
		.interval_ns = supervisor->interval_ns,
		.moment = sampler->moment,
	};
	enum sampler_state state = SAMPLER_RUNNING;
	const char *reason = sampler->reason;
	struct sampler_set *entry;
	struct error error;

	/* What a stalled read finally returned is not of the moment at which it began. */
	if (supervisor->late_tick_ns) {
		how.moment.tick_ns = supervisor->late_tick_ns;
		how.moment.wall_ns += how.moment.duration_ns;
		how.moment.mono_ns += how.moment.duration_ns;
	}
	STAILQ_FOREACH(entry, &sampler->sets, link) {
		if (!entry->set.begun)
			continue;
		if (publisher_write(publisher, &entry->output, &entry->set, &how, &error)) {
			state = SAMPLER_FAILED;
			reason = error.text;
		} else if (state == SAMPLER_RUNNING &&
			   publisher_is_short(publisher, &entry->output, &error)) {
			reason = error.text;
		}
	}
	supervisor_report(supervisor, state, reason);
}

static void supervisor_on_success(struct supervisor *supervisor, enum task task)
{
	const struct sampler *sampler = &supervisor->sampler;

	if (sampler->waits) {
		supervisor->next_tick = TICK_NEVER;
		supervisor->due_tick_ns = 0;
		supervisor_report(supervisor, SAMPLER_ABSENT, sampler->reason);
		return;
	}
	if (sampler_needs_ticks(sampler) && supervisor->source != KMETRIC_SOURCE_MODULE) {
		if (supervisor->next_tick == TICK_NEVER)
			supervisor_schedule(supervisor, collector_now(supervisor->collector));
		/* A source has not shown that it works until it has given a sample. */
		if (task == TASK_START) {
			supervisor->state = SAMPLER_STARTING;
			supervisor->reason[0] = 0;
			return;
		}
	} else if (task != TASK_EVENT) {
		supervisor->next_tick = TICK_NEVER;
		supervisor->due_tick_ns = 0;
		if (sampler->passive && !supervisor->in_module)
			supervisor->in_module = !supervisor_tell_module(supervisor, true);
	}
	if (task == TASK_SAMPLE) {
		supervisor->nr_samples++;
		supervisor->total_cost_ns += sampler->moment.duration_ns;
	}
	supervisor->nr_failures = 0;
	supervisor_publish(supervisor);
}

static void supervisor_run_task(struct work *work)
{
	struct supervisor *supervisor = container_of(work, struct supervisor, work);

	sampler_run(&supervisor->sampler, supervisor->task);
}

static void supervisor_end_task(struct work *work)
{
	struct supervisor *supervisor = container_of(work, struct supervisor, work);
	const struct sampler *sampler = &supervisor->sampler;
	enum task task = supervisor->task;

	supervisor->task = TASK_NONE;
	supervisor->collector->has_work = true;
	if (task != TASK_START && sampler->moment.duration_ns > supervisor->collector->grace_ns / 2)
		supervisor->nr_apart = PROBATION_RUNS;
	else if (supervisor->nr_apart)
		supervisor->nr_apart--;
	supervisor_follow_watch(supervisor);
	supervisor_follow_job(supervisor);
	if (task == TASK_STOP)
		return;
	if (sampler->result)
		supervisor_on_failure(supervisor);
	else
		supervisor_on_success(supervisor, task);
}

struct supervisor *supervisor_new(struct collector *collector, const char *name)
{
	struct supervisor *supervisor = xzalloc(sizeof(*supervisor));

	name_copy(supervisor->name, sizeof(supervisor->name), name);
	supervisor->collector = collector;
	supervisor->work.run = supervisor_run_task;
	supervisor->work.done = supervisor_end_task;
	supervisor->next_tick = TICK_NEVER;
	supervisor_restart(supervisor);
	supervisor->watch = xzalloc(event_get_struct_event_size());
	event_assign(supervisor->watch, collector->base, -1, 0, supervisor_on_event, supervisor);
	return supervisor;
}

void supervisor_free(struct supervisor *supervisor)
{
	supervisor_release(supervisor);
	event_del(supervisor->watch);
	free(supervisor->watch);
	plan_free(&supervisor->plan);
	free(supervisor->passed_over);
	free(supervisor);
}

void supervisor_restart(struct supervisor *supervisor)
{
	supervisor->needs_restart = true;
	supervisor->collector->has_restarts = true;
	supervisor->collector->has_work = true;
}

void supervisor_set_plan(struct supervisor *supervisor, struct plan *plan)
{
	if (plan_differs(&supervisor->plan, plan) || supervisor->state > SAMPLER_RUNNING)
		supervisor_restart(supervisor);
	plan_free(&supervisor->plan);
	supervisor->plan = *plan;
	*plan = (struct plan){ 0 };
	supervisor_retime(supervisor);
}

void sampler_set_idle(struct sampler *sampler, bool idle)
{
	struct supervisor *supervisor = container_of(sampler, struct supervisor, sampler);

	sampler->idle = idle;
	if (idle)
		supervisor->next_tick = TICK_NEVER;
	else
		supervisor_schedule(supervisor, collector_now(supervisor->collector));
	supervisor->collector->has_work = true;
}

void supervisor_check_task(struct supervisor *supervisor)
{
	char path[REASON_SIZE / 2 + REASON_SIZE / 4], reason[REASON_SIZE];
	u64 patience = supervisor->collector->rescan_ns / 2;

	if (!supervisor->task || supervisor->state == SAMPLER_BLOCKED)
		return;
	if (supervisor->sampler.ops->flags & SAMPLER_SLOW)
		patience = MAX(patience, supervisor->interval_ns / 2);
	if (supervisor->task == TASK_START && supervisor->sampler.ops->source == KMETRIC_SOURCE_BPF)
		patience = MAX(patience, LOAD_PATIENCE_NS);
	if (clock_mono() - supervisor->task_start_ns < patience)
		return;
	sampler_describe_read(&supervisor->sampler, path, sizeof(path));
	snprintf(reason, sizeof(reason), "%s%s does not return", path[0] ? "a read of " : "it",
		 path);
	publisher_withdraw(&supervisor->collector->publisher, supervisor);
	supervisor_report(supervisor, SAMPLER_BLOCKED, reason);
}

static void supervisor_on_overrun(struct supervisor *supervisor, u64 tick_ns)
{
	supervisor->nr_missed++;
	supervisor->late_tick_ns = tick_ns;
	supervisor_check_task(supervisor);
}

void supervisor_tick(struct supervisor *supervisor, u64 now, u64 to_wall)
{
	u64 was_due = supervisor->next_tick, tick;

	if (was_due == TICK_NEVER)
		return;
	if (was_due > now) {
		/* The clock has stepped back. */
		if (was_due - now >
		    supervisor->interval_ns +
			    (supervisor->nr_failures ? supervisor->collector->rescan_ns : 0))
			supervisor_schedule(supervisor, now);
		return;
	}
	supervisor_schedule(supervisor, now);
	tick = supervisor->next_tick - supervisor->interval_ns;
	if (tick > was_due)
		supervisor->nr_missed += (tick - was_due) / supervisor->interval_ns;
	if (supervisor->task == TASK_NONE ||
	    (supervisor->task == TASK_EVENT && !supervisor->due_tick_ns))
		supervisor->due_tick_ns = tick + to_wall;
	else
		supervisor_on_overrun(supervisor, tick + to_wall);
}

static enum task supervisor_next_task(struct supervisor *supervisor)
{
	struct sampler *sampler = &supervisor->sampler;

	if (supervisor->needs_restart) {
		if (sampler->started)
			return TASK_STOP;
		supervisor->needs_restart = false;
		supervisor_release(supervisor);
		if (!supervisor->collector->exiting)
			supervisor_choose(supervisor);
	}
	if (!sampler->ops)
		return TASK_NONE;
	if (supervisor->needs_start) {
		supervisor->needs_start = false;
		sampler->moment.tick_ns = 0;
		return TASK_START;
	}
	if (supervisor->due_tick_ns) {
		sampler->moment.tick_ns = supervisor->due_tick_ns;
		supervisor->due_tick_ns = 0;
		return TASK_SAMPLE;
	}
	if (supervisor->has_event) {
		supervisor->has_event = false;
		sampler->moment.tick_ns = clock_wall();
		return TASK_EVENT;
	}
	return TASK_NONE;
}

bool supervisor_advance(struct supervisor *supervisor)
{
	struct collector *collector = supervisor->collector;
	struct sampler *sampler = &supervisor->sampler;
	struct work *work = &supervisor->work;

	while (!supervisor->task && (supervisor->task = supervisor_next_task(supervisor))) {
		bool apart = supervisor->nr_apart || sampler->ops->flags & SAMPLER_SLOW;

		/* The task may close the descriptor. */
		if (sampler->watch_fd >= 0)
			event_del(supervisor->watch);
		sampler->interval_ns = supervisor->interval_ns;
		sampler->rescan_ns = rescan_period(supervisor->interval_ns);
		supervisor->late_tick_ns = 0;
		supervisor->task_start_ns = clock_mono();
		if (sampler->ops->flags & SAMPLER_IN_LOOP) {
			work->run(work);
			work->done(work);
		} else if (apart && !collector->exiting && !runner_post(collector->runner, work)) {
			break;
		} else if (!runner_call(collector->runner, work, collector->grace_ns)) {
			return false;
		}
	}
	return true;
}
