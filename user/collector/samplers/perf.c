// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Counts perf events on each CPU. Reading another CPU's events interrupts it, so they are opened
 * in groups, each of which one read gives whole.
 */
#include <linux/perf_event.h>
#include <metrics/perf.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"
#include "lib/parse.h"

#define DEFAULT_EVENTS "cycles,instructions,cache-misses,branch-misses"
#define MAX_EVENTS     32
#define MAX_CPUS       65536
/* A group counts only while all of it has counters, and any server's CPU has this many free. */
#define MAX_HARDWARE_GROUP 4

#define PERF_CODE(name, unit, type, config) { PERF_TYPE_##type, PERF_COUNT_##config },

static const struct code {
	u32 type;
	u64 config;
} codes[] = { PERF_EVENTS(PERF_CODE) };

struct choice {
	struct kmetric_metric_desc desc;
	struct code code;
	u32 metric;
};

/* One event on one CPU. */
struct counter {
	int fd;
	int err;    /* why it has no descriptor */
	u32 leader; /* the counter that heads its group */
	u64 last;
	u64 total;

	/* Of a leader. */
	u32 nr_members;
	u64 seen_ns;	/* enabled, at the last read */
	u64 enabled_ns; /* at the last read that found that it had run */
	u64 running_ns;
};

struct cpu {
	struct counter *counters; /* NULL until it has been online */
	bool is_open;
	bool is_online;
};

struct perf {
	struct choice choices[MAX_EVENTS];
	u32 nr_choices;
	struct sampler_file *online;
	VECTOR(struct cpu) cpus;
};

/* What read() gives for PERF_FORMAT_GROUP with both times. */
struct reading {
	u64 nr_values;
	u64 enabled_ns;
	u64 running_ns;
	u64 values[MAX_EVENTS];
};

/* Takes a name as perf(1) spells it, rHEX, or NAME=rHEX. */
static bool choice_parse(struct choice *choice, char *word)
{
	char *equals = strchr(word, '='), *raw = equals ? equals + 1 : word;
	size_t nr_digits = *raw == 'r' ? strspn(raw + 1, "0123456789abcdefABCDEF") : 0;

	if (equals)
		*equals = '\0';
	for (char *dash = word; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (!strcasecmp(word, perf_metrics[i].name)) {
			*choice = (struct choice){ perf_metrics[i], codes[i], 0 };
			return !equals;
		}
	}
	if (!nr_digits || nr_digits > 16 || raw[1 + nr_digits])
		return false;
	*choice = (struct choice){ METRIC_COUNTER("", ""),
				   { PERF_TYPE_RAW, strtoull(raw + 1, NULL, 16) },
				   0 };
	return *word && !name_copy(choice->desc.name, sizeof(choice->desc.name), word);
}

static int perf_parse(struct sampler *sampler, struct perf *perf)
{
	struct string_list words = { 0 };
	int err = 0;

	parse_list(sampler_option(sampler, "events") ?: DEFAULT_EVENTS, &words);
	if (!words.count || words.count > MAX_EVENTS)
		err = sampler_fail(sampler, -EINVAL, "events: give 1 to %d of them", MAX_EVENTS);
	for (u32 i = 0; i < words.count && !err; i++) {
		if (!choice_parse(&perf->choices[i], words.items[i]))
			err = sampler_fail(sampler, -EINVAL,
					   "events: \"%s\" is not a known event, rHEX or NAME=rHEX",
					   words.items[i]);
		for (u32 j = 0; j < i && !err; j++)
			if (!strcmp(perf->choices[i].desc.name, perf->choices[j].desc.name))
				err = sampler_fail(sampler, -EINVAL, "events: %s is given twice",
						   words.items[i]);
	}
	perf->nr_choices = err ? 0 : words.count;
	string_list_free(&words);
	return err;
}

static int perf_check(struct sampler *sampler)
{
	struct perf perf;

	return perf_parse(sampler, &perf);
}

