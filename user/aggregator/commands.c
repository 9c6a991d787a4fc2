// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What `kmetric ctl` can ask of an aggregator. */
#include "aggregator/producer.h"
#include "aggregator/sink.h"
#include "lib/log.h"
#include "lib/xalloc.h"

static int run_status(struct control_request *request, struct error *error)
{
	(void)error;
	request->result = aggregator_status(request->context);
	return 0;
}

static int run_reload(struct control_request *request, struct error *error)
{
	return aggregator_reload(request->context, error);
}

static int run_interval(struct control_request *request, struct error *error)
{
	u64 interval_ns;
	int err = parse_duration(request->args[0], &interval_ns, error);

	if (err)
		return err;
	if (interval_ns < MIN_PERIOD_NS || interval_ns > MAX_PERIOD_NS)
		return error_set(error, -ERANGE, "the interval must be from 1ms to 1d");
	aggregator_retime(request->context, interval_ns);
	log_info("collecting every %s", duration_text(interval_ns));
	return 0;
}

static int find_group(const struct aggregator *aggregator, const char *name, struct group **group,
		      struct error *error)
{
	*group = group_find(aggregator, name);
	return *group ? 0 : error_set(error, -ENOENT, "there is no [producers %s]", name);
}

static int run_producer_add(struct control_request *request, struct error *error)
{
	struct string_list addresses = { 0 };
	struct group *group;
	int err = find_group(request->context, request->nr_args > 1 ? request->args[1] : "", &group,
			     error);

	if (!err)
		err = producers_check(request->args[0], error);
	if (!err)
		err = hostlist_expand(request->args[0], &addresses, error);
	for (u32 i = 0; i < addresses.count; i++)
		producer_add(group, addresses.items[i], FROM_CONTROL);
	string_list_free(&addresses);
	return err;
}

static int run_producer_remove(struct control_request *request, struct error *error)
{
	struct string_list names = { 0 };
	int err = hostlist_expand(request->args[0], &names, error);

	for (u32 i = 0; !err && i < names.count; i++)
		if (!producer_find(request->context, names.items[i]))
			err = error_set(error, -ENOENT, "there is no producer %s", names.items[i]);
	for (u32 i = 0; !err && i < names.count; i++) {
		struct producer *producer = producer_find(request->context, names.items[i]);

		if (producer)
			producer_free(producer);
	}
	string_list_free(&names);
	return err;
}

static int read_store_words(const struct control_request *request, struct config_section *section,
			    struct error *error)
{
	config_section_add(section, "store", request->args[0], "store add");
	for (u32 i = 1; i < request->nr_args; i++) {
		const char *word = request->args[i], *equals = strchr(word, '=');
		char *key;

		if (!equals)
			return error_set(error, -EINVAL, "\"%s\" is not KEY=VALUE", word);
		key = xasprintf("%.*s", (int)(equals - word), word);
		config_section_add(section, key, equals + 1, "store add");
		free(key);
	}
	return 0;
}

static int run_store_add(struct control_request *request, struct error *error)
{
	struct aggregator *aggregator = request->context;
	struct config_section section = { 0 };
	struct sink_settings settings = { 0 };
	struct sink *sink;
	int err = read_store_words(request, &section, error);

	if (!err && sink_find(aggregator, request->args[0]))
		err = error_set(error, -EEXIST, "store %s is open already", request->args[0]);
	if (!err)
		err = sink_settings_read(&settings, &section, aggregator->settings.queue_size,
					 error);
	if (!err)
		err = sink_open(aggregator, &settings, &sink, error);
	if (!err) {
		sink->from_control = true;
		log_info("storing to %s", sink->spec);
	}
	sink_settings_free(&settings);
	config_section_free(&section);
	return err;
}

static int run_store_remove(struct control_request *request, struct error *error)
{
	struct sink *sink = sink_find(request->context, request->args[0]);

	if (!sink)
		return error_set(error, -ENOENT, "there is no store %s", request->args[0]);
	sink_close(sink);
	log_info("closed store %s", request->args[0]);
	return 0;
}

static int switch_standby(struct control_request *request, enum group_mode mode,
			  struct error *error)
{
	struct aggregator *aggregator = request->context;
	const char *name = request->nr_args ? request->args[0] : NULL;
	struct group *group;
	bool found = false;

	if (name && find_group(aggregator, name, &group, error))
		return -ENOENT;
	LIST_FOREACH(group, &aggregator->groups, node) {
		if (group_is_standby(group) && (!name || !strcmp(group->name, name))) {
			group_set_mode(group, mode);
			found = true;
		}
	}
	return found ? 0 :
		       error_set(error, -EINVAL, "no producers are set to standby or standby-for");
}

static int run_takeover(struct control_request *request, struct error *error)
{
	return switch_standby(request, GROUP_TAKE_OVER, error);
}

static int run_standby(struct control_request *request, struct error *error)
{
	return switch_standby(request, GROUP_STAND_BY, error);
}

static int run_auto(struct control_request *request, struct error *error)
{
	return switch_standby(request, GROUP_AUTO, error);
}

const struct control_command aggregator_commands[] = {
	{ "status", NULL, "the state of producers and stores", 0, 0, run_status },
	{ "reload", NULL, "read the configuration again, as SIGHUP does", 0, 0, run_reload },
	{ "interval", "DURATION", "change how often to collect", 1, 1, run_interval },
	{ "producer add", "LIST [GROUP]", "start pulling these", 1, 2, run_producer_add },
	{ "producer remove", "LIST", "stop pulling these", 1, 1, run_producer_remove },
	{ "store add", "KIND:TARGET [KEY=VALUE...]", "open a store", 1, 64, run_store_add },
	{ "store remove", "KIND:TARGET", "write what is queued, and close a store", 1, 1,
	  run_store_remove },
	{ "takeover", "[GROUP]", "pull standby producers, whatever the primary does", 0, 1,
	  run_takeover },
	{ "standby", "[GROUP]", "do not pull them, whatever the primary does", 0, 1, run_standby },
	{ "auto", "[GROUP]", "undo takeover or standby", 0, 1, run_auto },
	{ 0 },
};
