// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The answer to "status", in the shape that lib/control.h describes. */
#include "collector/collector.h"

static const char *const state_names[] = {
	[SAMPLER_OFF] = "off",	     [SAMPLER_STARTING] = "starting", [SAMPLER_RUNNING] = "running",
	[SAMPLER_ABSENT] = "absent", [SAMPLER_FAILED] = "failed",     [SAMPLER_BLOCKED] = "blocked",
};

struct report {
	enum sampler_state state;
	const char *reason;
	u64 interval_ns;
	u64 offset_ns;
	u64 nr_samples;
	u64 nr_missed;
	u64 cost_ns; /* of one sample; 0 if unknown */
};

static json_t *json_seconds(u64 ns)
{
	return json_real((double)ns / NSEC_PER_SEC);
}

/* The module's samplers leave their figures in their sets. */
static void report_from_ring(struct report *report, const struct region *region, const char *name)
{
	for (u32 i = 0; i < region_nr_rings(region); i++) {
		const struct kmetric_sample *slot;
		struct ring_view view;

		if (region_view(region, i, &view) || view.desc.flags & KMETRIC_RING_RETIRED ||
		    strcmp(view.desc.name, name))
			continue;
		report->nr_samples = ring_view_head(&view);
		slot = ring_view_slot(&view, report->nr_samples);
		report->cost_ns = slot ? slot->duration_ns : 0;
	}
}

static void report_from_module(struct report *report, const struct module *module,
			       struct kmetric_sampler *info)
{
	info->reason[sizeof(info->reason) - 1] = 0;
	if (info->reason[0])
		report->reason = info->reason;
	if (info->error)
		report->state = SAMPLER_FAILED;
	report->interval_ns = info->interval_ns ? info->interval_ns : module->info.interval_ns;
	report->offset_ns = info->interval_ns ? info->offset_ns : module->info.offset_ns;
	report->nr_missed = info->missed_ticks;
	report_from_ring(report, &module->region, info->name);
}

static json_t *supervisor_status(const struct supervisor *supervisor, bool *all_healthy)
{
	const struct module *module = &supervisor->collector->publisher.module;
	struct report report = {
		.state = supervisor->state,
		.reason = supervisor->reason,
		.interval_ns = supervisor->interval_ns,
		.offset_ns = supervisor->offset_ns,
		.nr_samples = supervisor->nr_samples,
		.nr_missed = supervisor->nr_missed,
		.cost_ns = supervisor->total_cost_ns / MAX(supervisor->nr_samples, 1),
	};
	struct kmetric_sampler info;
	json_t *member;
	bool healthy;

	if (supervisor->in_module && !module_get_sampler(module, supervisor->name, &info))
		report_from_module(&report, module, &info);
	if (!report.reason[0] && supervisor->passed_over)
		report.reason = supervisor->passed_over;
	healthy = report.state <= SAMPLER_RUNNING ||
		  (report.state == SAMPLER_ABSENT && !supervisor->plan.asked);
	*all_healthy &= healthy;

	member = control_status_member(supervisor->name, state_names[report.state], healthy,
				       report.reason);
	json_object_set_new(member, "source",
			    supervisor->source ? json_string(source_name(supervisor->source)) :
						 json_null());
	json_object_set_new(member, "interval_s", json_seconds(report.interval_ns));
	json_object_set_new(member, "offset_s", json_seconds(report.offset_ns));
	json_object_set_new(member, "cost_s",
			    report.cost_ns ? json_seconds(report.cost_ns) : json_null());
	json_object_set_new(member, "samples", json_integer(report.nr_samples));
	json_object_set_new(member, "missed", json_integer(report.nr_missed));
	return member;
}

json_t *collector_status(struct collector *collector)
{
	struct exporter_stats stats = exporter_stats(collector->exporter);
	struct publisher *publisher = &collector->publisher;
	bool has_module = publisher_has_module(publisher);
	struct supervisor *supervisor;
	json_t *samplers = json_array();
	bool healthy = true;

	if (has_module)
		module_refresh(&publisher->module);
	TAILQ_FOREACH(supervisor, &collector->supervisors, link) {
		supervisor_check_task(supervisor);
		if (supervisor->is_listed || supervisor->task)
			json_array_append_new(samplers, supervisor_status(supervisor, &healthy));
	}
	return json_pack("{s:s, s:o, s:s, s:b, s:o, s:o, s:o, s:I, s:i, s:i, s:o}", "program",
			 "kmetric-collector", "name", control_string(collector->settings.name),
			 "version", KMETRIC_VERSION, "healthy", healthy, "listen",
			 control_string(exporter_address(collector->exporter)), "module",
			 control_string(has_module ? "in use" : collector->obstacle.text), "region",
			 control_string(has_module ? KMETRIC_DEVICE : publisher->own.path),
			 "region_used",
			 (json_int_t)env_load(region_header(publisher_region(publisher))->used),
			 "tcp_pullers", stats.nr_tcp, "rdma_pullers", stats.nr_rdma, "samplers",
			 samplers);
}
