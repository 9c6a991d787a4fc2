// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/publisher.h"

#include <sys/random.h>

#include "lib/clock.h"
#include "lib/paths.h"
#include "lib/xalloc.h"

/* The directory of a sparse file costs only what is in use. Applications bring a ring per rank. */
#define OWN_RINGS     1024
#define PRIVATE_RINGS 65536
#define PRIVATE_SIZE  (1ULL << 30)

/* A sweep looks at every ring, so those that end at about one time are freed together. */
#define SWEEP_PERIOD_NS (NSEC_PER_SEC / 2)

static int publisher_open_private(struct publisher *publisher,
				  const struct publisher_config *config, struct error *error)
{
	char *path = xasprintf("%s" PATHS_PRIVATE_SUFFIX, config->path);
	int err = region_file_create(&publisher->private, path, 0600,
				     MAX(config->size, PRIVATE_SIZE), PRIVATE_RINGS, error);

	free(path);
	return err;
}

int publisher_open(struct publisher *publisher, const struct publisher_config *config,
		   struct error *error)
{
	u32 history = LAYOUT_HISTORY;
	int err;

	*publisher = (struct publisher){
		.module.fd = -1,
		.own.fd = -1,
		.private.fd = -1,
		.common.component_id = config->component_id,
		.job_id = KMETRIC_JOB_UNKNOWN,
	};
	name_copy(publisher->common.node, sizeof(publisher->common.node), config->node);
	if (config->use_module) {
		err = module_attach(&publisher->module, config->node, config->component_id, error);
		history = publisher->module.info.history;
	} else {
		err = region_file_create(&publisher->own, config->path, 0644, config->size,
					 MIN(OWN_RINGS, config->size >> 12), error);
	}
	publisher->common.nr_slots = config->history ? config->history : history;
	if (!err)
		err = publisher_open_private(publisher, config, error);
	if (err) {
		publisher_close(publisher);
		module_detach(&publisher->module);
	}
	return err;
}

void publisher_close(struct publisher *publisher)
{
	region_file_destroy(&publisher->private);
	region_file_destroy(&publisher->own);
}

static const char *size_setting(const struct layout *layout)
{
	return layout ? "the collector's region-size" : "the module's region_size parameter";
}

static int publisher_explain(int err, const struct mset *set, const struct layout *layout,
			     struct error *error)
{
	if (err == -ENOSPC || err == -ENFILE)
		return error_set(error, err, "no room for set %s: raise %s", set->name,
				 size_setting(layout));
	if (err == -E2BIG)
		return error_set(error, err, "a sample of set %s is above the limit of %u MB",
				 set->name, KMETRIC_MAX_SAMPLE_SIZE >> 20);
	if (err == -EBUSY)
		return error_set(error, err, "another sampler writes set %s", set->name);
	return error_set(error, err, "cannot publish set %s: %s", set->name, strerror(-err));
}

/* An outgrown ring holds its room for a span, so a set that grows gets spare rows. */
static u32 rows_wanted(const struct output *output, const struct mset *set)
{
	struct row_shape shape = mset_shape(set);
	u32 had = output->ring.max_rows, spare = had + had / 2;

	if (set->nr_rows <= had)
		return MAX(had, 1);
	if (sample_size(&shape, spare) > KMETRIC_MAX_SAMPLE_SIZE)
		return set->nr_rows;
	return MAX(set->nr_rows, spare);
}

