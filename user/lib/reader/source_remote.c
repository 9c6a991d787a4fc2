// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/reader/source_remote.h"

struct connection {
	struct remote *remote;
	struct key key;
};

static int fetch(struct source *source, struct error *error)
{
	struct connection *connection = source->remote;
	int err = remote_refresh(connection->remote, error);

	source->is_live[0] = !err;
	return err;
}

static void hang_up(struct source *source)
{
	struct connection *connection = source->remote;

	if (connection->remote)
		remote_close(connection->remote);
	explicit_bzero(&connection->key, sizeof(connection->key));
	free(connection);
}

int source_open_remote(struct source *source, struct remote_config config, const char *key_path,
		       struct error *error)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	int err;

	if (!connection)
		return error_set(error, -ENOMEM, "out of memory");
	*source = (struct source){ .remote = connection, .fetch = fetch, .hang_up = hang_up };
	name_copy(source->path, sizeof(source->path), config.address);
	config.address = source->path;
	config.key = key_path ? &connection->key : NULL;
	err = key_path ? key_load(&connection->key, key_path, error) : 0;
	if (!err)
		err = remote_open(&config, &connection->remote, error);
	if (err) {
		hang_up(source);
		return err;
	}
	source->regions[0] = remote_region(connection->remote);
	source->is_live[0] = true;
	return 0;
}
