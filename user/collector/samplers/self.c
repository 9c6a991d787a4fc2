// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the monitor itself costs: this collector, and the aggregators that run beside it. */
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collector/jobs/process_meter.h"
#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"
#include "lib/control.h"
#include "lib/paths.h"

struct daemon {
	char label[SELF_LABEL_SIZE + 1];
	struct process_meter meter; /* its pid is 0 once it has ended */
};

struct self {
	VECTOR(struct daemon) daemons;
};

static struct daemon *daemon_get(struct sampler *sampler, const char *label)
{
	struct self *self = sampler_state(sampler);
	struct daemon *added;

	vector_each(daemon, &self->daemons)
		if (!strcmp(daemon->label, label))
			return daemon;
	added = vector_add(&self->daemons);
	name_copy(added->label, sizeof(added->label), label);
	added->meter.sampler = sampler;
	return added;
}

static pid_t listener_of(const char *path)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);
	struct sockaddr_un address;
	struct error error;

	if (fd < 0)
		return 0;
	if (!control_address(&address, path, &error) && !connect(fd, &address, sizeof(address)))
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	close(fd);
	return peer.pid;
}

/* A daemon is known by its control socket: "aggregator.sock", "aggregator-2.sock". */
static void on_control(const char *path, void *sampler)
{
	const char *leaf = path_leaf(path);
	char label[SELF_LABEL_SIZE + 1];
	struct daemon *daemon;

	snprintf(label, sizeof(label), "%.*s", (int)strcspn(leaf, "."), leaf);
	if (!scan_prefix(&leaf, ROLE_AGGREGATOR))
		return;
	daemon = daemon_get(sampler, label);
	if (!daemon->meter.pid)
		daemon->meter.pid = listener_of(path);
}

static int self_start(struct sampler *sampler, struct mset *set)
{
	const char *text = sampler_read_path(sampler, "proc/self/stat");
	u64 pid;

	(void)set;
	if (!text || !scan_u64(&text, &pid))
		return sampler_fail(sampler, -ENOENT, "no /proc/self/stat");
	daemon_get(sampler, ROLE_COLLECTOR)->meter.pid = pid;
	return 0;
}

static int self_sample(struct sampler *sampler, struct mset *set)
{
	struct self *self = sampler_state(sampler);
	struct error error;

	/* Under another root, a pid may mean another process. */
	if (!strcmp(sampler_root(sampler), "/"))
		paths_each_control(on_control, sampler, &error);
	vector_each(daemon, &self->daemons) {
		if (daemon->meter.pid && !process_meter_put(&daemon->meter, set, daemon->label) &&
		    daemon != self->daemons.items) {
			process_meter_reset(&daemon->meter);
			daemon->meter.pid = 0;
		}
	}
	return 0;
}

static void self_stop(struct sampler *sampler)
{
	struct self *self = sampler_state(sampler);

	vector_each(daemon, &self->daemons)
		process_meter_reset(&daemon->meter);
	free(self->daemons.items);
}

const struct sampler_ops self_sampler = {
	.name = "self",
	.origin = "/proc/PID of the collector and of the aggregators beside it",
	.interval_ns = 6 * SAMPLER_RELAXED_NS,
	.state_size = sizeof(struct self),
	.set = MSET_SPEC(self_metrics, SELF_LABEL_SIZE),
	.start = self_start,
	.sample = self_sample,
	.stop = self_stop,
};
