/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the module samples on its tick: its own sets, and the probes that the collector adds. */
#ifndef KMETRIC_KMOD_SAMPLER_H
#define KMETRIC_KMOD_SAMPLER_H

#include <linux/list.h>

#include <region/ring.h>
#include <uapi/kmetric_ioctl.h>

struct probe;

struct sampler {
	const char *name;
	const struct kmetric_metric_desc *metrics;
	u32 nr_metrics;
	u32 label_size;
	/*
	 * Writes at most @max_rows rows, one after the other, and returns how many there are. A
	 * sampler with labels is also called with no room, to count. Runs under region_lock.
	 */
	u32 (*sample)(const struct sampler *sampler, char *row, u32 max_rows);
	/* Optional: how many rows to make room for, when there are @nr_rows. */
	u32 (*room)(u32 nr_rows);

	/* The rest is guarded by region_lock. */
	struct list_head link;
	struct probe *probe; /* that this set is folded from, or that adds to it */
	enum kmetric_source source;
	bool running;
	int error;	     /* why rows or samples are being lost */
	u64 own_interval_ns; /* 0: as the parameters say */
	u64 own_offset_ns;
	u64 interval_ns;
	u64 offset_ns; /* below the interval */
	u64 due;       /* on the ticker's timeline; 0 until it has planned */
	u64 missed_ticks;
	struct ring ring; /* no slots unless it is running and has got a ring */
};

extern struct sampler meminfo_sampler, vmstat_sampler, cpu_sampler, loadavg_sampler, netdev_sampler;

u32 netdev_count(void);

/* Lists the module's own samplers, and starts those that the parameter names. */
int samplers_init(void);

/* The rest needs region_lock. */

extern struct list_head samplers;

struct sampler *sampler_find(const char *name);
/* A sampler that finds the region full runs all the same, and tries again on each tick. */
void sampler_start(struct sampler *sampler);
/* Leaves the set stale. It is freed after one span, unless it is to @stay for a successor. */
void sampler_stop(struct sampler *sampler, bool stay);
/* Gives a sampler a timing of its own, or with an interval of 0, that of the parameters. */
int sampler_set_timing(struct sampler *sampler, u64 interval_ns, u64 offset_ns);
/* Catches up with a change of the parameters. */
void sampler_retime(struct sampler *sampler);
/* Publishes one sample, begun at @moment, and moves @moment on to its end. */
void sampler_run(struct sampler *sampler, struct sample_moment *moment);
/* Gives a history that was cut short the room that has come free. */
void sampler_regain_history(struct sampler *sampler);
void sampler_describe(const struct sampler *sampler, struct kmetric_sampler *state);

#endif
