// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/plan.h"

#include <dlfcn.h>
#include <stdio.h>

#include "collector/samplers.h"
#include "collector/task.h"
#include "lib/plugin.h"
#include "lib/xalloc.h"

#define PLUGIN_SYMBOL "kmetric_sampler_plugin"
#define NAME_LETTERS  "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define DEFAULT_WORD  "default"

struct section_values {
	bool enable;
	u64 interval_ns;
	u64 offset_ns;
	u32 source;
	char *plugin;
};

const struct option_spec plan_keys[] = {
	{ "enable", OPTION_FLAG(struct section_values, enable), .preset = "yes",
	  .help = "whether it runs" },
	{ "interval", OPTION_DURATION(struct section_values, interval_ns),
	  .min = KMETRIC_MIN_INTERVAL_NS, .max = KMETRIC_MAX_INTERVAL_NS,
	  .help = "how often it samples" },
	{ "offset", OPTION_DURATION(struct section_values, offset_ns),
	  .max = KMETRIC_MAX_INTERVAL_NS, .help = "how long after each multiple of the interval" },
	/* In the order of enum kmetric_source. */
	{ "source", OPTION_CHOICE(struct section_values, source), .arg = "auto|module|bpf|file",
	  .preset = "auto", .help = "where the values come from" },
	{ "plugin", OPTION_STRING(struct section_values, plugin), .arg = "FILE",
	  .help = "the shared object that is this sampler" },
	{ 0 },
};

const char *source_name(u32 source)
{
	static const char *const names[] = { "auto", "module", "bpf", "file", "app" };

	return source < ARRAY_SIZE(names) ? names[source] : "unknown";
}

static u32 ops_source(const struct sampler_ops *ops)
{
	if (ops->flags & SAMPLER_COMPANION)
		return KMETRIC_SOURCE_MODULE;
	return ops->source ? ops->source : KMETRIC_SOURCE_FILE;
}

/* With a @source of 0, any that has a set. */
static const struct sampler_ops *builtin_find(const char *name, u32 source)
{
	for (const struct sampler_ops *const *ops = builtin_samplers; *ops; ops++)
		if (!strcmp((*ops)->name, name) &&
		    (source ? ops_source(*ops) == source : !((*ops)->flags & SAMPLER_COMPANION)))
			return *ops;
	return NULL;
}

const struct sampler_ops *plan_ops(const struct plan *plan, u32 source)
{
	if (plan->ops)
		return ops_source(plan->ops) == source ? plan->ops : NULL;
	return builtin_find(plan->name, source);
}

static void plan_init(struct plan *plan, const char *name)
{
	*plan = (struct plan){ .interval_ns = TIME_UNSET, .offset_ns = TIME_UNSET };
	name_copy(plan->name, sizeof(plan->name), name);
}

void plan_free(struct plan *plan)
{
	config_section_free(&plan->options);
}

bool plan_differs(const struct plan *a, const struct plan *b)
{
	if (a->enabled != b->enabled || a->source != b->source || a->ops != b->ops ||
	    a->options.nr_entries != b->options.nr_entries)
		return true;
	for (u32 i = 0; i < a->options.nr_entries; i++)
		if (strcmp(a->options.entries[i].key, b->options.entries[i].key) ||
		    strcmp(a->options.entries[i].value, b->options.entries[i].value))
			return true;
	return false;
}

static int plugin_accept(const struct sampler_plugin *plugin, const char *path,
			 const struct sampler_ops **out, struct error *error)
{
	if (!plugin)
		return error_set(error, -ENOEXEC,
				 "%s is no sampler plugin: it lacks SAMPLER_PLUGIN()", path);
	if (plugin->abi_version != SAMPLER_ABI_VERSION)
		return error_set(error, -ENOEXEC,
				 "%s was built for version %u of the sampler interface, not %u",
				 path, plugin->abi_version, SAMPLER_ABI_VERSION);
	if (plugin->ops->path ? !plugin->ops->parse : !plugin->ops->sample && !plugin->ops->event)
		return error_set(error, -ENOEXEC, "%s has no operation that takes a sample", path);
	*out = plugin->ops;
	return 0;
}

