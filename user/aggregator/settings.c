// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/settings.h"

#include <fnmatch.h>

#include "lib/clock.h"
#include "lib/dialer.h"
#include "lib/xalloc.h"

#define MIN_QUEUE_SIZE (1 << 20)

#define INTERVAL_LIMITS .min = MIN_PERIOD_NS, .max = MAX_PERIOD_NS
#define TRANSPORTS	"auto|tcp|rdma" /* in the order of enum transport */

int producers_check(const char *list, struct error *error)
{
	struct string_list addresses = { 0 };
	int err = hostlist_expand(list, &addresses, error);

	for (u32 i = 0; !err && i < addresses.count; i++)
		err = dialer_check(addresses.items[i], error);
	string_list_free(&addresses);
	return err;
}

static int address_check(const char *address, struct error *error)
{
	char host[NET_HOST_SIZE];
	u16 port;

	return net_split(address, 0, host, &port, error);
}

static int spec_check(const char *spec, struct error *error)
{
	return store_check(&(struct store_config){ .spec = spec }, error);
}

#define TOP(type, field) OPTION_##type(struct settings, field)

static const struct option_spec top_options[] = {
	{ "producers", TOP(REPEATED, top_group.hosts), .arg = "LIST", .check = producers_check,
	  .help = "collectors or aggregators to pull, as node[001-512]:PORT" },
	{ "interval", TOP(DURATION, top_choice.interval_ns), .preset = "1s", INTERVAL_LIMITS,
	  .help = "how often to collect; every sample is still stored" },
	{ "transport", TOP(CHOICE, top_group.transport), .arg = TRANSPORTS, .preset = "auto",
	  .help = "how to pull; auto takes RDMA where it works" },
	{ "store", TOP(REPEATED, store_specs), .arg = "KIND:TARGET", .check = spec_check,
	  .help = "where samples go: sqlite:FILE, csv:DIR, ..." },
	{ "key", TOP(STRING, key), .arg = "FILE", .help = "the cluster's key (kmetric keygen)" },
	{ "sets", TOP(LIST, top_choice.patterns), .arg = "PATTERNS",
	  .help = "the sets to pull, besides those of [sets] sections (default: all)" },
	{ "latest", TOP(FLAG, top_choice.latest),
	  .help = "keep only the newest sample of each interval" },
	{ "listen", TOP(STRING, listen), .arg = "HOST:PORT", .check = address_check,
	  .help = "serve the next level, ls and top (default port: 10412)" },
	{ "dial", TOP(REPEATED, dial), .arg = "HOST:PORT", .check = dialer_check,
	  .help = "connect to the next level, and serve it (default port: 10413)" },
	{ "accept", TOP(STRING, accept), .arg = "HOST:PORT", .check = address_check,
	  .help = "pull the producers that dial in here (default port: 10413)" },
	{ "prometheus", TOP(STRING, prometheus), .arg = "HOST:PORT", .check = address_check,
	  .help = "serve the latest samples at /metrics (default port: 10414)" },
	{ "prometheus-token", TOP(STRING, prometheus_token), .arg = "FILE",
	  .help = "the bearer token that scrapes must send; needed beyond loopback" },
	{ "rdma", TOP(FLAG, rdma), .preset = "yes", .help = "offer RDMA to the next level" },
	{ "standby-for", TOP(STRING, top_group.standby_for), .arg = "HOST:PORT",
	  .check = dialer_check, .help = "pull only while the aggregator there is dead or frozen" },
	{ "takeover-after", TOP(DURATION, top_group.takeover_ns), .min = 10 * NSEC_PER_MSEC,
	  .max = MAX_PERIOD_NS,
	  .help = "how long it may be silent (default: 3 intervals, from 1s to 30s)" },
	{ "standby", TOP(FLAG, top_group.standby),
	  .help = "connect, but do not pull until `kmetric ctl takeover`" },
	{ "queue-size", TOP(SIZE, queue_size), .preset = "128M", .min = MIN_QUEUE_SIZE,
	  .help = "the most memory for the samples that one store has yet to write" },
	{ "region", TOP(STRING, region), .arg = "PATH",
	  .help = "the mirror's file, on tmpfs (default: in the runtime folder)" },
	{ "region-size", TOP(SIZE, region_size), .preset = "128G", .min = 1 << 20,
	  .help = "the most that the mirror may grow to" },
	{ "control", TOP(STRING, control), .arg = "PATH",
	  .help = "the control socket (default: in the runtime folder)" },
	{ "name", TOP(STRING, name), .arg = "NAME", .help = "for status (default: the host's)" },
	{ "check", TOP(FLAG, check), .help = "check the configuration, and exit" },
	{ 0 },
};

