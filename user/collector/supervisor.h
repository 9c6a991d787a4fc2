/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The loop's side of a sampler: which source it uses, when it runs, what becomes of its samples
 * and how it fares.
 */
#ifndef KMETRIC_COLLECTOR_SUPERVISOR_H
#define KMETRIC_COLLECTOR_SUPERVISOR_H

#include "collector/plan.h"
#include "collector/runner.h"
#include "collector/task.h"
#include "lib/log.h"

#define TICK_NEVER (~0ULL)

enum sampler_state {
	SAMPLER_OFF,
	SAMPLER_STARTING,
	SAMPLER_RUNNING,
	SAMPLER_ABSENT, /* its source is not on this node, or not yet */
	SAMPLER_FAILED,
	SAMPLER_BLOCKED,
};

struct supervisor {
	struct collector *collector;
	TAILQ_ENTRY(supervisor) link;
	TAILQ_ENTRY(supervisor) active_link;
	char name[KMETRIC_SET_SIZE];
	struct plan plan;
	bool is_listed; /* false once a reload has dropped its definition */

	struct sampler sampler; /* in use if it has ops; off limits while there is a task */
	struct work work;
	enum task task;
	u32 source;	/* in use, or 0 */
	bool in_module; /* the module's tick takes the samples */
	bool needs_restart;
	bool needs_start;
	bool has_event;
	bool owns_job;
	struct event *watch;

	/* On the collector's tick clock. */
	u64 interval_ns;
	u64 offset_ns;
	u64 next_tick;
	u64 due_tick_ns;  /* in Unix time; 0 if none is due */
	u64 late_tick_ns; /* the newest that passed during the present task, or 0 */
	u64 task_start_ns;
	u32 nr_failures;
	u32 nr_apart; /* runs left in a thread of its own */

	enum sampler_state state;
	char reason[REASON_SIZE];
	char *passed_over; /* why a cheaper source is not in use */
	struct log_limit log_limit;
	u64 nr_samples;
	u64 nr_missed;
	u64 total_cost_ns;
};

/* It is off until it has a plan. */
struct supervisor *supervisor_new(struct collector *collector, const char *name);
/* For one that has no task. */
void supervisor_free(struct supervisor *supervisor);

/* These three only note what is wanted. supervisor_advance() brings it about. */

/* Takes over @plan's memory. */
void supervisor_set_plan(struct supervisor *supervisor, struct plan *plan);
void supervisor_restart(struct supervisor *supervisor);
/* @now is on the tick clock, which is @to_wall behind Unix time. */
void supervisor_tick(struct supervisor *supervisor, u64 now, u64 to_wall);

/* Follows a change of the plan's or the collector's interval or offset. */
void supervisor_retime(struct supervisor *supervisor);
/* Declares it blocked if its task has gone on for too long. */
void supervisor_check_task(struct supervisor *supervisor);
/* Runs what is due, outside any libevent callback. Returns as runner_call() does. */
bool supervisor_advance(struct supervisor *supervisor);

/* Nothing but supervisor_restart() will give it anything to do. */
static inline bool supervisor_is_dormant(const struct supervisor *supervisor)
{
	return !supervisor->sampler.ops && !supervisor->needs_restart;
}

#endif
