/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A source that is a daemon on the network. */
#ifndef KMETRIC_READER_SOURCE_REMOTE_H
#define KMETRIC_READER_SOURCE_REMOTE_H

#include "lib/reader/source.h"
#include "lib/remote.h"

/* As source_open(). The key of @config is loaded from @key_path, which may be NULL. */
int source_open_remote(struct source *source, struct remote_config config, const char *key_path,
		       struct error *error);

#endif