/* A plugin that was accepted is never unloaded: a thread may be stuck in it. */
static int plugin_open(const char *path, const struct sampler_ops **out, struct error *error)
{
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	int err;

	if (!handle)
		return error_set(error, -ENOENT, "cannot load the plugin: %s", dlerror());
	err = plugin_accept(dlsym(handle, PLUGIN_SYMBOL), path, out, error);
	if (err)
		dlclose(handle);
	return err;
}

/* Returns -ENOENT if no plugin is installed as sampler-NAME.so. */
static int plugin_open_installed(const char *name, const struct sampler_ops **out,
				 struct error *error)
{
	char *file = xasprintf("sampler-%s", name);
	const void *plugin;
	int err = plugin_load(file, PLUGIN_SYMBOL, &plugin, error);

	if (!err)
		err = plugin_accept(plugin, file, out, error);
	free(file);
	return err;
}

static bool ops_has_option(const struct sampler_ops *ops, const char *key)
{
	for (const struct sampler_option *option = ops->options; option && option->name; option++)
		if (!strcmp(option->name, key))
			return true;
	return false;
}

static int plan_check_key(const struct plan *plan, const struct config_entry *entry,
			  struct error *error)
{
	for (u32 source = KMETRIC_SOURCE_MODULE; source <= KMETRIC_SOURCE_APP; source++) {
		const struct sampler_ops *ops = plan_ops(plan, source);

		if (ops && ops_has_option(ops, entry->key))
			return 0;
	}
	return error_set(error, -EINVAL, "%s: sampler %s has no key \"%s\"", entry->origin,
			 plan->name, entry->key);
}

static int plan_check_ops(const struct plan *plan, const struct sampler_ops *ops,
			  struct error *error)
{
	struct sampler sampler;
	int err = sampler_init(&sampler, ops, plan->name, "/", &plan->options);

	if (err)
		return error_set(error, err, "its table of metrics is not valid");
	err = ops->check ? ops->check(&sampler) : 0;
	if (err)
		error_format(error, "%s", sampler.reason[0] ? sampler.reason : strerror(abs(err)));
	sampler_destroy(&sampler);
	return err ? -EINVAL : 0;
}

static int plan_check(const struct plan *plan, struct error *error)
{
	if (plan->source && (plan->ops || plan->source != KMETRIC_SOURCE_MODULE) &&
	    !plan_ops(plan, plan->source))
		return error_set(error, -EINVAL, "it has no source \"%s\"",
				 source_name(plan->source));
	if (plan->offset_ns != TIME_UNSET && plan->offset_ns >= plan->interval_ns)
		return error_set(error, -EINVAL, "its offset must be below its interval");
	for (u32 source = KMETRIC_SOURCE_MODULE; source <= KMETRIC_SOURCE_APP; source++) {
		const struct sampler_ops *ops = plan_ops(plan, source);

		if (ops && plan_check_ops(plan, ops, error))
			return -EINVAL;
	}
	return 0;
}

/* For a name that is not built in: the kind of sampler whose first key the section has. */
static const struct sampler_ops *template_find(const struct config_section *options)
{
	for (const struct sampler_ops *const *ops = sampler_templates; *ops; ops++)
		for (u32 i = 0; i < options->nr_entries; i++)
			if (!strcmp((*ops)->options[0].name, options->entries[i].key))
				return *ops;
	return NULL;
}

static int plan_resolve(struct plan *plan, const char *name, const char *plugin,
			struct error *error)
{
	int err;

	if (!name[0] || name[strspn(name, NAME_LETTERS)] || strcmp(name, plan->name) ||
	    !strcmp(name, DEFAULT_WORD))
		return error_set(error, -EINVAL,
				 "a name has 1 to %d letters, digits or _, and is not \"%s\"",
				 KMETRIC_SET_SIZE - 1, DEFAULT_WORD);
	if (builtin_find(name, 0))
		return plugin ? error_set(error, -EINVAL, "that name is built in") : 0;
	if (plugin)
		return plugin_open(plugin, &plan->ops, error);
	plan->ops = template_find(&plan->options);
	err = plan->ops ? 0 : plugin_open_installed(name, &plan->ops, error);
	if (err == -ENOENT)
		return error_set(
			error, -ENOENT,
			"no such sampler is built in, and it has no key \"files\", \"bpf\" or \"plugin\"");
	return err;
}

