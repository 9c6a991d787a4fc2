// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/noise/causes.h"

#include <math.h>
#include <stdio.h>

#include "lib/kmetric.h"

static u64 taken_at(struct kmetric_snapshot *snapshot)
{
	return kmetric_snapshot_describe(snapshot)->mono_ns;
}

/* The history is read only after the run, which it therefore cannot disturb. */
static int causes_bracket(struct causes *causes, const struct trace *trace)
{
	struct kmetric_snapshot *first = causes->first, *last = causes->last;
	u32 back = 0;

	do {
		if (kmetric_snapshot_take_earlier(last, back++) < 0)
			return -ENODATA;
	} while (taken_at(last) > trace->start + trace->elapsed);
	while (kmetric_snapshot_take_earlier(first, back) >= 0 && taken_at(first) >= trace->start)
		back++;
	/* A sample that comes meanwhile only makes this one a later one. */
	if (kmetric_snapshot_take_earlier(first, back - 1) < 0)
		return -ENODATA;
	return taken_at(first) >= trace->start && taken_at(first) < taken_at(last) ? 0 : -ENODATA;
}

int causes_open(struct causes *causes, const char *region, const struct trace *trace,
		struct error *error)
{
	struct kmetric_set *set;
	int err = 0;

	if (kmetric_open(region, &causes->km))
		return error_set(error, -ENOENT, "%s",
				 region ? kmetric_last_error() : "no collector is running");
	if (kmetric_get_set(causes->km, "noise", &set))
		err = error_set(error, -ENOENT, "the collector's noise sampler is off");
	else if (kmetric_snapshot_new(set, &causes->first) ||
		 kmetric_snapshot_new(set, &causes->last))
		err = error_set(error, -ENOMEM, "out of memory");
	else if (causes_bracket(causes, trace))
		err = error_set(error, -ENODATA, "the noise set has no two samples within the run");
	if (err)
		causes_close(causes);
	return err;
}

void causes_close(struct causes *causes)
{
	kmetric_snapshot_free(causes->first);
	kmetric_snapshot_free(causes->last);
	kmetric_close(causes->km);
	*causes = (struct causes){ 0 };
}

static int rate_of(const struct causes *causes, u32 cpu, const char *kind, const char *what,
		   double *rate)
{
	char instance[16], metric[32];

	snprintf(instance, sizeof(instance), "cpu%u", cpu);
	snprintf(metric, sizeof(metric), "%s_%s", kind, what);
	return kmetric_snapshot_rate(causes->last, causes->first,
				     kmetric_snapshot_row(causes->last, instance),
				     kmetric_snapshot_column(causes->last, metric), rate);
}

json_t *causes_json(const struct causes *causes, const struct trace *trace)
{
	static const char *const kinds[] = { "hardirq", "softirq", "kthread" };
	double tasks = (double)trace->runqueue_wait / trace->elapsed;
	json_t *all = json_object();

	for (size_t i = 0; causes->km && i < ARRAY_SIZE(kinds); i++) {
		double time, count;

		if (rate_of(causes, trace->cpu, kinds[i], "time", &time) < 0 ||
		    rate_of(causes, trace->cpu, kinds[i], "count", &count) < 0)
			continue;
		json_object_set_new(all, kinds[i],
				    json_pack("{sf sf}", "share", time / 1e9, "per_second", count));
		if (!strcmp(kinds[i], "kthread"))
			tasks -= time / 1e9;
	}
	if (trace->runqueue_wait >= 0)
		json_object_set_new(all, "tasks", json_pack("{sf}", "share", fmax(tasks, 0)));
	return all;
}
