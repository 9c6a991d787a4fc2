// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/ktime.h>

#include "params.h"
#include "probe.h"
#include "region.h"
#include "sampler.h"

/* Those whose rows are without bound come last, to take only what room the others leave. */
static struct sampler *const builtins[] = {
	&meminfo_sampler, &vmstat_sampler, &cpu_sampler, &loadavg_sampler, &netdev_sampler,
};

LIST_HEAD(samplers);

struct sampler *sampler_find(const char *name)
{
	struct sampler *sampler;

	list_for_each_entry(sampler, &samplers, link) {
		if (!strcmp(sampler->name, name))
			return sampler;
	}
	return NULL;
}

static void sampler_explain(const struct sampler *sampler, char *reason)
{
	const size_t size = KMETRIC_REASON_SIZE;

	if (sampler->error == -ENOSPC)
		strscpy(reason, "the region is full: raise the module's region_size", size);
	else if (sampler->error == -ENFILE)
		strscpy(reason, "the region's directory is full: run fewer samplers", size);
	else if (sampler->error)
		snprintf(reason, size, "cannot get a ring: %pe", ERR_PTR(sampler->error));
	else if (sampler->ring.slots && sampler->ring.nr_slots < params.history)
		snprintf(reason, size, "keeps %u of %u samples: raise the module's region_size",
			 sampler->ring.nr_slots, params.history);
	else
		reason[0] = 0;
}

/* On failure, the ring that the sampler has, if any, goes on. */
static int sampler_open(struct sampler *sampler, u32 nr_rows)
{
	struct kmetric_ring_desc want = {
		.interval_ns = sampler->interval_ns,
		.nr_slots = params.history,
		.max_rows = sampler->room ? sampler->room(nr_rows) : nr_rows,
		.nr_metrics = sampler->nr_metrics,
		.label_size = sampler->label_size,
		.source = sampler->source,
	};
	char reason[KMETRIC_REASON_SIZE];
	int before = sampler->error;

	strscpy(want.name, sampler->name, sizeof(want.name));
	sampler->error = region_open_set(&want, sampler->metrics, &sampler->ring);
	sampler_explain(sampler, reason);
	if (reason[0] && (!before || before != sampler->error))
		pr_warn_ratelimited("%s: %s\n", sampler->name, reason);
	return sampler->error;
}

static int sampler_open_first(struct sampler *sampler)
{
	return sampler_open(sampler, sampler->label_size ? sampler->sample(sampler, NULL, 0) : 1);
}

void sampler_regain_history(struct sampler *sampler)
{
	const struct ring *ring = &sampler->ring;

	/* Only more rows get a set a new ring. Twice the slots, with spare rows, must fit. */
	if (ring->slots && sampler->label_size && ring->nr_slots < params.history &&
	    region_room() >= 4ULL * ring->nr_slots * ring->slot_size)
		sampler_open(sampler, ring->max_rows + 1);
}

void sampler_retime(struct sampler *sampler)
{
	u64 interval = sampler->own_interval_ns ?: READ_ONCE(params.interval_ns);
	u64 offset = sampler->own_interval_ns ? sampler->own_offset_ns :
						READ_ONCE(params.offset_ns);

	offset %= interval;
	if (interval == sampler->interval_ns && offset == sampler->offset_ns)
		return;
	if (sampler->ring.slots && interval != sampler->interval_ns) {
		layout_desc(&region_layout, sampler->ring.index)->interval_ns = interval;
		layout_publish(&region_layout, sampler->ring.index);
	}
	sampler->interval_ns = interval;
	sampler->offset_ns = offset;
	sampler->due = 0;
}

int sampler_set_timing(struct sampler *sampler, u64 interval_ns, u64 offset_ns)
{
	if ((interval_ns && interval_ns < KMETRIC_MIN_INTERVAL_NS) ||
	    max(interval_ns, offset_ns) > KMETRIC_MAX_INTERVAL_NS)
		return -ERANGE;
	sampler->own_interval_ns = interval_ns;
	sampler->own_offset_ns = offset_ns;
	sampler_retime(sampler);
	return 0;
}

void sampler_start(struct sampler *sampler)
{
	if (sampler->running)
		return;
	sampler_retime(sampler);
	sampler->running = true;
	sampler->due = 0;
	sampler_open_first(sampler);
}

void sampler_stop(struct sampler *sampler, bool stay)
{
	if (sampler->ring.slots && stay)
		layout_set_stale(&region_layout, sampler->ring.index, true);
	else if (sampler->ring.slots)
		region_close_set(sampler->ring.index);
	sampler->ring.slots = NULL;
	sampler->running = false;
	sampler->error = 0;
}

void sampler_run(struct sampler *sampler, struct sample_moment *moment)
{
	struct ring *ring = &sampler->ring;
	struct kmetric_sample *sample;
	u32 nr_rows;
	char *rows;

	if (unlikely(!ring->slots) && sampler_open_first(sampler))
		return;
	do {
		sample = ring_begin(ring);
		rows = sample_row(&ring->shape, sample, 0);
		nr_rows = sampler->sample(sampler, rows, ring->max_rows);
	} while (unlikely(nr_rows > ring->max_rows) && !sampler_open(sampler, nr_rows));

	if (likely(nr_rows <= ring->max_rows))
		sampler->error = 0;
	else
		nr_rows = ring->max_rows;
	if (sampler->probe && sampler->source == KMETRIC_SOURCE_MODULE)
		probe_extend(sampler->probe, &ring->shape, rows);

	moment->duration_ns = ktime_get_ns() - moment->mono_ns;
	ring_commit(ring, sample, nr_rows, moment);
	moment->mono_ns += moment->duration_ns;
	moment->wall_ns += moment->duration_ns;
}

void sampler_describe(const struct sampler *sampler, struct kmetric_sampler *state)
{
	strscpy_pad(state->name, sampler->name, sizeof(state->name));
	state->interval_ns = sampler->own_interval_ns;
	state->offset_ns = sampler->own_offset_ns;
	state->flags = sampler->running ? KMETRIC_SAMPLER_RUNNING : 0;
	state->missed_ticks = sampler->missed_ticks;
	state->source = sampler->source;
	state->error = -sampler->error;
	memset(state->reason, 0, sizeof(state->reason));
	sampler_explain(sampler, state->reason);
}

static int samplers_choose(const char *names, unsigned long *chosen)
{
	size_t length, i;

	*chosen = !names || !strcmp(names, "all") ? ~0UL : 0;
	if (*chosen || !strcmp(names, "none"))
		return 0;
	for (; *names; names += length + !!names[length]) {
		length = strcspn(names, ",");
		for (i = 0; i < ARRAY_SIZE(builtins); i++) {
			if (str_has_prefix(names, builtins[i]->name) == length && length)
				break;
		}
		if (i == ARRAY_SIZE(builtins)) {
			pr_err("samplers: there is none named \"%.*s\"; see modinfo kmetric\n",
			       (int)length, names);
			return -EINVAL;
		}
		*chosen |= BIT(i);
	}
	return 0;
}

int samplers_init(void)
{
	unsigned long chosen;
	int err = samplers_choose(params.samplers, &chosen);
	size_t i;

	if (err)
		return err;
	mutex_lock(&region_lock);
	for (i = 0; i < ARRAY_SIZE(builtins); i++) {
		builtins[i]->source = KMETRIC_SOURCE_MODULE;
		list_add_tail(&builtins[i]->link, &samplers);
		if (chosen & BIT(i))
			sampler_start(builtins[i]);
	}
	mutex_unlock(&region_lock);
	return 0;
}
