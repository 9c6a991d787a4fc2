// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/task.h"

#include <stdarg.h>
#include <stdio.h>

#include "collector/search.h"
#include "collector/source.h"
#include "lib/clock.h"
#include "lib/xalloc.h"

int sampler_init(struct sampler *sampler, const struct sampler_ops *ops, const char *name,
		 const char *root, const struct config_section *options)
{
	*sampler = (struct sampler){ .ops = ops, .name = name, .root = root, .watch_fd = -1 };
	STAILQ_INIT(&sampler->sets);
	if (!sampler_add_set(sampler, name, &ops->set))
		return -EINVAL;
	for (u32 i = 0; options && i < options->nr_entries; i++) {
		const struct config_entry *entry = &options->entries[i];

		config_section_add(&sampler->options, entry->key, entry->value, entry->origin);
	}
	return 0;
}

void sampler_destroy(struct sampler *sampler)
{
	struct sampler_set *entry;

	while ((entry = STAILQ_FIRST(&sampler->sets))) {
		STAILQ_REMOVE_HEAD(&sampler->sets, link);
		mset_destroy(&entry->set);
		free(entry);
	}
	config_section_free(&sampler->options);
	sampler->ops = NULL;
}

static void sampler_stop(struct sampler *sampler)
{
	if (!sampler->started)
		return;
	if (sampler->ops->stop)
		sampler->ops->stop(sampler);
	source_close_all(sampler);
	search_forget_all(sampler);
	free(sampler->state);
	sampler->state = NULL;
	sampler->started = false;
	sampler->passive = false;
	sampler->idle = false;
	sampler->knows_job = false;
	sampler_watch(sampler, -1);
}

static int sampler_start(struct sampler *sampler)
{
	const struct sampler_ops *ops = sampler->ops;

	sampler->started = true;
	sampler->state = xzalloc(MAX(ops->state_size, 1));
	sampler->next_scan = sampler->moment.mono_ns + sampler->rescan_ns;
	if (ops->path)
		sampler->file = sampler_file(sampler, ops->read_mode, "%s", ops->path);
	return ops->start ? ops->start(sampler, sampler_own_set(sampler)) : 0;
}

static void sampler_stamp(struct sampler *sampler)
{
	sampler->moment.wall_ns = clock_wall();
	sampler->moment.mono_ns = clock_mono();
}

static int sampler_sample(struct sampler *sampler)
{
	struct mset *set = sampler_own_set(sampler);

	if (sampler->searches && sampler->moment.mono_ns >= sampler->next_scan) {
		sampler->next_scan = sampler->moment.mono_ns + sampler->rescan_ns;
		if (search_has_changed(sampler))
			sampler_stop(sampler);
		sampler_stamp(sampler);
	}
	if (!sampler->started) {
		int err = sampler_start(sampler);

		if (err)
			return err;
		sampler_stamp(sampler);
	}
	if (!sampler_needs_ticks(sampler))
		return 0;
	mset_begin(set);
	if (sampler->ops->sample)
		return sampler->ops->sample(sampler, set);
	return sampler_parse(sampler->file, set);
}

void sampler_run(struct sampler *sampler, enum task task)
{
	struct sampler_set *entry;
	int err = 0;

	STAILQ_FOREACH(entry, &sampler->sets, link)
		entry->set.begun = false;
	if (task != TASK_EVENT || sampler->waits)
		sampler->reason[0] = 0;
	sampler->waits = false;
	sampler_stamp(sampler);
	if (task == TASK_START)
		err = sampler_start(sampler);
	else if (task == TASK_SAMPLE)
		err = sampler_sample(sampler);
	else if (task == TASK_EVENT)
		err = sampler->ops->event(sampler, sampler_own_set(sampler));
	sampler->moment.duration_ns = clock_mono() - sampler->moment.mono_ns;

	if (err && !sampler->reason[0])
		sampler_note(sampler, "%s", strerror(abs(err)));
	if (err || task == TASK_STOP)
		sampler_stop(sampler);
	sampler->result = err;
	source_trim_buffer();
}

void *sampler_state(struct sampler *sampler)
{
	return sampler->state;
}

const char *sampler_name(const struct sampler *sampler)
{
	return sampler->name;
}

const char *sampler_root(const struct sampler *sampler)
{
	return sampler->root;
}

u64 sampler_interval(const struct sampler *sampler)
{
	return sampler->interval_ns;
}

const char *sampler_option(const struct sampler *sampler, const char *name)
{
	for (u32 i = sampler->options.nr_entries; i--;)
		if (!strcmp(sampler->options.entries[i].key, name))
			return sampler->options.entries[i].value;
	return NULL;
}

int sampler_fail(struct sampler *sampler, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(sampler->reason, sizeof(sampler->reason), format, args);
	va_end(args);
	return err;
}

void sampler_note(struct sampler *sampler, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(sampler->reason, sizeof(sampler->reason), format, args);
	va_end(args);
}

void sampler_watch(struct sampler *sampler, int fd)
{
	sampler->watch_fd = sampler->ops->event ? fd : -1;
}

void sampler_set_passive(struct sampler *sampler)
{
	sampler->passive = true;
}

void sampler_wait(struct sampler *sampler, const char *reason)
{
	sampler->waits = true;
	sampler_note(sampler, "%s", reason);
}

void sampler_set_job(struct sampler *sampler, u64 job_id)
{
	sampler->knows_job = true;
	sampler->job_id = job_id;
}

struct mset *sampler_add_set(struct sampler *sampler, const char *name,
			     const struct mset_spec *spec)
{
	struct sampler_set *entry;

	STAILQ_FOREACH(entry, &sampler->sets, link)
		if (!strcmp(entry->set.name, name))
			return &entry->set;
	entry = xzalloc(sizeof(*entry));
	if (mset_init(&entry->set, name, spec)) {
		free(entry);
		return NULL;
	}
	STAILQ_INSERT_TAIL(&sampler->sets, entry, link);
	return &entry->set;
}
