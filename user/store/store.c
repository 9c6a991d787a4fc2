// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/store.h"

#include "store/sqlite/sqlite.h"

static const struct store_ops *const stores[] = { &sqlite_store };

const char *gap_reason_name(enum gap_reason reason)
{
	static const char *const names[] = {
		[GAP_OVERRUN] = "overrun",
		[GAP_RESTART] = "restart",
		[GAP_REBOOT] = "reboot",
	};

	return names[reason];
}

static int find_kind(const struct store_config *config, const struct store_ops **out,
		     struct error *error)
{
	const char *colon = strchr(config->spec, ':');

	if (!colon || !colon[1])
		return error_set(error, -EINVAL, "store \"%s\" is not KIND:TARGET", config->spec);
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
		*out = stores[i];
		if (strlen(stores[i]->kind) == (size_t)(colon - config->spec) &&
		    !strncmp(stores[i]->kind, config->spec, colon - config->spec))
			return 0;
	}
	return error_set(error, -EINVAL, "store \"%s\" is of no known kind", config->spec);
}

int store_check(const struct store_config *config, struct error *error)
{
	const struct store_ops *ops;

	return find_kind(config, &ops, error);
}

int store_open(const struct store_config *config, struct store **out, struct error *error)
{
	const struct store_ops *ops;
	int err = find_kind(config, &ops, error);

	return err ?: ops->open(strchr(config->spec, ':') + 1, config, out, error);
}
