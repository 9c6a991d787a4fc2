// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/import/names.h"

#include <fnmatch.h>
#include <metrics/blockio.h>
#include <metrics/cpu.h>
#include <metrics/diskstats.h>
#include <metrics/hwmon.h>
#include <metrics/infiniband.h>
#include <metrics/interrupts.h>
#include <metrics/job.h>
#include <metrics/kstat.h>
#include <metrics/lnet.h>
#include <metrics/loadavg.h>
#include <metrics/lustre.h>
#include <metrics/meminfo.h>
#include <metrics/netdev.h>
#include <metrics/nfs.h>
#include <metrics/noise.h>
#include <metrics/numa.h>
#include <metrics/oom.h>
#include <metrics/perf.h>
#include <metrics/pressure.h>
#include <metrics/process.h>
#include <metrics/rapl.h>
#include <metrics/runqlat.h>
#include <metrics/sched.h>
#include <metrics/switchport.h>
#include <metrics/vmstat.h>
#include <stdio.h>

#define NAME_SIZE   512
#define LIST_SUFFIX "_entry_idx"
#define DIGITS	    "0123456789"

/* clang-format off */
#define SET(name) { #name, name##_metrics, ARRAY_SIZE(name##_metrics) }

static const struct known_set {
	const char *name;
	const struct kmetric_metric_desc *metrics;
	u32 nr_metrics;
} known_sets[] = {
	SET(blockio), SET(cpu), SET(diskstats), SET(hwmon), SET(infiniband), SET(interrupts),
	SET(job), SET(kstat), SET(lnet), SET(loadavg), SET(lustre), SET(meminfo), SET(netdev),
	SET(nfs), SET(nfsd), SET(nfsmount), SET(noise), SET(numa), SET(oom), SET(perf), SET(pressure),
	SET(process), SET(rapl), SET(runqlat), SET(sched), SET(self), SET(switchport), SET(vmstat),
};

/* Sites name their schemas as they like, so a sampler is known by a column that only it has. */
static const struct sampler {
	const char *column;
	const char *set;
} samplers[] = {
	{ "MemTotal", "meminfo" },
	{ "nr_free_pages", "vmstat" },
	{ "load1min", "loadavg" },
	{ "cores_up", "cpu" },
	{ "cpu_list_name", "cpu" },
	{ "rx_bytes#*", "netdev" },
	{ "netdev_list_name", "netdev" },
	{ "reads_comp#*", "diskstats" },
	{ "ib.port_xmit_data#*", "infiniband" },
	{ "msgs_alloc", "lnet" },
	{ "read_bytes.sum", "lustre" },
	{ "*read_bytes#llite.*", "lustre" },
};

static const struct alias {
	const char *set;
	const char *theirs;
	const char *ours;
} aliases[] = {
	{ "loadavg", "load1min", "load1" },
	{ "loadavg", "load5min", "load5" },
	{ "loadavg", "load15min", "load15" },
	{ "cpu", "sys", "system" },
	{ "cpu", "softirqd", "softirq" },
	{ "kstat", "context_switches", "ctxt" },
	{ "diskstats", "reads_comp", "reads" },
	{ "diskstats", "reads_merg", "reads_merged" },
	{ "diskstats", "sect_read", "sectors_read" },
	{ "diskstats", "time_read", "read_time" },
	{ "diskstats", "writes_comp", "writes" },
	{ "diskstats", "writes_merg", "writes_merged" },
	{ "diskstats", "sect_written", "sectors_written" },
	{ "diskstats", "time_write", "write_time" },
	{ "diskstats", "ios_in_progress", "in_flight" },
	{ "diskstats", "time_ios", "io_time" },
	{ "diskstats", "weighted_time", "weighted_io_time" },
	{ "infiniband", "port_unicast_xmit_packets", "unicast_xmit_packets" },
	{ "infiniband", "port_unicast_rcv_packets", "unicast_rcv_packets" },
	{ "infiniband", "port_multicast_xmit_packets", "multicast_xmit_packets" },
	{ "infiniband", "port_multicast_rcv_packets", "multicast_rcv_packets" },
	{ "lustre", "read_bytes.sum", "read_bytes" },
	{ "lustre", "write_bytes.sum", "write_bytes" },
};
/* clang-format on */

struct header {
	const struct import_settings *settings;
	char *const *names;
	u32 count;
	const char *own; /* the file's set */
	const char *set; /* that of its sampler, if that is known; else the file's */
	const char *row_column;
	bool has_scalars;
	u32 *lists; /* the columns that end in LIST_SUFFIX */
	u32 nr_lists;
};