static const struct option_spec group_options[] = {
	{ "producers", OPTION_REPEATED(struct group_settings, hosts), .check = producers_check },
	{ "transport", OPTION_CHOICE(struct group_settings, transport), .arg = TRANSPORTS },
	{ "standby-for", OPTION_STRING(struct group_settings, standby_for), .check = dialer_check },
	{ "takeover-after", OPTION_DURATION(struct group_settings, takeover_ns),
	  .min = 10 * NSEC_PER_MSEC, .max = MAX_PERIOD_NS },
	{ "standby", OPTION_FLAG(struct group_settings, standby) },
	{ 0 },
};

static const struct option_spec sink_options[] = {
	{ "store", OPTION_STRING(struct sink_settings, spec) },
	{ "queue-size", OPTION_SIZE(struct sink_settings, queue_size), .min = MIN_QUEUE_SIZE },
	{ 0 },
};

static const struct option_spec choice_options[] = {
	{ "sets", OPTION_LIST(struct choice, patterns) },
	{ "nodes", OPTION_STRING(struct choice, nodes), .check = hostlist_check },
	{ "interval", OPTION_DURATION(struct choice, interval_ns), INTERVAL_LIMITS },
	{ "latest", OPTION_FLAG(struct choice, latest) },
	{ 0 },
};

const struct program aggregator_program = {
	.name = "kmetric-aggregator",
	.summary =
		"Pulls samples from collectors and other aggregators, and stores or serves them.",
	.examples =
		"  kmetric-aggregator      (this machine's collector, into ./kmetric.db)\n"
		"  kmetric-aggregator --key KEY --producers 'node[001-512]' --store sqlite:all.db\n"
		"  kmetric-aggregator --key KEY --producers 'node[001-512]' --listen :10412\n",
	.options = top_options,
	.section = "aggregator",
	.section_kinds = (const char *const[]){ "producers", "store", "sets", NULL },
};

struct store_config sink_settings_config(const struct sink_settings *sink)
{
	struct store_option *options = xrealloc(NULL, sink->rest.nr_entries, sizeof(*options));

	for (u32 i = 0; i < sink->rest.nr_entries; i++) {
		const struct config_entry *entry = &sink->rest.entries[i];

		options[i] = (struct store_option){ entry->key, entry->value, entry->origin };
	}
	return (struct store_config){ sink->spec, options, sink->rest.nr_entries };
}

int sink_settings_read(struct sink_settings *sink, const struct config_section *section,
		       u64 queue_size, struct error *error)
{
	struct store_config config;
	int err;

	*sink = (struct sink_settings){ .queue_size = queue_size };
	err = options_apply(sink_options, section, sink, &sink->rest, error);
	if (err)
		return err;
	if (!sink->spec)
		return error_set(error, -EINVAL, "%s: [store %s] needs store = KIND:TARGET",
				 section->origin, section->name);
	config = sink_settings_config(sink);
	err = store_check(&config, error);
	free((void *)config.options);
	return err;
}

void sink_settings_free(struct sink_settings *sink)
{
	options_release(sink_options, sink);
	config_section_free(&sink->rest);
}

static int settings_add_sink(struct settings *settings, const struct config_section *section,
			     struct error *error)
{
	struct sink_settings *sink = &settings->sinks[settings->nr_sinks];
	int err;

	if (settings->nr_sinks == MAX_STORES)
		return error_set(error, -E2BIG, "%s: more than %d stores", section->origin,
				 MAX_STORES);
	settings->nr_sinks++;
	err = sink_settings_read(sink, section, settings->queue_size, error);
	for (const struct sink_settings *other = settings->sinks; !err && other < sink; other++)
		if (!strcmp(other->spec, sink->spec))
			err = error_set(error, -EINVAL, "%s: store %s is given twice",
					section->origin, sink->spec);
	return err;
}

static int settings_add_spec(struct settings *settings, const char *spec, struct error *error)
{
	struct config_section section = { .origin = xstrdup("--store") };
	int err;

	config_section_add(&section, "store", spec, section.origin);
	err = settings_add_sink(settings, &section, error);
	config_section_free(&section);
	return err;
}

static int settings_add_group(struct settings *settings, const struct config_section *section,
			      struct error *error)
{
	struct group_settings *group = &settings->groups[settings->nr_groups++];
	int err;

	*group = (struct group_settings){
		.name = section->name,
		.transport = settings->top_group.transport,
		.takeover_ns = settings->top_group.takeover_ns,
	};
	err = options_apply(group_options, section, group, NULL, error);
	if (!err && !group->hosts.count)
		return error_set(error, -EINVAL, "%s: [producers %s] needs producers = LIST",
				 section->origin, section->name);
	return err;
}

static int settings_add_choice(struct settings *settings, const struct config_section *section,
			       struct error *error)
{
	struct choice *choice = &settings->choices[settings->nr_choices++];
	int err;

