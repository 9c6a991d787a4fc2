// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/netdev.h>

#include "collector/samplers.h"
#include "collector/scan.h"

/* A line is "name: values". A large first value touches the colon, and the headings have none. */
static int netdev_parse(struct mset *set, const char *text)
{
	int err = -EBADMSG;

	for (const char *p = text; *p; p = scan_line(p)) {
		const char *name = scan_blanks(p);

		p = scan_until(name, ':');
		if (*p != ':' || p == name)
			continue;
		mset_row(set, name, p++ - name);
		scan_metrics(&p, set, 0, NR_NETDEV_METRICS);
		err = 0;
	}
	return err;
}

const struct sampler_ops netdev_sampler = {
	.name = "netdev",
	.origin = "/proc/net/dev",
	.set = MSET_SPEC(netdev_metrics, NETDEV_LABEL_SIZE),
	.path = "proc/net/dev",
	.read_mode = SAMPLER_READ_LINES,
	.parse = netdev_parse,
};