static bool cut_suffix(char *name, const char *suffix)
{
	size_t length = strlen(name), cut = strlen(suffix);

	if (length <= cut || strcasecmp(name + length - cut, suffix))
		return false;
	name[length - cut] = '\0';
	return true;
}

static bool cut_prefix(char **name, const char *prefix, size_t length)
{
	if (strncasecmp(*name, prefix, length) || !(*name)[length])
		return false;
	*name += length;
	return true;
}

/* What follows a dot is an extension, a hash or the time of a rollover. A set's own dot is %2E. */
void names_of_file(const char *path, char set[KMETRIC_SET_SIZE])
{
	const char *name = basename(path);
	size_t length = 0;

	for (; *name && *name != '.' && length < KMETRIC_SET_SIZE - 1; name++) {
		set[length++] = *name;
		if (*name == '%' && strspn(name + 1, DIGITS "abcdefABCDEF") >= 2) {
			set[length - 1] = strtoul((char[]){ name[1], name[2], '\0' }, NULL, 16);
			name += 2;
		}
	}
	set[length] = '\0';
}

static const struct kmetric_metric_desc *metric_find(const char *set, const char *name)
{
	const struct kmetric_metric_desc *near = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strcmp(aliases[i].set, set) && input_name_is(name, aliases[i].theirs))
			name = aliases[i].ours;
	for (const struct known_set *known = known_sets;
	     known < known_sets + ARRAY_SIZE(known_sets); known++) {
		for (u32 m = 0; !strcmp(known->name, set) && m < known->nr_metrics; m++) {
			if (!strcmp(known->metrics[m].name, name))
				return &known->metrics[m];
			if (input_name_is(name, known->metrics[m].name))
				near = &known->metrics[m];
		}
	}
	return near;
}

static bool is_counter(const struct header *header, const char *set, const char *name)
{
	const struct string_list *patterns = &header->settings->counters;

	for (u32 i = 0; i < patterns->count; i++)
		if (!fnmatch(patterns->items[i], name, 0))
			return true;
	if (!strcmp(set, "vmstat"))
		return strncmp(name, "nr_", strlen("nr_"));
	return !strcmp(name, "hwintr_count") || !strcmp(name, "softirq_count");
}

static int place_value(const struct header *header, struct place *place, const char *set,
		       const char *name)
{
	const struct kmetric_metric_desc *known = metric_find(set, name);

	place->role = ROLE_VALUE;
	place->is_known = known;
	place->metric = known ? *known : (struct kmetric_metric_desc)METRIC_GAUGE("", "");
	if (!known && is_counter(header, set, name))
		place->metric.kind = KMETRIC_COUNTER;
	/* LDMS keeps the hardware's words of four bytes. */
	place->times = known && !header->row_column && !strcmp(set, "infiniband") &&
				       !strcmp(known->unit, "B") ?
			       4 :
			       1;
	return name_copy(place->set, sizeof(place->set), set) ?:
		       known				      ? 0 :
			       name_copy(place->metric.name, sizeof(place->metric.name), name);
}

static int place_row(const struct header *header, struct place *place, const char *set,
		     const char *name, const char *label)
{
	place->has_rows = true;
	return name_copy(place->label, sizeof(place->label), label) ?:
		       place_value(header, place, set, name);
}

/* procstat and procstat2 hold the sets cpu and kstat, and a little more. */
static int place_stat(const struct header *header, struct place *place, char *name)
{
	char label[NAME_SIZE] = "cpu";
	int err;

	if (cut_prefix(&name, "per_core_", strlen("per_core_"))) {
		char *number = name + strcspn(name, DIGITS);

		snprintf(label, sizeof(label), "cpu%s", number);
		*number = '\0';
	} else if (!metric_find("cpu", name) && !input_name_is(name, "cpu_enabled")) {
		return place_value(header, place,
				   metric_find("kstat", name) ? "kstat" :
				   strcmp(header->own, "cpu") ? header->own :
								"procstat",
				   name);
	}
	err = place_row(header, place, "cpu", name, label);
	if (input_name_is(name, "cpu_enabled"))
		place->role = ROLE_ENABLED;
	return err;
}

/* Samplers from before lists name a column METRIC#INSTANCE. */
static int place_hashed(const struct header *header, struct place *place, char *name, char *label)
{
	char set[NAME_SIZE];

	if (!strcmp(header->set, "infiniband") && cut_prefix(&name, "ib.", strlen("ib.")) &&
	    strrchr(label, '.'))
		*strrchr(label, '.') = '/';
	if (!strcmp(header->set, "lustre") && cut_prefix(&label, "llite.", strlen("llite.")))
		cut_prefix(&name, "client.", strlen("client."));
	else if (!strcmp(header->set, "lustre"))
		return place_row(header, place, "lustre_targets", name, label);
	snprintf(set, sizeof(set), "%s%s", header->set,
		 header->has_scalars && header->set == header->own ? "_rows" : "");
	return place_row(header, place, set, name, label);
}

