// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The sampler "app": the socket to which applications bring their sets, and its connections. */
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/apps/app_set.h"
#include "collector/apps/discard.h"
#include "collector/apps/peer.h"
#include "collector/samplers.h"
#include "collector/task.h"
#include "lib/log.h"
#include "lib/options.h"
#include "lib/timer.h"
#include "lib/xalloc.h"

/* A flood of connections leaves the loop time for its ticks. */
#define ACCEPTS_PER_TURN 32
#define REST_NS		 (100 * NSEC_PER_MSEC)

struct client {
	LIST_ENTRY(client) link;
	struct apps *apps;
	struct event event;
	struct ucred peer;
	struct app_set set;
};

struct apps {
	struct sampler *sampler;
	struct app_home home;
	char *path; /* NULL until the socket is there */
	struct event listener;
	struct timer rest;
	LIST_HEAD(, client) clients;
	u32 nr_sets;
};

static const struct usage one_connection = { { [QUOTA_CONNECTIONS] = 1 } };

#define LIMIT(type, resource) OPTION_##type(struct usage, of[resource]), .min = 1, .max = 1ULL << 40

static const struct option_spec limit_table[] = {
	{ "max-connections", LIMIT(UINT, QUOTA_CONNECTIONS), .preset = "2048" },
	{ "max-sets", LIMIT(UINT, QUOTA_SETS), .preset = "8192" },
	{ "max-bytes", LIMIT(SIZE, QUOTA_BYTES), .preset = "256M" },
	{ "max-values", LIMIT(UINT, QUOTA_VALUES), .preset = "131072" },
	{ 0 },
};

static const struct sampler_option apps_options[] = {
	{ "max-connections", "a user's sets that are open at once" },
	{ "max-sets", "a user's sets, with those that ended less than a span ago" },
	{ "max-bytes", "the memory of those sets" },
	{ "max-values", "the values that a user's sets give per tick" },
	{ 0 },
};

static void client_free(struct client *client)
{
	struct apps *apps = client->apps;

	if (client->set.memory) {
		app_set_close(&client->set, &apps->home);
		sampler_notify(apps->sampler);
		if (!--apps->nr_sets)
			sampler_set_idle(apps->sampler, true);
	}
	event_del(&client->event);
	discard_socket(event_get_fd(&client->event));
	quota_give(&apps->home.quota, client->peer.uid, &one_connection);
	LIST_REMOVE(client, link);
	free(client);
}

static void refuse(int fd, const struct ucred *peer, int err, const struct error *error)
{
	log_warn_limited("refused a set of user %u, process %d: %s", peer->uid, peer->pid,
			 error->text);
	peer_reply(fd, err, error);
}

static int client_open_set(struct client *client, int memfd, struct error *error)
{
	struct apps *apps = client->apps;
	u64 job_id = peer_job(&client->peer, sampler_root(apps->sampler));
	int err = app_set_open(&client->set, &apps->home, memfd, client->peer.uid, job_id, error);

	/* To free gigabytes takes seconds. */
	if (err == -EBADF || err == -E2BIG)
		discard_fds(&memfd, 1);
	else
		close(memfd);
	if (err)
		return err;
	sampler_notify(apps->sampler);
	if (!apps->nr_sets++)
		sampler_set_idle(apps->sampler, false);
	return 0;
}

static void client_on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct client *client = arg;
	struct error error;
	int result;

	(void)what;
	if (client->set.memory) {
		client_free(client);
		return;
	}
	result = peer_receive(fd, &error);
	if (result == -EAGAIN)
		return;
	if (result >= 0)
		result = client_open_set(client, result, &error);
	if (!result) {
		peer_reply(fd, 0, &error);
		return;
	}
	if (result != -ECONNRESET)
		refuse(fd, &client->peer, result, &error);
	client_free(client);
}

static void apps_admit(struct apps *apps, int fd)
{
	struct ucred peer = { .uid = -1 };
	socklen_t size = sizeof(peer);
	struct client *client;
	struct error error;
	int err;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		err = error_errno(&error, "cannot tell whose connection it is");
	else
		err = quota_take(&apps->home.quota, peer.uid, &one_connection, clock_mono(),
				 &error);
	if (err) {
		refuse(fd, &peer, err, &error);
		discard_socket(fd);
		return;
	}
	client = xzalloc(sizeof(*client));
	client->apps = apps;
	client->peer = peer;
	LIST_INSERT_HEAD(&apps->clients, client, link);
	event_assign(&client->event, sampler_event_base(apps->sampler), fd, EV_READ | EV_PERSIST,
		     client_on_readable, client);
	event_add(&client->event, NULL);
}

/* The socket stays readable, so rest instead of spinning. */
static void apps_rest(struct apps *apps, const char *reason)
{
	log_warn_limited("applications have to wait: %s", reason);
	event_del(&apps->listener);
	timer_set(&apps->rest, REST_NS);
}

