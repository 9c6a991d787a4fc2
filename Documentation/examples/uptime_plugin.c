// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A sampler plugin: cc -shared -fPIC -o uptime.so uptime_plugin.c */
#include <errno.h>
#include <kmetric_sampler.h>
#include <stdio.h>

static const struct kmetric_metric_desc metrics[] = {
	{ .name = "up", .unit = "s", .type = KMETRIC_F64, .kind = KMETRIC_COUNTER },
	{ .name = "idle", .unit = "s", .type = KMETRIC_F64, .kind = KMETRIC_COUNTER },
};

static int uptime_parse(struct mset *set, const char *text)
{
	double up, idle;

	if (sscanf(text, "%lf %lf", &up, &idle) != 2)
		return -EBADMSG;
	mset_put_f64(set, 0, up);
	mset_put_f64(set, 1, idle);
	return 0;
}

static const struct sampler_ops uptime_ops = {
	.name = "uptime",
	.set = { .metrics = metrics, .nr_metrics = 2 },
	.path = "proc/uptime",
	.parse = uptime_parse,
};

SAMPLER_PLUGIN(uptime_ops);
