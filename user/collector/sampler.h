/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What built-in samplers can use beyond <uapi/kmetric_sampler.h>, which is the place to start.
 *
 * A sampler is one file and one row in samplers.c. Rows may share a name if their sources differ:
 * the first that starts is used, in the order module, BPF, file. A BPF sampler that fails to
 * start is not tried again unasked.
 */
#ifndef KMETRIC_COLLECTOR_SAMPLER_H
#define KMETRIC_COLLECTOR_SAMPLER_H

#include <region/layout.h>
#include <uapi/kmetric_sampler.h>

#include "lib/util.h"

/*
 * Never blocks: its operations always run in the event loop's thread. It may add events of its
 * own, and use the functions at the end of this file from them. With no sample() it needs no tick.
 */
#define SAMPLER_IN_LOOP (1U << 16)
/*
 * Has no set: it is started beside the module's sampler of the same name, to add to that set. If
 * it fails, the module's sampler goes on and status gives the reason.
 */
#define SAMPLER_COMPANION (1U << 17)

/* The default interval of sources that cost much and change slowly. */
#define SAMPLER_RELAXED_NS 10000000000ULL

#define MSET_SPEC(table, label) \
	{ .metrics = (table), .nr_metrics = ARRAY_SIZE(table), .label_size = (label) }

/* The built-in samplers, in the order in which they run on a tick. Ends with NULL. */
extern const struct sampler_ops *const builtin_samplers[];

const char *sampler_name(const struct sampler *sampler);
u64 sampler_interval(const struct sampler *sampler);
/* /dev/kmetric, attached as the collector; -1 if the collector has a region of its own. */
int sampler_module_fd(const struct sampler *sampler);
/* For start(): the module's tick publishes the set, so sample() is not called and needs no timer. */
void sampler_set_passive(struct sampler *sampler);
/*
 * The job id for all sets, the module's too, from the end of this operation until the next call.
 * It is KMETRIC_JOB_UNKNOWN again once the sampler stops.
 */
void sampler_set_job(struct sampler *sampler, u64 job_id);

/*
 * The source is absent, and the descriptor of sampler_watch() will tell when it comes. There are
 * no ticks until an event() that does not call this.
 */
void sampler_wait(struct sampler *sampler, const char *reason);

/* sampler_read(), for a source that may have just gone. That is no fault, and leaves no reason. */
const char *sampler_read_transient(struct sampler_file *file);
/* sampler_read(), then ops->parse(). Either failure leaves its reason. */
int sampler_parse(struct sampler_file *file, struct mset *set);

/* For SAMPLER_IN_LOOP alone. */

struct event_base *sampler_event_base(const struct sampler *sampler);
/*
 * The private region, for a sampler that keeps rings of its own with layout_add(). Fills @desc
 * with the node, the component id, the history and KMETRIC_RING_PRIVATE. Released rings are freed
 * by the collector.
 */
struct layout *sampler_private_layout(const struct sampler *sampler,
				      struct kmetric_ring_desc *desc);
/* The collector's region file, or where it would be without the module. */
const char *sampler_region_path(const struct sampler *sampler);
/* Stops or resumes its ticks, so that with nothing to sample it wakes nobody. */
void sampler_set_idle(struct sampler *sampler, bool idle);
/* Tells the exporter of what was published outside an operation. */
void sampler_notify(const struct sampler *sampler);

#endif
