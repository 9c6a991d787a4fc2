// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/collector.h"

#include "collector/bpf/pins.h"
#include "collector/jobs/announce.h"
#include "collector/loop.h"
#include "collector/obstacle.h"
#include "collector/samplers.h"
#include "collector/source.h"
#include "lib/dialer.h"
#include "lib/files_limit.h"
#include "lib/net.h"
#include "lib/notify.h"
#include "lib/xalloc.h"

#define MIN_GRACE_NS (2 * NSEC_PER_MSEC)
#define MAX_GRACE_NS (20 * NSEC_PER_MSEC)

struct supervisor *collector_find(const struct collector *collector, const char *name)
{
	struct supervisor *supervisor;

	TAILQ_FOREACH(supervisor, &collector->supervisors, link)
		if (!strcmp(supervisor->name, name))
			break;
	return supervisor;
}

void collector_adopt(struct collector *collector, struct plan *plan)
{
	struct supervisor *supervisor = collector_find(collector, plan->name);

	if (!supervisor) {
		supervisor = supervisor_new(collector, plan->name);
		TAILQ_INSERT_TAIL(&collector->supervisors, supervisor, link);
	}
	supervisor->is_listed = true;
	supervisor_set_plan(supervisor, plan);
}

void collector_retime(struct collector *collector)
{
	const struct settings *settings = &collector->settings;
	struct module *module = &collector->publisher.module;
	bool has_module = publisher_has_module(&collector->publisher);
	struct supervisor *supervisor;
	u64 shortest;

	if (has_module)
		module_refresh(module);
	collector->interval_ns = time_or(settings->interval_ns,
					 has_module ? module->info.interval_ns : NSEC_PER_SEC);
	collector->offset_ns = time_or(settings->offset_ns, module->info.offset_ns) %
			       collector->interval_ns;
	collector->rescan_ns = rescan_period(collector->interval_ns);
	shortest = collector->interval_ns;
	TAILQ_FOREACH(supervisor, &collector->supervisors, link) {
		supervisor_retime(supervisor);
		if (supervisor->plan.enabled)
			shortest = MIN(shortest, supervisor->interval_ns);
	}
	collector->grace_ns = MIN(MAX(shortest / 4, MIN_GRACE_NS), MAX_GRACE_NS);
	/* The module tells nobody of its tick. The collector's own calls exporter_notify(). */
	if (has_module || collector->offset_ns)
		exporter_set_lag(collector->exporter,
				 collector->offset_ns + MIN(shortest / 4, MAX_GRACE_NS));
	else
		exporter_set_lag(collector->exporter, 0);
	collector->has_work = true;
}

void collector_record_jobs(struct collector *collector)
{
	struct supervisor *supervisor = collector_find(collector, job_sampler.name);

	if (supervisor->plan.enabled)
		return;
	supervisor->plan.enabled = true;
	supervisor->plan.asked = true;
	supervisor_restart(supervisor);
	collector_retime(collector);
}

static bool collector_wants(const char *name, void *arg)
{
	const struct supervisor *supervisor = collector_find(arg, name);

	return supervisor && supervisor->plan.enabled;
}

static void collector_apply(struct collector *collector)
{
	struct plan_list *list = &collector->settings.plans;
	struct supervisor *supervisor;

	collector_retime(collector);
	TAILQ_FOREACH(supervisor, &collector->supervisors, link)
		supervisor->is_listed = false;
	for (struct plan *plan = list->plans; plan < list->plans + list->count; plan++) {
		if (!plan->asked && module_leaves_off(&collector->publisher.module, plan->name))
			plan->enabled = false;
		collector_adopt(collector, plan);
	}
	plan_list_free(list);
	TAILQ_FOREACH(supervisor, &collector->supervisors, link) {
		if (!supervisor->is_listed) {
			supervisor->plan.enabled = false;
			supervisor_restart(supervisor);
		}
	}
	if (announce_has_running())
		collector_record_jobs(collector);
	pins_sweep(collector_wants, collector);
	collector->needs_trim = true;
	collector_retime(collector);
}

int collector_reload(struct collector *collector, struct error *error)
{
	struct settings settings;
	int err = settings_reload(&settings, &collector->settings, collector->argc, collector->argv,
				  error);

	if (err) {
		log_error("%s; the old configuration stays", error->text);
		return err;
	}
	settings_free(&collector->settings);
	collector->settings = settings;
	collector_apply(collector);
	log_info("reloaded the configuration");
	return 0;
}

void collector_close(struct collector *collector)
{
	struct supervisor *supervisor, *next;

	control_close(collector->control);
	for (supervisor = TAILQ_FIRST(&collector->supervisors); supervisor; supervisor = next) {
		next = TAILQ_NEXT(supervisor, link);
		if (!supervisor->task) {
			TAILQ_REMOVE(&collector->supervisors, supervisor, link);
			supervisor_free(supervisor);
		}
	}
	if (collector->exporter)
		exporter_free(collector->exporter);
	if (collector->publisher.private.region.base)
		publisher_close(&collector->publisher);
	loop_close(collector);
	if (collector->has_instance)
		instance_release(&collector->instance);
}

