/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Samplers for kmetric-collector, built in or loaded as plugins.
 *
 * A sampler fills in values. The collector owns timing, generations, rings, retries and status.
 *
 * THREADS
 *
 * Any operation may block, even for ever: the collector then goes on in another thread. So one
 * sampler's operations never overlap, but they may come from different threads, and may overlap
 * those of other samplers. Keep state in sampler_state(), not in globals. The functions below
 * are for use inside the operations only.
 *
 * ERRORS
 *
 * Operations return 0 or -errno, best through sampler_fail(), which gives the reason that status
 * shows. Nothing is published after a failure. The sampler is stopped, and started again later,
 * with back-off. -ENOENT and -ENODEV mean that its source is absent, which is no fault.
 */
#ifndef _UAPI_KMETRIC_SAMPLER_H
#define _UAPI_KMETRIC_SAMPLER_H

#include <stddef.h>

#include "kmetric_region.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/*
 * The collector refuses a plugin that was built for another version.
 *
 * 1: the first.
 */
#define SAMPLER_ABI_VERSION 1

#define SAMPLER_PRINTF(arg) __attribute__((format(printf, arg, (arg) + 1)))

struct sampler;
struct sampler_file;
struct mset;

/* The set goes to the region that other users of the node cannot open. */
#define MSET_PRIVATE (1U << 0)

struct mset_spec {
	const struct kmetric_metric_desc *metrics; /* text metrics last; may be empty */
	__u32 nr_metrics;
	__u32 label_size; /* the longest label, as a multiple of 8; 0: one row with no label */
	__u32 flags;	  /* MSET_* */
};

/* Runs only where it is asked for. */
#define SAMPLER_OPT_IN (1U << 0)
/* Usually takes milliseconds or more, and so gets a thread of its own from the start. */
#define SAMPLER_SLOW (1U << 1)

/* How the end of a file is known. The first two save a system call. */
enum sampler_read_mode {
	SAMPLER_READ_WHOLE, /* one read gives all: sysfs, ordinary files, most of /proc */
	SAMPLER_READ_LINES, /* a read gives up to a page of lines, each below 512 bytes */
	SAMPLER_READ_TO_END,
};

/* A key of the sampler's section in the config file. */
struct sampler_option {
	const char *name;
	const char *help;
};

struct sampler_ops {
	const char *name;   /* of the sampler and of its set */
	const char *origin; /* where the values come from, in a few words, for the manual */
	__u32 source;	    /* enum kmetric_source; 0 means KMETRIC_SOURCE_FILE */
	__u32 flags;	    /* SAMPLER_* */
	/* Optional: its default where the common interval is 1 s. It shrinks with a shorter one. */
	__u64 interval_ns;
	size_t state_size;
	struct mset_spec set;
	const struct sampler_option *options; /* optional; ends with a NULL name */

	/* Optional. Checks the options, with no state and no effects. A failure is a bad config. */
	int (*check)(struct sampler *sampler);
	/* Optional. Finds the sources. The state is zeroed before. */
	int (*start)(struct sampler *sampler, struct mset *set);
	/* Adds rows to @set, which starts empty and is published on success. */
	int (*sample)(struct sampler *sampler, struct mset *set);
	/* Optional. Follows every start(), a failed one too. Files are closed by the collector. */
	void (*stop)(struct sampler *sampler);
	/*
	 * Optional. Called between ticks when the descriptor given to sampler_watch() is readable.
	 * Only the sets on which it calls mset_begin() are published, under the present time.
	 */
	int (*event)(struct sampler *sampler, struct mset *set);
	/* Optional. Turns the text of a source into values, with no I/O. Fuzzers call it too. */
	int (*parse)(struct mset *set, const char *text);
	/* In place of sample(), for a sampler of one file: its text goes to parse() on each tick. */
	const char *path;
	enum sampler_read_mode read_mode;
};