static int publisher_open_set(struct publisher *publisher, struct output *output,
			      const struct mset *set, const struct publication *how)
{
	struct kmetric_ring_desc want = publisher->common;
	struct output *other;
	int err;

	LIST_FOREACH(other, &publisher->outputs, link)
		if (other != output && !strcmp(other->name, set->name))
			return -EBUSY;

	memcpy(want.name, set->name, sizeof(want.name));
	want.nr_metrics = set->nr_numbers + set->nr_texts;
	want.label_size = set->label_size;
	want.max_rows = rows_wanted(output, set);
	want.interval_ns = how->interval_ns;
	want.source = how->source;
	if (set->flags & MSET_PRIVATE)
		want.flags = KMETRIC_RING_PRIVATE;
	if (!output->layout)
		err = module_open_set(&publisher->module, &want, set->metrics, &output->ring);
	else if (getrandom(&want.incarnation, sizeof(want.incarnation), 0) < 0)
		err = -errno;
	else
		err = layout_open_set(output->layout, &want, set->metrics, clock_mono(),
				      &output->ring);
	if (err)
		return err;

	if (!output->owner)
		LIST_INSERT_HEAD(&publisher->outputs, output, link);
	output->owner = how->owner;
	output->name = set->name;
	output->interval_ns = how->interval_ns;
	output->version = set->version;
	return 0;
}

int publisher_write(struct publisher *publisher, struct output *output, const struct mset *set,
		    const struct publication *how, struct error *error)
{
	struct sample_moment moment = how->moment;
	struct kmetric_sample *sample;

	if (set->overflowed)
		return publisher_explain(-E2BIG, set, NULL, error);
	if (!set->nr_numbers && !set->nr_texts)
		return error_set(error, -ENODATA, "set %s has no metric", set->name);
	if (!output->owner || output->version != set->version ||
	    output->interval_ns != how->interval_ns || set->nr_rows > output->ring.max_rows) {
		int err;

		if (set->flags & MSET_PRIVATE)
			output->layout = &publisher->private.layout;
		else if (!publisher_has_module(publisher))
			output->layout = &publisher->own.layout;
		err = publisher_open_set(publisher, output, set, how);
		if (err)
			return publisher_explain(err, set, output->layout, error);
	}
	moment.job_id = publisher->job_id;
	sample = ring_begin(&output->ring);
	mset_copy_rows(set, sample);
	ring_commit(&output->ring, sample, set->nr_rows, &moment);
	publisher->changed = true;
	return 0;
}

bool publisher_is_short(const struct publisher *publisher, const struct output *output,
			struct error *advice)
{
	if (output->ring.nr_slots >= publisher->common.nr_slots)
		return false;
	error_format(advice, "set %s keeps only %u of %u samples: raise %s", output->name,
		     output->ring.nr_slots, publisher->common.nr_slots,
		     size_setting(output->layout));
	return true;
}

void publisher_withdraw(struct publisher *publisher, const void *owner)
{
	for (struct output *output = LIST_FIRST(&publisher->outputs), *next; output;
	     output = next) {
		next = LIST_NEXT(output, link);
		if (output->owner != owner)
			continue;
		if (output->layout) {
			layout_set_stale(output->layout, output->ring.index, true);
			layout_release(output->layout, output->ring.index, clock_mono());
		} else {
			module_close_set(&publisher->module, output->ring.index);
		}
		LIST_REMOVE(output, link);
		output->owner = NULL;
		publisher->changed = true;
	}
}

void publisher_set_job(struct publisher *publisher, u64 job_id)
{
	if (job_id != publisher->job_id && publisher_has_module(publisher))
		module_set_job(&publisher->module, job_id);
	publisher->job_id = job_id;
}

static u64 next_expiry(const struct region_file *file)
{
	return file->region.base ? file->layout.next_expiry : LAYOUT_NEVER;
}

static u64 publisher_next_sweep(const struct publisher *publisher)
{
	u64 next = MIN(next_expiry(&publisher->own), next_expiry(&publisher->private));

	return MAX(next, publisher->swept_ns + SWEEP_PERIOD_NS);
}

u64 publisher_expire(struct publisher *publisher, u64 mono_now)
{
	if (mono_now >= publisher_next_sweep(publisher)) {
		if (publisher->own.region.base)
			layout_expire(&publisher->own.layout, mono_now);
		layout_expire(&publisher->private.layout, mono_now);
		publisher->swept_ns = mono_now;
		publisher->changed = true;
	}
	return publisher_next_sweep(publisher);
}
