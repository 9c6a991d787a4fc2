// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What `kmetric ctl` can ask of a collector. A reload undoes all but the reports of jobs. */
#include "collector/collector.h"
#include "collector/jobs/announce.h"
#include "lib/xalloc.h"

#define CONTROL_ORIGIN "kmetric ctl"

static int find_sampler(const struct control_request *request, u32 arg, struct supervisor **out,
			struct error *error)
{
	*out = collector_find(request->context, request->args[arg]);
	if (!*out || !(*out)->is_listed)
		return error_set(error, -ENOENT, "no sampler is called \"%s\"", request->args[arg]);
	return 0;
}

static int command_status(struct control_request *request, struct error *error)
{
	struct collector *collector = request->context;

	(void)error;
	request->result = collector_status(collector);
	collector->needs_trim = true;
	collector->has_work = true;
	return 0;
}

static int command_reload(struct control_request *request, struct error *error)
{
	return collector_reload(request->context, error);
}

static int set_enabled(struct control_request *request, bool enabled, struct error *error)
{
	struct supervisor *supervisor;

	for (u32 i = 0; i < request->nr_args; i++)
		if (find_sampler(request, i, &supervisor, error))
			return -ENOENT;
	for (u32 i = 0; i < request->nr_args; i++) {
		supervisor = collector_find(request->context, request->args[i]);
		if (!enabled || !supervisor->plan.enabled || supervisor->state > SAMPLER_RUNNING)
			supervisor_restart(supervisor);
		supervisor->plan.enabled = enabled;
		supervisor->plan.asked = true;
	}
	collector_retime(request->context);
	return 0;
}

static int command_start(struct control_request *request, struct error *error)
{
	return set_enabled(request, true, error);
}

static int command_stop(struct control_request *request, struct error *error)
{
	return set_enabled(request, false, error);
}

/* INTERVAL [OFFSET], from argument @first on. Without an offset the old one stays. */
static int set_timing(struct control_request *request, u32 first, u64 *interval_ns, u64 *offset_ns,
		      struct error *error)
{
	u64 interval, offset = *offset_ns;

	if (parse_duration(request->args[first], &interval, error))
		return -EINVAL;
	if (interval < KMETRIC_MIN_INTERVAL_NS || interval > KMETRIC_MAX_INTERVAL_NS)
		return error_set(error, -ERANGE, "an interval is from %s to %s",
				 duration_text(KMETRIC_MIN_INTERVAL_NS),
				 duration_text(KMETRIC_MAX_INTERVAL_NS));
	if (request->nr_args > first + 1) {
		if (parse_duration(request->args[first + 1], &offset, error))
			return -EINVAL;
		if (offset >= interval)
			return error_set(error, -ERANGE, "the offset must be below the interval");
	}
	*interval_ns = interval;
	*offset_ns = offset;
	collector_retime(request->context);
	return 0;
}

static int command_sampler_interval(struct control_request *request, struct error *error)
{
	struct supervisor *supervisor;

	if (find_sampler(request, 0, &supervisor, error))
		return -ENOENT;
	return set_timing(request, 1, &supervisor->plan.interval_ns, &supervisor->plan.offset_ns,
			  error);
}

static int command_interval(struct control_request *request, struct error *error)
{
	struct settings *settings = &((struct collector *)request->context)->settings;

	return set_timing(request, 0, &settings->interval_ns, &settings->offset_ns, error);
}

static int command_load(struct control_request *request, struct error *error)
{
	struct config_section section = {
		.name = xstrdup(request->args[0]),
		.origin = xstrdup(CONTROL_ORIGIN),
	};
	struct plan plan;
	int err = 0;

	for (u32 i = 1; !err && i < request->nr_args; i++) {
		char *key = xstrdup(request->args[i]), *value = strchr(key, '=');

		if (value) {
			*value++ = 0;
			config_section_add(&section, key, value, CONTROL_ORIGIN);
		} else {
			err = error_set(error, -EINVAL, "\"%s\" is not KEY=VALUE", key);
		}
		free(key);
	}
	if (!err)
		err = plan_from_section(&plan, &section, error);
	config_section_free(&section);
	if (err)
		return err;
	collector_adopt(request->context, &plan);
	collector_retime(request->context);
	return 0;
}

static int report_job(struct control_request *request, bool ends, struct error *error)
{
	const struct job_report report = {
		.id = request->args[0],
		.user = request->nr_args > 1 ? request->args[1] : NULL,
		.wall_ns = clock_wall(),
		.ends = ends,
	};
	int err = announce(&report, error);

	if (!err)
		collector_record_jobs(request->context);
	return err;
}

static int command_job_start(struct control_request *request, struct error *error)
{
	return report_job(request, false, error);
}

static int command_job_end(struct control_request *request, struct error *error)
{
	return report_job(request, true, error);
}

const struct control_command collector_commands[] = {
	{ "status", NULL, "each sampler's state", 0, 0, command_status },
	{ "reload", NULL, "read the configuration again", 0, 0, command_reload },
	{ "interval", "INTERVAL [OFFSET]", "retime the samplers that have no interval of their own",
	  1, 2, command_interval },
	{ "sampler start", "NAME...", "start samplers, or try them again now", 1, 256,
	  command_start },
	{ "sampler stop", "NAME...", "stop samplers", 1, 256, command_stop },
	{ "sampler interval", "NAME INTERVAL [OFFSET]", "retime one sampler", 2, 3,
	  command_sampler_interval },
	{ "sampler load", "NAME [KEY=VALUE...]", "define and start a sampler, as a section would",
	  1, 256, command_load },
	{ "job start", "ID [UID]", "report a job, from a prolog", 1, 2, command_job_start },
	{ "job end", "ID [UID]", "report its end, from an epilog", 1, 2, command_job_end },
	{ 0 },
};