int plan_from_section(struct plan *plan, const struct config_section *section, struct error *error)
{
	struct section_values values = { .interval_ns = TIME_UNSET, .offset_ns = TIME_UNSET };
	int err;

	plan_init(plan, section->name);
	err = options_apply(plan_keys, section, &values, &plan->options, error);
	if (err)
		goto out;
	plan->enabled = values.enable;
	plan->asked = true;
	plan->source = values.source;
	plan->interval_ns = values.interval_ns;
	plan->offset_ns = values.offset_ns;
	err = plan_resolve(plan, section->name, values.plugin, error);
	for (u32 i = 0; !err && i < plan->options.nr_entries; i++) {
		err = plan_check_key(plan, &plan->options.entries[i], error);
		if (err)
			goto out;
	}
	if (!err)
		err = plan_check(plan, error);
	if (err)
		error_format(error, "%s: sampler %s: %s", section->origin, section->name,
			     error->text);
out:
	options_release(plan_keys, &values);
	if (err)
		plan_free(plan);
	return err;
}

static struct plan *plan_list_find(const struct plan_list *list, const char *name)
{
	for (u32 i = 0; i < list->count; i++)
		if (!strcmp(list->plans[i].name, name))
			return &list->plans[i];
	return NULL;
}

static struct plan *plan_list_get(struct plan_list *list, const char *name)
{
	struct plan *plan = plan_list_find(list, name);

	if (plan)
		return plan;
	list->plans = xgrow(list->plans, &list->capacity, list->count + 1, sizeof(*plan));
	plan = &list->plans[list->count++];
	plan_init(plan, name);
	return plan;
}

static int plan_list_refuse(const struct plan_list *list, const char *name, struct error *error)
{
	error_format(error, "no sampler is called \"%s\"; there are", name);
	for (u32 i = 0; i < list->count; i++)
		error_format(error, "%s%s %s", error->text, i ? "," : "", list->plans[i].name);
	return -EINVAL;
}

/* Narrows or widens what runs by default to what @names says. */
static int plan_list_choose(struct plan_list *list, const struct string_list *names,
			    struct error *error)
{
	bool defaults = true;

	for (u32 i = 0; i < names->count; i++) {
		const char *name = names->items[i];

		if (!strcmp(name, DEFAULT_WORD))
			continue;
		if (!plan_list_find(list, name + (name[0] == '-')))
			return plan_list_refuse(list, name + (name[0] == '-'), error);
		if (name[0] != '-')
			defaults = string_list_has(names, DEFAULT_WORD);
	}
	for (struct plan *plan = list->plans; plan < list->plans + list->count; plan++) {
		char negated[KMETRIC_SET_SIZE + 1];

		snprintf(negated, sizeof(negated), "-%s", plan->name);
		if (string_list_has(names, plan->name))
			plan->enabled = plan->asked = true;
		else if (!defaults || string_list_has(names, negated))
			plan->enabled = false;
	}
	return 0;
}

/* An installed plugin needs no section. A name that is none is refused later. */
static int plan_list_add_installed(struct plan_list *list, const char *name, struct error *error)
{
	const struct sampler_ops *ops;
	int err;

	if (plan_list_find(list, name) || name[strspn(name, NAME_LETTERS)])
		return 0;
	err = plugin_open_installed(name, &ops, error);
	if (!err)
		plan_list_get(list, name)->ops = ops;
	return err == -ENOENT ? 0 : err;
}

int plan_list_make(struct plan_list *list, const struct string_list *names,
		   const struct config *config, struct error *error)
{
	int err = 0;

	*list = (struct plan_list){ 0 };
	for (const struct sampler_ops *const *ops = builtin_samplers; *ops; ops++)
		if (!((*ops)->flags & SAMPLER_COMPANION))
			plan_list_get(list, (*ops)->name)->enabled |= !((*ops)->flags &
									SAMPLER_OPT_IN);
	for (u32 i = 0; !err && i < config->nr_sections; i++) {
		struct plan plan;

		err = plan_from_section(&plan, &config->sections[i], error);
		if (!err)
			*plan_list_get(list, plan.name) = plan;
	}
	for (u32 i = 0; !err && i < names->count; i++)
		err = plan_list_add_installed(list, names->items[i], error);
	if (!err)
		err = plan_list_choose(list, names, error);
	if (err)
		plan_list_free(list);
	return err;
}

void plan_list_free(struct plan_list *list)
{
	for (u32 i = 0; i < list->count; i++)
		plan_free(&list->plans[i]);
	free(list->plans);
	*list = (struct plan_list){ 0 };
}