/* A plugin is a shared object with this line: SAMPLER_PLUGIN(my_ops); */
struct sampler_plugin {
	__u32 abi_version;
	const struct sampler_ops *ops;
};

extern const struct sampler_plugin kmetric_sampler_plugin;

#define SAMPLER_PLUGIN(ops) \
	const struct sampler_plugin kmetric_sampler_plugin = { SAMPLER_ABI_VERSION, &(ops) }

/* ops->state_size bytes, from start() to stop(). */
void *sampler_state(struct sampler *sampler);
/* The value of one of ops->options, or NULL. */
const char *sampler_option(const struct sampler *sampler, const char *name);
/* Records the reason for a failure, and returns @err. */
SAMPLER_PRINTF(3) int sampler_fail(struct sampler *sampler, int err, const char *format, ...);
/* Says in status why some values are missing. It stands until the next sample(). */
SAMPLER_PRINTF(2) void sampler_note(struct sampler *sampler, const char *format, ...);
/* Asks for event() while @fd is readable. The descriptor stays the sampler's, to close in stop(). */
void sampler_watch(struct sampler *sampler, int fd);

/*
 * FILES. Paths have no leading slash, "proc/meminfo", and are taken under the collector's --root.
 */

/* Names a file. It is opened at its first read, and lasts until it is closed or stop() ends. */
SAMPLER_PRINTF(3)
struct sampler_file *sampler_file(struct sampler *sampler, enum sampler_read_mode mode,
				  const char *format, ...);
void sampler_file_close(struct sampler_file *file);
/*
 * The file's text, good until the next read of any file. On failure returns NULL with errno set,
 * and leaves the reason for status, so that "return -errno" is enough.
 */
const char *sampler_read(struct sampler_file *file);
/* The same for a file that is needed once, or may well be absent. It leaves no reason. */
SAMPLER_PRINTF(2) const char *sampler_read_path(struct sampler *sampler, const char *format, ...);

/*
 * The paths that match a glob(3) pattern, braces allowed, in natural order and ending with NULL.
 *
 * sampler_find() is for start(). Its result lasts until stop(). The collector looks again now and
 * then, and restarts the sampler when the matches change. The result of sampler_list() lasts
 * until the next call, and is not watched.
 */
SAMPLER_PRINTF(2) char *const *sampler_find(struct sampler *sampler, const char *format, ...);
SAMPLER_PRINTF(2) char *const *sampler_list(struct sampler *sampler, const char *format, ...);
/* What goes before a path to open it by other means: "/" by default, and always ends with one. */
const char *sampler_root(const struct sampler *sampler);

/*
 * SETS. Rows are gathered in private memory and published together. Rings follow the number of
 * rows and the list of metrics by themselves.
 */

/* A further set, or the one of that name from an earlier start(). NULL for a bad name or spec. */
struct mset *sampler_add_set(struct sampler *sampler, const char *name,
			     const struct mset_spec *spec);
/* Empties a set, and has it published when the operation succeeds. sample() gets its set begun. */
void mset_begin(struct mset *set);

/*
 * Starts a row in which every value is missing. A set with no labels has its one row already.
 * A label that is too long is cut, and ends in a hash of the whole.
 */
void mset_row(struct mset *set, const char *label, size_t length);

/* These fill the newest row. @metric is an index into the spec's metrics, or from mset_add(). */
void mset_put(struct mset *set, __u32 metric, __u64 value); /* signed values too */
void mset_put_f64(struct mset *set, __u32 metric, double value);
void mset_put_text(struct mset *set, __u32 metric, const char *text, size_t length);

/* The index of the number of that name, or -ENOENT. Fastest when names recur in one order. */
int mset_find(struct mset *set, const char *name, size_t length);
/*
 * Adds a number at any time, even in mid-row, and returns its index, or that of the one that has
 * its name. Returns -EINVAL for a bad metric, -E2BIG if the set has too many.
 */
int mset_add(struct mset *set, const struct kmetric_metric_desc *metric);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
