// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/store.h"

#include "lib/options.h"
#include "lib/xalloc.h"
#include "store/csv/csv.h"
#include "store/plugin.h"
#include "store/select.h"
#include "store/sqlite/sqlite.h"

static const struct store_ops *const stores[] = { &sqlite_store, &csv_store, &flat_store };

const char *gap_reason_name(enum gap_reason reason)
{
	static const char *const names[] = {
		[GAP_OVERRUN] = "overrun",
		[GAP_RESTART] = "restart",
		[GAP_REBOOT] = "reboot",
	};

	return names[reason];
}

int store_settings(const struct store_config *config, const struct option_spec *table, void *values,
		   struct error *error)
{
	struct config_section section = { .kind = xstrdup("store"), .name = xstrdup(config->spec) };
	int err;

	for (size_t i = 0; i < config->nr_options; i++)
		config_section_add(&section, config->options[i].key, config->options[i].value,
				   config->options[i].origin);
	err = options_apply(table, &section, values, NULL, error);
	if (err)
		options_release(table, values);
	config_section_free(&section);
	return err;
}

static const struct store_ops *find_kind(const char *spec, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++)
		if (!strncasecmp(stores[i]->kind, spec, length) && !stores[i]->kind[length])
			return stores[i];
	return &plugin_store;
}

/* With no @out, it only checks. */
static int check_and_open(const struct store_config *config, struct store **out,
			  struct error *error)
{
	const char *colon = strchr(config->spec, ':');
	struct store_option *rest;
	struct store_config own = { .spec = config->spec };
	struct selection *selection;
	const struct store_ops *ops;
	int err;

	if (!colon || !colon[1])
		return error_set(error, -EINVAL,
				 "store \"%s\" is not KIND:TARGET, as in sqlite:FILE or csv:DIR",
				 config->spec);
	ops = find_kind(config->spec, colon - config->spec);
	own.options = rest = xzalloc((config->nr_options + 1) * sizeof(*rest));
	err = selection_new(config, rest, &own.nr_options, &selection, error);
	if (!err) {
		err = ops->check(colon + 1, &own, error);
		if (!err && out)
			err = ops->open(colon + 1, &own, out, error);
		if (!err && out)
			*out = selection_apply(selection, *out);
		else
			selection_free(selection);
	}
	free(rest);
	return err;
}

int store_check(const struct store_config *config, struct error *error)
{
	return check_and_open(config, NULL, error);
}

int store_open(const struct store_config *config, struct store **out, struct error *error)
{
	return check_and_open(config, out, error);
}
