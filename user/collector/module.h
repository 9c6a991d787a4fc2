/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The collector's hold on /dev/kmetric. */
#ifndef KMETRIC_COLLECTOR_MODULE_H
#define KMETRIC_COLLECTOR_MODULE_H

#include <region/ring.h>
#include <uapi/kmetric_ioctl.h>

#include "lib/error.h"
#include "lib/region.h"

struct module {
	int fd; /* -1 unless attached */
	struct kmetric_info info;
	struct region region; /* mapped writable */
};

int module_attach(struct module *module, const char *node, u64 component_id, struct error *error);
void module_detach(struct module *module);
/* Brings module->info up to date. */
void module_refresh(struct module *module);

/* Like layout_open_set(). */
int module_open_set(struct module *module, const struct kmetric_ring_desc *want,
		    const struct kmetric_metric_desc *metrics, struct ring *ring);
void module_close_set(struct module *module, u32 index);
void module_set_job(struct module *module, u64 job_id);

/* For the module's own samplers and the probes that it folds. -ENOENT if there is none. */
int module_get_sampler(const struct module *module, const char *name, struct kmetric_sampler *out);
/* Whether this is one of the module's own samplers. */
bool module_samples(const struct module *module, const char *name);
/* Whether it is, and the module's "samplers" parameter leaves it out. */
bool module_leaves_off(const struct module *module, const char *name);
/* An interval of 0 is the module's own. */
int module_set_sampler(struct module *module, const char *name, bool running, u64 interval_ns,
		       u64 offset_ns);

#endif
