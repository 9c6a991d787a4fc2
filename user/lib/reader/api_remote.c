// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What libkmetric-remote adds to libkmetric. */
#include "lib/reader/api.h"
#include "lib/reader/source_remote.h"

int kmetric_open_remote(const char *address, const char *key_file, int timeout_ms,
			struct kmetric **out)
{
	struct remote_config config = {
		.address = address,
		.timeout_ns = (timeout_ms < 0 ? INT_MAX : timeout_ms) * NSEC_PER_MSEC,
	};
	struct kmetric *km = api_new();

	return api_finish_open(km,
			       km ? source_open_remote(&km->source, config, key_file, &api_error) :
				    -ENOMEM,
			       out);
}