	/* An interval of 0 follows the top level's, which can be changed while running. */
	*choice = (struct choice){ .latest = settings->top_choice.latest };
	err = options_apply(choice_options, section, choice, NULL, error);
	if (!err && !choice->patterns.count)
		return error_set(error, -EINVAL, "%s: [sets %s] needs sets = PATTERNS",
				 section->origin, section->name);
	if (!err && choice->nodes)
		err = hostlist_new(choice->nodes, &choice->node_list, error);
	return err;
}

static int settings_add_section(struct settings *settings, const struct config_section *section,
				struct error *error)
{
	if (!strcmp(section->kind, "store"))
		return settings_add_sink(settings, section, error);
	if (!strcmp(section->kind, "sets"))
		return settings_add_choice(settings, section, error);
	return settings_add_group(settings, section, error);
}

/* Told nothing about what to pull, it pulls this machine; and nothing about its use, it stores. */
static int settings_add_defaults(struct settings *settings, struct error *error)
{
	if (settings->top_group.hosts.count || settings->nr_groups || settings->accept ||
	    settings->options.config_path)
		return 0;
	string_list_add(&settings->top_group.hosts, "127.0.0.1");
	if (settings->nr_sinks || settings->listen || settings->dial.count || settings->prometheus)
		return 0;
	return settings_add_spec(settings, "sqlite:kmetric.db", error);
}

int settings_complete(struct settings *settings, struct error *error)
{
	const struct config *config = &settings->options.config;
	int err = 0;

	settings->top_group.name = "";
	settings->groups = xrealloc(NULL, config->nr_sections, sizeof(*settings->groups));
	settings->choices = xrealloc(NULL, config->nr_sections, sizeof(*settings->choices));
	for (u32 i = 0; !err && i < settings->store_specs.count; i++)
		err = settings_add_spec(settings, settings->store_specs.items[i], error);
	for (u32 i = 0; !err && i < config->nr_sections; i++)
		err = settings_add_section(settings, &config->sections[i], error);
	if (!err && !settings->key && (settings->accept || settings->dial.count))
		err = error_set(error, -EINVAL, "--%s needs --key (see kmetric keygen)",
				settings->accept ? "accept" : "dial");
	if (!err && settings->key && settings->prometheus_token &&
	    !strcmp(settings->key, settings->prometheus_token))
		err = error_set(error, -EINVAL,
				"--prometheus-token travels in the clear, so it cannot be the key");
	return err ? err : settings_add_defaults(settings, error);
}

void settings_free(struct settings *settings)
{
	for (u32 i = 0; i < settings->nr_sinks; i++)
		sink_settings_free(&settings->sinks[i]);
	for (u32 i = 0; i < settings->nr_groups; i++)
		options_release(group_options, &settings->groups[i]);
	for (u32 i = 0; i < settings->nr_choices; i++) {
		if (settings->choices[i].node_list)
			hostlist_free(settings->choices[i].node_list);
		options_release(choice_options, &settings->choices[i]);
	}
	free(settings->groups);
	free(settings->choices);
	options_free(&aggregator_program, settings, &settings->options);
}

static bool texts_differ(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) != 0 : a != b;
}

static bool lists_differ(const struct string_list *a, const struct string_list *b)
{
	for (u32 i = 0; i < a->count; i++)
		if (!string_list_has(b, a->items[i]))
			return true;
	return a->count != b->count;
}

int settings_check_reload(const struct settings *old, const struct settings *new,
			  struct error *error)
{
	const struct {
		const char *key;
		bool differs;
	} fixed[] = {
		{ "listen", texts_differ(old->listen, new->listen) },
		{ "accept", texts_differ(old->accept, new->accept) },
		{ "dial", lists_differ(&old->dial, &new->dial) },
		{ "key", texts_differ(old->key, new->key) },
		{ "prometheus", texts_differ(old->prometheus, new->prometheus) },
		{ "prometheus-token", texts_differ(old->prometheus_token, new->prometheus_token) },
		{ "rdma", old->rdma != new->rdma },
		{ "region", texts_differ(old->region, new->region) },
		{ "region-size", old->region_size != new->region_size },
		{ "control", texts_differ(old->control, new->control) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (fixed[i].differs)
			return error_set(error, -EINVAL, "changing \"%s\" takes a restart",
					 fixed[i].key);
	return 0;
}

static bool choice_takes(const struct choice *choice, const char *node, const char *set)
{
	if (choice->node_list && !hostlist_contains(choice->node_list, node))
		return false;
	for (u32 i = 0; i < choice->patterns.count; i++)
		if (!fnmatch(choice->patterns.items[i], set, 0))
			return true;
	return false;
}

const struct choice *settings_choose(const struct settings *settings, const char *node,
				     const char *set)
{
	const struct choice *top = &settings->top_choice;

	for (u32 i = 0; i < settings->nr_choices; i++)
		if (choice_takes(&settings->choices[i], node, set))
			return &settings->choices[i];
	return !top->patterns.count || choice_takes(top, node, set) ? top : NULL;
}
