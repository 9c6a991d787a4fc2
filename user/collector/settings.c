// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/settings.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <uapi/kmetric_ioctl.h>

#include "collector/scan.h"
#include "lib/log.h"
#include "lib/xalloc.h"

#define COMPONENT_UNSET	   (~0ULL)
#define FIELD(kind, field) OPTION_##kind(struct settings, field)

static int check_name(const char *name, struct error *error)
{
	if (strlen(name) >= KMETRIC_NODE_SIZE || *scan_word_end(name))
		return error_set(error, -EINVAL, "a node's name has no blank, and at most %d bytes",
				 KMETRIC_NODE_SIZE - 1);
	return 0;
}

static int check_root(const char *path, struct error *error)
{
	struct stat st;

	if (stat(path, &st))
		return error_errno(error, "%s", path);
	return S_ISDIR(st.st_mode) ? 0 : error_set(error, -ENOTDIR, "%s is not a folder", path);
}

/* The first NR_LIVE_OPTIONS can change on a reload. */
#define NR_LIVE_OPTIONS 3

static const struct option_spec table[] = {
	{ "interval", FIELD(DURATION, interval_ns), .min = KMETRIC_MIN_INTERVAL_NS,
	  .max = KMETRIC_MAX_INTERVAL_NS,
	  .help = "how often to sample (default: the module's interval, else 1s)" },
	{ "offset", FIELD(DURATION, offset_ns), .max = KMETRIC_MAX_INTERVAL_NS,
	  .help = "how long after each multiple of the interval" },
	{ "samplers", FIELD(LIST, samplers), .arg = "A,B",
	  .help = "what to sample; \"default\" is every cheap source, and -NAME leaves one out" },
	{ "name", FIELD(STRING, name), .arg = "NODE", .check = check_name,
	  .help = "the node's name (default: the host name, up to its first dot)" },
	{ "component-id", FIELD(UINT, component_id), .max = COMPONENT_UNSET - 1,
	  .help = "the node's number (default: the name's digits)" },
	{ "listen", FIELD(STRING, listen), .arg = "HOST:PORT", .preset = "127.0.0.1",
	  .help = "where to serve the sets, on port 10411 unless given; beyond loopback, with a key" },
	{ "dial", FIELD(REPEATED, dial), .arg = "HOST:PORT",
	  .help = "also connect to this aggregator, with a key" },
	{ "key", FIELD(STRING, key), .arg = "FILE",
	  .help = "the cluster's key, from kmetric keygen" },
	{ "rdma", FIELD(FLAG, rdma), .preset = "yes", .help = "offer RDMA; --no-rdma leaves TCP" },
	{ "control", FIELD(STRING, control), .arg = "PATH", .help = "the control socket" },
	{ "region", FIELD(STRING, region), .arg = "PATH",
	  .help = "publish in this file, and leave the module alone" },
	{ "region-size", FIELD(SIZE, region_size), .preset = "256M", .min = 64 << 10,
	  .max = 1ULL << 40, .help = "the limit of that file, which takes only what is in use" },
	{ "history", FIELD(UINT, history), .min = 2, .max = KMETRIC_MAX_SLOTS,
	  .help = "samples kept of each set (default: the module's history, else 120)" },
	{ "root", FIELD(STRING, root), .arg = "DIR", .check = check_root,
	  .help = "read proc/ and sys/ under DIR, and leave the module alone" },
	{ "free-running", FIELD(FLAG, free_running),
	  .help = "tick from the start on, not on multiples of the interval" },
	{ "check", FIELD(FLAG, check), .help = "check the configuration and exit" },
	{ 0 },
};

static const struct program program = {
	.name = "kmetric-collector",
	.summary = "Samples this node and serves its metric sets.",
	.examples = "  kmetric-collector\n"
		    "  kmetric-collector --listen :10411 --key /etc/kmetric/key\n"
		    "  kmetric-collector --samplers default,rapl --interval 100ms\n",
	.options = table,
	.section = "collector",
	.section_kinds = (const char *const[]){ "sampler", NULL },
};

static const struct settings blank = {
	.component_id = COMPONENT_UNSET,
	.interval_ns = TIME_UNSET,
	.offset_ns = TIME_UNSET,
};

/* 12 for "nid00012", 30107 for "x3c0n107". Stores take 63 bits, so a long run keeps its end. */
static u64 name_digits(const char *name)
{
	u64 id = 0;

	for (; *name; name++)
		if (scan_is_digit(*name))
			id = (id * 10 + (*name - '0')) % 1000000000000000000ULL;
	return id;
}

static char *host_name(void)
{
	struct utsname host;

	uname(&host);
	host.nodename[strcspn(host.nodename, ".")] = 0;
	return xstrdup(host.nodename[0] ? host.nodename : "localhost");
}

static int settings_complete(struct settings *settings, const struct settings *old,
			     struct error *error)
{
	if (!settings->name)
		settings->name = old ? xstrdup(old->name) : host_name();
	if (settings->component_id == COMPONENT_UNSET)
		settings->component_id = name_digits(settings->name);
	if (settings->offset_ns != TIME_UNSET && settings->offset_ns >= settings->interval_ns)
		return error_set(error, -EINVAL, "the offset must be below the interval");
	return plan_list_make(&settings->plans, &settings->samplers, &settings->options.config,
			      error);
}

int settings_start(struct settings *settings, int argc, char *const *argv)
{
	struct error error;
	int status;

	*settings = blank;
	status = options_start(&program, argc, argv, settings, &settings->options);
	if (status == OPTIONS_RUN && settings_complete(settings, NULL, &error)) {
		log_error("%s", error.text);
		settings_free(settings);
		return EXIT_USAGE;
	}
	return status;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_list(const struct string_list *a, const struct string_list *b)
{
	for (u32 i = 0; i < a->count; i++)
		if (!string_list_has(b, a->items[i]))
			return false;
	return a->count == b->count;
}

static bool same_value(const struct option_spec *option, const struct settings *settings,
		       const struct settings *old)
{
	const void *a = (const char *)settings + option->offset;
	const void *b = (const char *)old + option->offset;

	switch (option->type) {
	case OPTION_TYPE_FLAG:
		return !memcmp(a, b, sizeof(bool));
	case OPTION_TYPE_CHOICE:
		return !memcmp(a, b, sizeof(u32));
	case OPTION_TYPE_STRING:
		return same_text(*(char *const *)a, *(char *const *)b);
	case OPTION_TYPE_LIST:
	case OPTION_TYPE_REPEATED:
		return same_list(a, b);
	default:
		return !memcmp(a, b, sizeof(u64));
	}
}

int settings_reload(struct settings *settings, const struct settings *old, int argc,
		    char *const *argv, struct error *error)
{
	int err;

	*settings = blank;
	err = options_load(&program, argc, argv, settings, &settings->options, error);
	if (err)
		return err;
	err = settings_complete(settings, old, error);
	for (const struct option_spec *option = table + NR_LIVE_OPTIONS; !err && option->name;
	     option++)
		if (!same_value(option, settings, old))
			err = error_set(error, -EINVAL, "a change of \"%s\" takes a restart",
					option->name);
	if (err)
		settings_free(settings);
	return err;
}

void settings_free(struct settings *settings)
{
	plan_list_free(&settings->plans);
	options_free(&program, settings, &settings->options);
}
