// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/ctype.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/sysfs.h>

#include <region/layout.h>
#include <uapi/kmetric_ioctl.h>

#include "params.h"
#include "ticker.h"

#define MIN_REGION_SIZE SZ_64K
#define MAX_REGION_SIZE SZ_1G

struct params params = {
	.interval_ns = NSEC_PER_SEC,
	.history = LAYOUT_HISTORY,
	.cpu = -1,
};

static const struct duration_unit {
	const char *name;
	u64 ns;
} units[] = {
	{ "h", 3600ULL * NSEC_PER_SEC }, { "m", 60ULL * NSEC_PER_SEC }, { "s", NSEC_PER_SEC },
	{ "ms", NSEC_PER_MSEC },	 { "us", NSEC_PER_USEC },	{ "ns", 1 },
};

static int refuse(const struct kernel_param *kp, const char *text, const char *wanted)
{
	pr_err("%s=%.*s: must be %s\n", kp->name, (int)strcspn(text, "\n"), text, wanted);
	return -EINVAL;
}

/* "10ms", "1.5s", "0". Anything else comes out as U64_MAX. */
static u64 parse_duration(const char *text)
{
	const struct duration_unit *unit;
	u64 number = 0, divisor = 0, ns;
	int digits = 0;

	if (sysfs_streq(text, "0"))
		return 0;
	for (; isdigit(*text) || (*text == '.' && !divisor); text++) {
		if (*text == '.') {
			divisor = 1;
			continue;
		}
		number = number * 10 + (*text - '0');
		divisor *= 10;
		digits++;
	}
	if (!digits || digits > 18)
		return U64_MAX;
	for (unit = units; unit < units + ARRAY_SIZE(units); unit++) {
		if (sysfs_streq(text, unit->name) && !check_mul_overflow(number, unit->ns, &ns))
			return divisor ? ns / divisor : ns;
	}
	return U64_MAX;
}

static int get_duration(char *text, const struct kernel_param *kp)
{
	u64 ns = READ_ONCE(*(u64 *)kp->arg);
	const struct duration_unit *unit = units;

	while (ns % unit->ns)
		unit++;
	return sysfs_emit(text, "%llu%s\n", ns / unit->ns, ns ? unit->name : "");
}

static int set_duration(const char *text, const struct kernel_param *kp, u64 least,
			const char *wanted)
{
	u64 ns = parse_duration(text);

	if (ns < least || ns > KMETRIC_MAX_INTERVAL_NS)
		return refuse(kp, text, wanted);
	WRITE_ONCE(*(u64 *)kp->arg, ns);
	ticker_replan();
	return 0;
}

static int set_interval(const char *text, const struct kernel_param *kp)
{
	return set_duration(text, kp, KMETRIC_MIN_INTERVAL_NS,
			    "a duration from 1ms to 24h, such as 10ms, 1s or 2m");
}

static int set_offset(const char *text, const struct kernel_param *kp)
{
	return set_duration(text, kp, 0, "a duration up to 24h, such as 0 or 10ms");
}

static int set_free_running(const char *text, const struct kernel_param *kp)
{
	if (param_set_bool(text, kp))
		return refuse(kp, text, "Y or N");
	ticker_replan();
	return 0;
}

static int set_cpu(const char *text, const struct kernel_param *kp)
{
	int cpu;

	if (kstrtoint(text, 10, &cpu) || cpu < -1 || cpu >= (int)nr_cpu_ids)
		return refuse(kp, text, "the number of a CPU of this machine, or -1");
	WRITE_ONCE(params.cpu, cpu);
	ticker_move();
	return 0;
}

static int set_history(const char *text, const struct kernel_param *kp)
{
	if (param_set_uint_minmax(text, kp, 2, KMETRIC_MAX_SLOTS))
		return refuse(kp, text, "a number from 2 to 1048576");
	return 0;
}

static int set_region_size(const char *text, const struct kernel_param *kp)
{
	char *end;
	u64 size = memparse(text, &end);

	if (!isdigit(*text) || *end || (size && size < MIN_REGION_SIZE) || size > MAX_REGION_SIZE)
		return refuse(kp, text, "a size from 64K to 1G, such as 4M");
	params.region_size = size;
	return 0;
}

static const struct kernel_param_ops interval_ops = { .set = set_interval, .get = get_duration };
module_param_cb(interval, &interval_ops, &params.interval_ns, 0644);
MODULE_PARM_DESC(interval, "Time between samples, from 1ms (default 1s)");

static const struct kernel_param_ops offset_ops = { .set = set_offset, .get = get_duration };
module_param_cb(offset, &offset_ops, &params.offset_ns, 0644);
MODULE_PARM_DESC(offset, "Delay of the ticks after each multiple of the interval (default 0)");

static const struct kernel_param_ops free_running_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_free_running,
	.get = param_get_bool,
};
module_param_cb(free_running, &free_running_ops, &params.free_running, 0644);
MODULE_PARM_DESC(free_running, "Count ticks from loading, not by the wall clock (default N)");

static const struct kernel_param_ops cpu_ops = { .set = set_cpu, .get = param_get_int };
module_param_cb(cpu, &cpu_ops, &params.cpu, 0644);
MODULE_PARM_DESC(cpu, "Where to sample (default -1: the first housekeeping CPU)");

static const struct kernel_param_ops history_ops = { .set = set_history, .get = param_get_uint };
module_param_cb(history, &history_ops, &params.history, 0444);
MODULE_PARM_DESC(history, "Samples kept of each set (default 120)");

static const struct kernel_param_ops region_size_ops = {
	.set = set_region_size,
	.get = param_get_ullong,
};
module_param_cb(region_size, &region_size_ops, &params.region_size, 0444);
MODULE_PARM_DESC(region_size, "Memory for all sets (default 1M, and 32K for each CPU and NIC)");

module_param_named(samplers, params.samplers, charp, 0444);
MODULE_PARM_DESC(samplers,
		 "Which to start: all, none, or some of meminfo,vmstat,cpu,loadavg,netdev");