/* A list has a line for each entry, and columns LIST_entry_idx and LIST_MEMBER. */
static int place_member(const struct header *header, struct place *place, const char *list,
			size_t length, const char *name)
{
	char set[NAME_SIZE];
	int err;

	if (header->set != header->own || (!header->has_scalars && header->nr_lists == 1))
		snprintf(set, sizeof(set), "%s", header->set);
	else
		snprintf(set, sizeof(set), "%s_%.*s", header->own, (int)length, list);
	if (header->set != header->own && strncasecmp(list, set, strlen(set)))
		snprintf(set, sizeof(set), "%s_%.*s", header->own, (int)length, list);
	err = place_row(header, place, set, name, "");
	if (!strcasecmp(name, "name"))
		place->role = ROLE_LABEL;
	else if (!strcasecmp(name, &LIST_SUFFIX[1]))
		place->role = ROLE_INDEX;
	return err;
}

/* Returns the name of the list that a column is a member of, and the length of that name. */
static const char *list_of(const struct header *header, const char *name, size_t *length)
{
	for (u32 i = 0; i < header->nr_lists; i++) {
		const char *list = header->names[header->lists[i]];

		*length = strlen(list) - strlen(LIST_SUFFIX);
		if (!strncasecmp(name, list, *length + 1) && name[*length + 1])
			return list;
	}
	return NULL;
}

static int place_column(const struct header *header, struct place *place, const char *column)
{
	char name[NAME_SIZE], *label;
	const char *list;
	size_t length;
	int err = name_copy(name, sizeof(name), column);

	if (err || cut_suffix(name, ".userdata"))
		return err;
	cut_suffix(name, ".value");
	if (header->row_column) {
		err = place_row(header, place, header->set, name, "");
		if (column == header->row_column)
			place->role = ROLE_LABEL;
		return err;
	}
	list = list_of(header, name, &length);
	if (list)
		return place_member(header, place, list, length, name + length + 1);
	label = strchr(name + 1, '#');
	if (label && label[1]) {
		*label++ = '\0';
		return place_hashed(header, place, name, label);
	}
	if (header->set != header->own && !strcmp(header->set, "cpu"))
		return place_stat(header, place, name);
	return place_value(header, place, header->set, name);
}

static const char *column_find(const struct header *header, const char *pattern)
{
	for (u32 i = 0; i < header->count; i++)
		if (header->names[i] && (!fnmatch(pattern, header->names[i], FNM_CASEFOLD) ||
					 input_name_is(header->names[i], pattern)))
			return header->names[i];
	return NULL;
}

static void header_survey(struct header *header)
{
	size_t length;

	header->row_column = column_find(header, "instance");
	for (size_t i = 0; i < ARRAY_SIZE(samplers) && !header->row_column; i++) {
		char with_userdata[NAME_SIZE];

		snprintf(with_userdata, sizeof(with_userdata), "%s.value", samplers[i].column);
		if (column_find(header, samplers[i].column) || column_find(header, with_userdata))
			header->set = samplers[i].set;
	}
	if (!header->row_column && !strcmp(header->set, "lustre"))
		header->row_column = column_find(header, "fs_name");
	for (u32 i = 0; i < header->count; i++)
		if (header->names[i] && !fnmatch("?*" LIST_SUFFIX, header->names[i], FNM_CASEFOLD))
			header->lists[header->nr_lists++] = i;
	for (u32 i = 0; i < header->count; i++)
		if (header->names[i] && !strchr(header->names[i], '#') &&
		    !list_of(header, header->names[i], &length))
			header->has_scalars = true;
}

int names_place(const struct import_settings *settings, const char *set, char *const *names,
		u32 count, struct place *places, struct error *error)
{
	struct header header = { settings, names, count,
				 set,	   set,	  .lists = xrealloc(NULL, count, sizeof(u32)) };
	int err = 0;

	header_survey(&header);
	for (u32 i = 0; i < count && !err; i++) {
		if (!names[i])
			continue;
		if (place_column(&header, &places[i], names[i]))
			err = error_set(error, -EINVAL,
					"column \"%.100s\": a metric's name has at most %d bytes, "
					"and a set's %d",
					names[i], KMETRIC_METRIC_SIZE - 1, KMETRIC_SET_SIZE - 1);
		else if (places[i].role && !places[i].set[0])
			err = error_set(error, -EINVAL, "the set has no name: give --set");
	}
	free(header.lists);
	return err;
}
