// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/jobs/usage.h"

#include <unistd.h>

#include "collector/scan.h"
#include "lib/clock.h"

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT (1ULL << 62)

struct usage_file {
	const char *name;
	void (*parse)(struct meter *meter, const char *text, u32 metric);
	u32 metric;
	bool always; /* it can change while CPU time and memory stand still */
};

static void usage_set(struct usage *usage, u32 metric, u64 value)
{
	usage->values[metric] = value;
	usage->known |= 1U << metric;
}

static void usage_raise(struct usage *usage, u32 metric, u64 value)
{
	usage_set(usage, metric, MAX(usage->values[metric], value));
}

static void usage_drop(struct usage *usage, u32 metric)
{
	usage->values[metric] = 0;
	usage->known &= ~(1U << metric);
}

void usage_add(struct usage *total, const struct usage *part)
{
	for (u32 metric = 0; metric < NR_JOB_METRICS; metric++) {
		if (!usage_has(part, metric))
			continue;
		if (metric == JOB_MEMORY_PEAK || metric == JOB_MEMORY_LIMIT)
			usage_raise(total, metric, part->values[metric]);
		else
			usage_set(total, metric, total->values[metric] + part->values[metric]);
	}
}

void usage_end(struct usage *usage)
{
	usage_drop(usage, JOB_MEMORY_CURRENT);
	usage_drop(usage, JOB_MEMORY_ANON);
}

/* The number on the line that starts with @key. */
static bool find_key(const char *text, const char *key, u64 *value)
{
	for (const char *p = text; *p; p = scan_line(p))
		if (*p == *key && scan_prefix(&p, key))
			return scan_u64(&p, value);
	return false;
}

static void take_key(struct meter *meter, const char *text, const char *key, u32 metric, u64 scale)
{
	u64 value;

	if (find_key(text, key, &value))
		usage_set(&meter->usage, metric, value * scale);
}

static void parse_number(struct meter *meter, const char *text, u32 metric)
{
	u64 value;

	if (scan_u64(&text, &value))
		usage_set(&meter->usage, metric, value);
}

static void parse_nanoseconds(struct meter *meter, const char *text, u32 metric)
{
	u64 value;

	if (scan_u64(&text, &value))
		usage_set(&meter->usage, metric, value / NSEC_PER_USEC);
}

static void parse_peak(struct meter *meter, const char *text, u32 metric)
{
	u64 value;

	if (scan_u64(&text, &value))
		usage_raise(&meter->usage, metric, value);
}

static void parse_limit(struct meter *meter, const char *text, u32 metric)
{
	u64 value;

	if (scan_u64(&text, &value) && value < NO_LIMIT)
		usage_set(&meter->usage, metric, value);
	else
		usage_drop(&meter->usage, metric);
}

static void parse_cpu_stat(struct meter *meter, const char *text, u32 metric)
{
	take_key(meter, text, "usage_usec ", metric, 1);
	take_key(meter, text, "user_usec ", JOB_CPU_USER, 1);
	take_key(meter, text, "system_usec ", JOB_CPU_SYSTEM, 1);
}

static void parse_cpuacct_stat(struct meter *meter, const char *text, u32 metric)
{
	u64 us_per_tick = 1000000 / sysconf(_SC_CLK_TCK);

	take_key(meter, text, "user ", metric, us_per_tick);
	take_key(meter, text, "system ", JOB_CPU_SYSTEM, us_per_tick);
}

static void parse_memory_stat(struct meter *meter, const char *text, u32 metric)
{
	take_key(meter, text, meter->folder->version == CGROUP_V2 ? "anon " : "total_rss ", metric,
		 1);
}

static void parse_memory_events(struct meter *meter, const char *text, u32 metric)
{
	take_key(meter, text, "oom_kill ", metric, 1);
}

/* Version 1 counts a kill only in the victim's own cgroup, and loses it when that is removed. */
static void count_kills(struct meter *meter, struct folder *folder, const char *text, u32 metric)
{
	size_t root_length = strlen(sampler_root(meter->sampler));
	u64 kills;

	if (text && find_key(text, "oom_kill ", &kills) && kills >= folder->oom_kills) {
		usage_set(&meter->usage, metric,
			  meter->usage.values[metric] + kills - folder->oom_kills);
		folder->oom_kills = kills;
	}
	for (struct folder *child = folder->children; child; child = child->hh.next)
		count_kills(meter, child,
			    sampler_read_path(meter->sampler, "%s/memory.oom_control",
					      child->path + root_length),
			    metric);
}

static void parse_oom_control(struct meter *meter, const char *text, u32 metric)
{
	count_kills(meter, meter->folder, text, metric);
}

static u64 sum_after(const char *text, const char *key)
{
	u64 sum = 0, value;

	for (const char *p = text; (p = strstr(p, key));) {
		p += strlen(key);
		if (scan_u64(&p, &value))
			sum += value;
	}
	return sum;
}

