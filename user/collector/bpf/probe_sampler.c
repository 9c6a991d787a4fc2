// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/bpf/probe_sampler.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collector/collector.h"
#include "collector/scan.h"
#include "collector/task.h"
#include "lib/xalloc.h"

/* Probes see this machine, whatever is under --root. */
#define ONLINE_CPUS "/sys/devices/system/cpu/online"

static int add_to_module(struct sampler *sampler, struct probe_state *state)
{
	const struct fold *fold = &state->probe.fold;
	struct kmetric_probe request = {
		.metrics = (uintptr_t)state->probe.metrics,
		.array = (uintptr_t)fold->array,
		.nr_metrics = fold->nr_metrics,
		.nr_rows = fold->nr_rows,
		.row_size = fold->row_words * sizeof(u64),
		.fold = fold->mode,
		.flags = sampler->ops->flags & SAMPLER_COMPANION ? KMETRIC_PROBE_EXTENDS : 0,
	};

	name_copy(request.name, sizeof(request.name), sampler_name(sampler));
	if (ioctl(sampler_module_fd(sampler), KMETRIC_IOC_ADD_PROBE, &request))
		return sampler_fail(sampler, -errno, "the module refuses its BPF array: %m");
	state->added = true;
	sampler_set_passive(sampler);
	return 0;
}

static struct row_shape state_shape(const struct probe_state *state)
{
	return row_shape_of(state->probe.fold.nr_metrics, 0, fold_label_size(&state->probe.fold));
}

static size_t online_size(const struct fold *fold)
{
	return howmany(fold->nr_rows, LONG_BIT) * sizeof(long);
}

static int prepare_to_fold(struct sampler *sampler, struct probe_state *state, struct mset *set)
{
	struct fold *fold = &state->probe.fold;
	struct mset_spec spec = {
		.metrics = state->probe.metrics,
		.nr_metrics = fold->nr_metrics,
		.label_size = fold_label_size(fold),
	};
	struct mset described;

	if (mset_init(&described, sampler_name(sampler), &spec))
		return sampler_fail(sampler, -EINVAL, "its metrics are not valid");
	mset_destroy(set);
	*set = described;
	state->rows = xrealloc(NULL, spec.label_size ? fold->nr_rows : 1, state_shape(state).size);
	if (fold->mode != KMETRIC_FOLD_PER_CPU)
		return 0;
	fold->online = state->online = xzalloc(online_size(fold));
	state->online_fd = open(ONLINE_CPUS, O_RDONLY | O_CLOEXEC);
	if (state->online_fd < 0)
		return sampler_fail(sampler, -errno, "cannot open " ONLINE_CPUS ": %m");
	return 0;
}

int probe_sampler_start(struct sampler *sampler, struct mset *set, const void *elf, size_t size)
{
	struct probe_state *state = sampler_state(sampler);
	struct error error;
	int err;

	state->probe.name = sampler_name(sampler);
	state->probe.on_module = sampler_module_fd(sampler) >= 0;
	err = probe_load(&state->probe, elf, size, &error);
	if (err)
		return sampler_fail(sampler, err, "%s", error.text);
	return state->probe.on_module ? add_to_module(sampler, state) :
					prepare_to_fold(sampler, state, set);
}

static int read_online(struct probe_state *state)
{
	const struct fold *fold = &state->probe.fold;
	char text[4 * PATH_MAX];
	ssize_t length = pread(state->online_fd, text, sizeof(text) - 1, 0);
	u64 cpu, last;

	if (length < 0)
		return -errno;
	text[length] = 0;
	memset(state->online, 0, online_size(fold));
	for (const char *p = text; scan_range(&p, &cpu, &last);)
		for (; cpu <= last && cpu < fold->nr_rows; cpu++)
			state->online[cpu / LONG_BIT] |= 1UL << cpu % LONG_BIT;
	return 0;
}

int probe_sampler_sample(struct sampler *sampler, struct mset *set)
{
	struct probe_state *state = sampler_state(sampler);
	const struct fold *fold = &state->probe.fold;
	struct row_shape shape = state_shape(state);
	const char *row = state->rows;
	int err = probe_tick(&state->probe, sampler->moment.tick_ns);

	if (!err && state->online)
		err = read_online(state);
	if (err)
		return err;
	for (u32 left = fold_rows(fold, &shape, state->rows, fold->nr_rows); left; left--) {
		if (shape.label_size)
			mset_row(set, row, strnlen(row, shape.label_size));
		for (u32 i = 0; i < shape.nr_metrics; i++)
			if (!row_is_missing(&shape, row, i))
				mset_put(set, i, row_numbers(&shape, row)[i]);
		row += shape.size;
	}
	return 0;
}

/* A collector that exits leaves its probes counting, and its sets for its successor to resume. */
void probe_sampler_stop(struct sampler *sampler)
{
	struct probe_state *state = sampler_state(sampler);
	bool exiting = sampler->collector->exiting;
	char name[KMETRIC_SET_SIZE];

	name_copy(name, sizeof(name), sampler_name(sampler));
	if (state->added && !exiting)
		ioctl(sampler_module_fd(sampler), KMETRIC_IOC_REMOVE_PROBE, name);
	probe_unload(&state->probe, exiting);
	if (state->online && state->online_fd >= 0)
		close(state->online_fd);
	free(state->online);
	free(state->rows);
}