static int event_open(const struct code *code, u32 cpu, int group_fd)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = code->type,
		.config = code->config,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		/* A running group takes in a new member only when it is next scheduled. */
		.disabled = group_fd < 0,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static void cpu_close(const struct perf *perf, struct cpu *cpu)
{
	for (u32 i = 0; cpu->is_open && i < perf->nr_choices; i++)
		if (cpu->counters[i].fd >= 0)
			close(cpu->counters[i].fd);
	cpu->is_open = false;
}

/* The kernel's events keep apart from the CPU's, with which they would have to take turns. */
static void cpu_open(const struct perf *perf, struct cpu *cpu, u32 number)
{
	struct counter *leaders[2] = { NULL, NULL };

	if (!cpu->counters)
		cpu->counters = xzalloc(perf->nr_choices * sizeof(*cpu->counters));
	for (u32 i = 0; i < perf->nr_choices; i++) {
		const struct code *code = &perf->choices[i].code;
		bool is_software = code->type == PERF_TYPE_SOFTWARE;
		struct counter *counter = &cpu->counters[i], *leader = leaders[is_software];
		int fd = -ENOSPC;

		if (leader && (is_software || leader->nr_members < MAX_HARDWARE_GROUP))
			fd = event_open(code, number, leader->fd);
		if (fd < 0) {
			fd = event_open(code, number, -1);
			leader = counter;
		}
		*counter = (struct counter){ .fd = fd,
					     .err = MIN(fd, 0),
					     .leader = leader - cpu->counters,
					     .total = counter->total };
		if (fd >= 0) {
			leader->nr_members++;
			leaders[is_software] = leader;
		}
	}
	for (u32 i = 0; i < perf->nr_choices; i++)
		if (cpu->counters[i].nr_members)
			ioctl(cpu->counters[i].fd, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
	cpu->is_open = true;
}

/*
 * Returns false if the CPU has been offline since the group was opened: that breaks the group up
 * and stops its clock for good.
 *
 * Groups take turns when there are too few counters. Each interval is scaled by its own share, so
 * that a total never falls. One in which the group had no turn is estimated with the next.
 */
static bool group_read(struct sampler *sampler, struct cpu *cpu, u32 first, struct mset *set)
{
	const struct perf *perf = sampler_state(sampler);
	struct counter *leader = &cpu->counters[first];
	struct reading reading = { 0 };
	u64 enabled, running;

	if (read(leader->fd, &reading, sizeof(reading)) <= 0 ||
	    reading.nr_values != leader->nr_members || reading.enabled_ns == leader->seen_ns)
		return false;
	leader->seen_ns = reading.enabled_ns;
	enabled = reading.enabled_ns - leader->enabled_ns;
	running = reading.running_ns - leader->running_ns;
	if (!running) {
		sampler_note(sampler, "%s had no turn: other programs hold the CPU's counters",
			     perf->choices[first].desc.name);
		return true;
	}
	leader->enabled_ns = reading.enabled_ns;
	leader->running_ns = reading.running_ns;
	for (u32 i = first, member = 0; i < perf->nr_choices; i++) {
		struct counter *counter = &cpu->counters[i];
		u64 rise;

		if (counter->fd < 0 || counter->leader != first)
			continue;
		rise = reading.values[member] - counter->last;
		counter->last = reading.values[member++];
		counter->total += running < enabled ?
					  (u64)((double)rise * (double)enabled / (double)running) :
					  rise;
		mset_put(set, perf->choices[i].metric, counter->total);
	}
	return true;
}

static int perf_find_cpus(struct perf *perf)
{
	const char *text = sampler_read(perf->online);
	u64 first, last;

	if (!text)
		return -errno;
	vector_each(cpu, &perf->cpus)
		cpu->is_online = false;
	while (scan_range(&text, &first, &last)) {
		for (u64 number = first; number <= last && number < MAX_CPUS; number++) {
			while (perf->cpus.count <= number)
				(void)vector_add(&perf->cpus);
			perf->cpus.items[number].is_online = true;
		}
	}
	return 0;
}

static void perf_explain(struct sampler *sampler, const struct perf *perf, const int *errs)
{
	char names[MAX_EVENTS * (KMETRIC_METRIC_SIZE + 2)], *end = names;
	int err = 0;

	for (u32 i = 0; i < perf->nr_choices; i++) {
		if (errs[i]) {
			end = stpcpy(stpcpy(end, err ? ", " : ""), perf->choices[i].desc.name);
			err = err ?: errs[i];
		}
	}
	if (err)
		sampler_note(sampler, "cannot count %s: %s", names,
			     err == -ENOENT || err == -EOPNOTSUPP || err == -EINVAL ?
				     "this CPU or virtual machine has no such event" :
				     strerror(-err));
}

/* Returns whether the events must be opened again. */
static bool cpu_sample(struct sampler *sampler, struct cpu *cpu, struct mset *set, int *errs)
{
	const struct perf *perf = sampler_state(sampler);
	bool is_broken = false;

	for (u32 i = 0; i < perf->nr_choices; i++) {
		const struct counter *counter = &cpu->counters[i];

		errs[i] = errs[i] ?: counter->err;
		/* It was opened while the CPU was coming or going. */
		is_broken |= counter->err == -ENODEV;
		if (counter->nr_members && !group_read(sampler, cpu, i, set))
			is_broken = true;
	}
	return is_broken;
}

static int perf_sample(struct sampler *sampler, struct mset *set)
{
	struct perf *perf = sampler_state(sampler);
	int errs[MAX_EVENTS] = { 0 };
	int err = perf_find_cpus(perf);

	if (err)
		return err;
	vector_each(cpu, &perf->cpus) {
		u32 number = cpu - perf->cpus.items;
		char label[16];

		if (!cpu->is_online) {
			cpu_close(perf, cpu);
			continue;
		}
		mset_row(set, label, snprintf(label, sizeof(label), "cpu%u", number));
		if (!cpu->is_open)
			cpu_open(perf, cpu, number);
		if (cpu_sample(sampler, cpu, set, errs))
			cpu_close(perf, cpu);
	}
	perf_explain(sampler, perf, errs);
	return 0;
}

static int perf_start(struct sampler *sampler, struct mset *set)
{
	static const struct code dummy = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY };
	struct perf *perf = sampler_state(sampler);
	int err = perf_parse(sampler, perf);
	int fd;

	if (err)
		return err;
	fd = event_open(&dummy, sched_getcpu(), -1);
	if (fd < 0)
		return sampler_fail(sampler, fd, "cannot count on all CPUs: %s%s", strerror(-fd),
				    fd == -EACCES || fd == -EPERM ?
					    " (it needs root or CAP_PERFMON)" :
					    "");
	close(fd);
	for (struct choice *choice = perf->choices; choice < perf->choices + perf->nr_choices;
	     choice++) {
		int metric = mset_add(set, &choice->desc);

		if (metric < 0)
			return sampler_fail(sampler, metric, "cannot add %s", choice->desc.name);
		choice->metric = metric;
	}
	perf->online = sampler_file(sampler, SAMPLER_READ_WHOLE, "sys/devices/system/cpu/online");
	return 0;
}

static void perf_stop(struct sampler *sampler)
{
	struct perf *perf = sampler_state(sampler);

	vector_each(cpu, &perf->cpus) {
		cpu_close(perf, cpu);
		free(cpu->counters);
	}
	free(perf->cpus.items);
}

const struct sampler_ops perf_sampler = {
	.name = "perf",
	.origin = "perf_event_open(2)",
	.flags = SAMPLER_OPT_IN | SAMPLER_SLOW,
	.state_size = sizeof(struct perf),
	.set = { perf_metrics, ARRAY_SIZE(perf_metrics), PERF_LABEL_SIZE, MSET_PRIVATE },
	.options =
		(const struct sampler_option[]){
			{ "events", "the events to count (default: " DEFAULT_EVENTS ")" },
			{ 0 },
		},
	.check = perf_check,
	.start = perf_start,
	.sample = perf_sample,
	.stop = perf_stop,
};
