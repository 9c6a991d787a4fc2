// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/tls.h"

#include "lib/net.h"
#include "lib/plugin.h"

int tls_for_address(const char *address, const struct key *key, const struct tls_plugin **out,
		    struct error *error)
{
	static const void *loaded;
	const void *plugin = __atomic_load_n(&loaded, __ATOMIC_ACQUIRE);

	*out = NULL;
	if (!net_wants_tls(address))
		return 0;
	if (!key)
		return error_set(error, -EACCES, "TLS needs --key (see kmetric keygen)");
	if (!plugin) {
		int err = plugin_load("tls", "kmetric_tls_plugin", &plugin, error);

		if (err)
			return err;
		__atomic_store_n(&loaded, plugin, __ATOMIC_RELEASE);
	}
	*out = plugin;
	return 0;
}
