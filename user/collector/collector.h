/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The daemon as a whole. All of it belongs to the thread that has the loop. */
#ifndef KMETRIC_COLLECTOR_COLLECTOR_H
#define KMETRIC_COLLECTOR_COLLECTOR_H

#include "collector/settings.h"
#include "collector/supervisor.h"
#include "lib/clock.h"
#include "lib/control.h"
#include "lib/exporter.h"
#include "lib/paths.h"

struct collector {
	int argc;
	char *const *argv;
	struct settings settings;
	char *root; /* ends with a slash */
	struct key key;
	struct instance instance;
	bool has_instance;
	struct error obstacle; /* why it started without the module */

	struct event_base *base;
	struct runner *runner;
	struct publisher publisher;
	struct exporter *exporter;
	struct control *control;
	struct event *signals;
	TAILQ_HEAD(, supervisor) supervisors;
	/* Those that may have something to do, in the same order. A round touches no other. */
	TAILQ_HEAD(, supervisor) active;
	bool has_restarts; /* so that any of them may have */

	/* Ticks are on the wall clock or, when they run free, on the monotonic one. */
	clockid_t tick_clock;
	u64 phase_ns;
	u64 to_wall_ns;
	struct event *timer;
	u64 timer_at;

	u64 interval_ns; /* for samplers that have none of their own */
	u64 offset_ns;
	u64 rescan_ns; /* how often absent sources are looked for */
	u64 grace_ns;  /* how long one sampler may hold up the others */

	bool has_work;
	bool needs_trim;      /* after work that is rare, and takes much code and heap */
	_Atomic bool exiting; /* samplers read it in their own threads */
};

/* Opens all that collector->settings asks for and runs. Returns only if it cannot start. */
int collector_run(struct collector *collector, struct error *error);
/* A sampler that is still blocked keeps what it can reach, until the process ends. */
void collector_close(struct collector *collector);
/* Checks what the settings refer to, without taking anything that a running collector has. */
int collector_check(struct collector *collector, struct error *error);
/* Reads the configuration again. On failure nothing has changed. */
int collector_reload(struct collector *collector, struct error *error);
/* Follows a change of the settings' interval or offset, or of a plan's. */
void collector_retime(struct collector *collector);
/* Whoever reports a job wants it recorded, even if "samplers" leaves the job set out. */
void collector_record_jobs(struct collector *collector);

struct supervisor *collector_find(const struct collector *collector, const char *name);
/* Takes over @plan's memory. */
void collector_adopt(struct collector *collector, struct plan *plan);

static inline u64 collector_now(const struct collector *collector)
{
	return clock_read(collector->tick_clock);
}

/* How often something that is sampled at this interval looks for its sources. */
static inline u64 rescan_period(u64 interval_ns)
{
	return MIN(MAX(10 * interval_ns, 200 * NSEC_PER_MSEC), 60 * NSEC_PER_SEC);
}

/* In commands.c and status.c. */
extern const struct control_command collector_commands[];
json_t *collector_status(struct collector *collector);

#endif