static void apps_on_rested(void *context)
{
	event_add(&((struct apps *)context)->listener, NULL);
}

static void apps_on_connection(evutil_socket_t listener, short what, void *arg)
{
	struct apps *apps = arg;

	(void)what;
	if (discard_is_backed_up()) {
		apps_rest(apps, "descriptors that were sent here are slow to close");
		return;
	}
	for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (fd < 0) {
			if (errno != EAGAIN)
				apps_rest(apps, strerror(errno));
			return;
		}
		apps_admit(apps, fd);
	}
}

/* The region's lock makes the path ours. The folder's mode says who can reach it. */
static int apps_listen(struct apps *apps)
{
	char *path = xasprintf("%s" KMETRIC_APP_SOCKET_SUFFIX, sampler_region_path(apps->sampler));
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct stat st;
	int err;

	if (!lstat(path, &st) && S_ISSOCK(st.st_mode))
		unlink(path);
	err = fd < 0 ? error_negative(-errno) : app_socket_call(bind, fd, path);
	if (!err && (fchmodat(AT_FDCWD, path, 0666, AT_SYMLINK_NOFOLLOW) || listen(fd, SOMAXCONN)))
		err = -errno;
	if (err) {
		sampler_fail(apps->sampler, err, "cannot listen on %s: %s", path, strerror(-err));
		if (fd >= 0)
			close(fd);
		free(path);
		return err;
	}
	apps->path = path;
	event_assign(&apps->listener, sampler_event_base(apps->sampler), fd, EV_READ | EV_PERSIST,
		     apps_on_connection, apps);
	event_add(&apps->listener, NULL);
	timer_init(&apps->rest, sampler_event_base(apps->sampler), apps_on_rested, apps);
	return 0;
}

static int read_limits(struct sampler *sampler, struct usage *limit)
{
	struct error error;
	int err = options_apply(limit_table, &sampler->options, limit, NULL, &error);

	options_release(limit_table, limit);
	return err ? sampler_fail(sampler, err, "%s", error.text) : 0;
}

static int apps_check(struct sampler *sampler)
{
	struct usage limit;

	return read_limits(sampler, &limit);
}

/* Applications leave the collector's own sets a quarter of the region, and most descriptors. */
static void share_out(struct quota *quota, const struct layout *layout)
{
	u64 *node = quota->node_limit.of, *user = quota->user_limit.of;
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	node[QUOTA_CONNECTIONS] = MIN(files.rlim_cur / 3, 4 * user[QUOTA_CONNECTIONS]);
	node[QUOTA_SETS] = layout->max_rings / 4 * 3 / 2; /* each may come to have two rings */
	node[QUOTA_BYTES] = layout->size / 4 * 3;
	node[QUOTA_VALUES] = 4 * user[QUOTA_VALUES];
	for (int r = 0; r < NR_RESOURCES; r++)
		user[r] = MIN(user[r], node[r] / 2);
}

static int apps_start(struct sampler *sampler, struct mset *set)
{
	struct apps *apps = sampler_state(sampler);
	int err = read_limits(sampler, &apps->home.quota.user_limit);

	(void)set;
	if (err)
		return err;
	apps->sampler = sampler;
	apps->home.layout = sampler_private_layout(sampler, &apps->home.common);
	apps->home.interval_ns = sampler_interval(sampler);
	share_out(&apps->home.quota, apps->home.layout);
	sampler_set_idle(sampler, true);
	return apps_listen(apps);
}

static int apps_sample(struct sampler *sampler, struct mset *set)
{
	struct apps *apps = sampler_state(sampler);
	struct client *client;

	set->begun = false; /* it has no set of its own */
	apps->home.interval_ns = sampler_interval(sampler);
	LIST_FOREACH(client, &apps->clients, link)
		if (client->set.memory)
			app_set_tick(&client->set, &apps->home, sampler->moment.tick_ns);
	sampler_notify(sampler);
	return 0;
}

static void apps_stop(struct sampler *sampler)
{
	struct apps *apps = sampler_state(sampler);

	if (!apps->path)
		return;
	unlink(apps->path);
	free(apps->path);
	timer_stop(&apps->rest);
	event_del(&apps->listener);
	close(event_get_fd(&apps->listener));
	for (struct client *client = LIST_FIRST(&apps->clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		client_free(client);
	}
	quota_destroy(&apps->home.quota);
}

const struct sampler_ops app_sampler = {
	.name = "app",
	.origin = "applications, through libkmetric",
	.source = KMETRIC_SOURCE_APP,
	.flags = SAMPLER_IN_LOOP,
	.state_size = sizeof(struct apps),
	.options = apps_options,
	.check = apps_check,
	.start = apps_start,
	.sample = apps_sample,
	.stop = apps_stop,
};