/* A line for each device: "8:0 rbytes=1 wbytes=2 ...", or "8:0 Read 1" and "8:0 Write 2". */
static void parse_io(struct meter *meter, const char *text, u32 metric)
{
	bool v2 = meter->folder->version == CGROUP_V2;

	usage_raise(&meter->usage, metric, sum_after(text, v2 ? " rbytes=" : " Read "));
	usage_raise(&meter->usage, JOB_WRITE_BYTES, sum_after(text, v2 ? " wbytes=" : " Write "));
}

/* The first decide whether the rest are read. In version 1, each is in one hierarchy only. */
static const struct usage_file usage_files[][USAGE_MAX_FILES] = {
	[CGROUP_V1] = {
		{ "cpuacct.usage", parse_nanoseconds, JOB_CPU_TIME, true },
		{ "memory.usage_in_bytes", parse_number, JOB_MEMORY_CURRENT, true },
		{ "blkio.throttle.io_service_bytes_recursive", parse_io, JOB_READ_BYTES, true },
		{ "cpuacct.stat", parse_cpuacct_stat, JOB_CPU_USER, false },
		{ "memory.max_usage_in_bytes", parse_peak, JOB_MEMORY_PEAK, true },
		{ "memory.oom_control", parse_oom_control, JOB_OOM_KILLS, false },
		{ "memory.stat", parse_memory_stat, JOB_MEMORY_ANON, false },
		{ "memory.limit_in_bytes", parse_limit, JOB_MEMORY_LIMIT, false },
	},
	[CGROUP_V2] = {
		{ "cpu.stat", parse_cpu_stat, JOB_CPU_TIME, true },
		{ "memory.current", parse_number, JOB_MEMORY_CURRENT, true },
		{ "io.stat", parse_io, JOB_READ_BYTES, true },
		{ "memory.peak", parse_peak, JOB_MEMORY_PEAK, false },
		{ "memory.events", parse_memory_events, JOB_OOM_KILLS, false },
		{ "memory.stat", parse_memory_stat, JOB_MEMORY_ANON, false },
		{ "memory.max", parse_limit, JOB_MEMORY_LIMIT, false },
	},
};

static const char *meter_text(struct meter *meter, u32 index, const struct usage_file *file)
{
	struct sampler *sampler = meter->sampler;
	const char *text;

	if (!meter->files[index])
		meter->files[index] = sampler_file(
			sampler, file->parse == parse_io ? SAMPLER_READ_LINES : SAMPLER_READ_WHOLE,
			"%s/%s", meter->folder->path + strlen(sampler_root(sampler)), file->name);
	text = sampler_read_transient(meter->files[index]);
	/* A controller that is off, an older kernel and a job that has just gone are no faults. */
	if (!text && (errno == ENOENT || errno == ENODEV)) {
		sampler_file_close(meter->files[index]);
		meter->files[index] = NULL;
		meter->absent |= 1U << index;
	}
	return text;
}

static bool usage_has_moved(const struct usage *now, const struct usage *before)
{
	return now->values[JOB_CPU_TIME] != before->values[JOB_CPU_TIME] ||
	       now->values[JOB_MEMORY_CURRENT] != before->values[JOB_MEMORY_CURRENT] ||
	       now->values[JOB_MEMORY_PEAK] != before->values[JOB_MEMORY_PEAK];
}

bool meter_read(struct meter *meter, bool thorough)
{
	const struct usage_file *files = usage_files[meter->folder->version];
	struct usage *usage = &meter->usage, before = *usage;

	if (thorough)
		meter->absent = 0;
	for (u32 i = 0; i < USAGE_MAX_FILES && files[i].name; i++) {
		const char *text;

		if (meter->absent & 1U << i ||
		    !(thorough || files[i].always || usage_has_moved(usage, &before)))
			continue;
		text = meter_text(meter, i, &files[i]);
		if (text)
			files[i].parse(meter, text, files[i].metric);
	}
	/* Version 2 keeps a peak only from Linux 5.19 on. */
	if (usage_has(usage, JOB_MEMORY_CURRENT))
		usage_raise(usage, JOB_MEMORY_PEAK, usage->values[JOB_MEMORY_CURRENT]);
	return usage_has_moved(usage, &before);
}

int meter_is_populated(struct meter *meter)
{
	const char *text = NULL;
	u64 populated;

	if (meter->folder->version == CGROUP_V2)
		text = sampler_read_path(meter->sampler, "%s/cgroup.events",
					 meter->folder->path +
						 strlen(sampler_root(meter->sampler)));
	return text && find_key(text, "populated ", &populated) ? !!populated : -1;
}

void meter_rest(struct meter *meter)
{
	for (u32 i = 0; i < USAGE_MAX_FILES; i++) {
		sampler_file_close(meter->files[i]);
		meter->files[i] = NULL;
	}
}