static int collector_open_regions(struct collector *collector, struct error *error)
{
	const struct settings *settings = &collector->settings;
	struct publisher_config config = {
		.node = settings->name,
		.component_id = settings->component_id,
		.use_module = !obstacle_find(settings, &collector->obstacle),
		.path = settings->region ? settings->region : collector->instance.region,
		.size = settings->region_size,
		.history = settings->history,
	};

	return publisher_open(&collector->publisher, &config, error);
}

static int collector_open_exporter(struct collector *collector, struct error *error)
{
	const struct settings *settings = &collector->settings;
	struct exporter_config config = {
		.region = publisher_region(&collector->publisher),
		.private_region = &collector->publisher.private.region,
		.whole = publisher_has_module(&collector->publisher),
		.key = settings->key ? &collector->key : NULL,
		.rdma = settings->rdma,
	};
	int err;

	collector->exporter = exporter_new(collector->base, &config);
	err = exporter_listen(collector->exporter, settings->listen, COLLECTOR_PORT, error);
	for (u32 i = 0; !err && i < settings->dial.count; i++)
		err = exporter_dial(collector->exporter, settings->dial.items[i], error);
	return err;
}

int collector_check(struct collector *collector, struct error *error)
{
	const struct settings *settings = &collector->settings;
	char host[NET_HOST_SIZE];
	union net_address address;
	u16 port;

	if (settings->key && key_load(&collector->key, settings->key, error))
		return -EINVAL;
	if (net_split(settings->listen, COLLECTOR_PORT, host, &port, error) ||
	    net_resolve(host, port, false, &address, 1, error) < 0)
		return error_set(error, -EINVAL, "cannot listen on %s: %s", settings->listen,
				 error->text);
	for (u32 i = 0; i < settings->dial.count; i++)
		if (dialer_check(settings->dial.items[i], error))
			return -EINVAL;
	if (!settings->key && (settings->dial.count || !net_is_loopback(&address)))
		return error_set(error, -EACCES, "%s needs --key (see kmetric keygen)",
				 settings->dial.count ? "dialling" : "listening beyond loopback");
	return 0;
}

static int collector_open_control(struct collector *collector, struct error *error)
{
	const char *path = collector->settings.control ? collector->settings.control :
							 collector->instance.control;
	int err = control_open(collector->base, path, collector_commands, collector,
			       &collector->control, error);

	if (!err)
		announce_restore(path);
	return err;
}

static int collector_open(struct collector *collector, struct error *error)
{
	const struct settings *settings = &collector->settings;
	const char *root = settings->root ? settings->root : "/";
	int err = collector_check(collector, error);

	collector->root = xasprintf("%s%s", root, root[strlen(root) - 1] == '/' ? "" : "/");
	/* Samplers may keep half of the descriptors open. The rest are for connections. */
	source_limit_descriptors(MIN(files_limit_raise() / 2, INT_MAX));
	if (!err && (!settings->region || !settings->control)) {
		err = instance_claim(&collector->instance, ROLE_COLLECTOR, error);
		collector->has_instance = !err;
	}
	if (!err)
		err = loop_open(collector, error);
	if (!err)
		err = collector_open_regions(collector, error);
	if (!err)
		err = collector_open_exporter(collector, error);
	if (!err)
		err = collector_open_control(collector, error);
	return err;
}

int collector_run(struct collector *collector, struct error *error)
{
	int err;

	TAILQ_INIT(&collector->supervisors);
	TAILQ_INIT(&collector->active);
	err = collector_open(collector, error);
	if (err) {
		collector_close(collector);
		return err;
	}
	if (publisher_has_module(&collector->publisher))
		log_info("using the module's region, " KMETRIC_DEVICE
			 ", since the module is loaded");
	else
		log_info("using %sproc and region %s, since %s", collector->root,
			 collector->publisher.own.path, collector->obstacle.text);
	collector_apply(collector);
	log_info("listening on %s", exporter_address(collector->exporter));
	notify_ready();
	runner_start(collector->runner);
}

/* What sampler.h promises of the collector. */

int sampler_module_fd(const struct sampler *sampler)
{
	return sampler->collector->publisher.module.fd;
}

struct event_base *sampler_event_base(const struct sampler *sampler)
{
	return sampler->collector->base;
}

struct layout *sampler_private_layout(const struct sampler *sampler, struct kmetric_ring_desc *desc)
{
	struct publisher *publisher = &sampler->collector->publisher;

	*desc = publisher->common;
	desc->flags = KMETRIC_RING_PRIVATE;
	return &publisher->private.layout;
}

const char *sampler_region_path(const struct sampler *sampler)
{
	const struct collector *collector = sampler->collector;

	return collector->settings.region ? collector->settings.region : collector->instance.region;
}

void sampler_notify(const struct sampler *sampler)
{
	sampler->collector->publisher.changed = true;
	sampler->collector->has_work = true;
}
