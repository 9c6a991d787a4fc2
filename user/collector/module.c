// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/module.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/parse.h"

#define SAMPLERS_PARAMETER "/sys/module/kmetric/parameters/samplers"

static int module_call(const struct module *module, unsigned long request, void *arg)
{
	return ioctl(module->fd, request, arg) ? -errno : 0;
}

static int module_map(struct module *module, struct error *error)
{
	u64 size = module->info.region_size;
	/* RDMA can register only a mapping that is shared and writable. */
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, module->fd, 0);
	int err;

	if (base == MAP_FAILED)
		return error_errno(error, "cannot map " KMETRIC_DEVICE);
	err = region_init(&module->region, base, size);
	if (err) {
		munmap(base, size);
		module->region.base = NULL;
		return error_set(error, err, KMETRIC_DEVICE " is damaged or of another version");
	}
	return 0;
}

int module_attach(struct module *module, const char *node, u64 component_id, struct error *error)
{
	struct kmetric_attach attach = { .component_id = component_id };
	int err;

	*module = (struct module){ .fd = open(KMETRIC_DEVICE, O_RDWR | O_CLOEXEC) };
	if (module->fd < 0)
		return error_errno(error, "cannot open " KMETRIC_DEVICE " for writing");
	name_copy(attach.node, sizeof(attach.node), node);
	err = module_call(module, KMETRIC_IOC_ATTACH, &attach);
	if (!err)
		err = module_call(module, KMETRIC_IOC_INFO, &module->info);
	if (err == -EBUSY)
		error_format(error, KMETRIC_DEVICE " has a collector already; "
						   "--region PATH runs another beside it");
	else if (err)
		error_format(error, "cannot attach to " KMETRIC_DEVICE ": %s", strerror(-err));
	else
		err = module_map(module, error);
	if (err)
		module_detach(module);
	return err;
}

void module_detach(struct module *module)
{
	if (module->region.base)
		munmap((void *)module->region.base, module->info.region_size);
	if (module->fd >= 0)
		close(module->fd);
	*module = (struct module){ .fd = -1 };
}

void module_refresh(struct module *module)
{
	struct kmetric_info info = { 0 };

	if (!module_call(module, KMETRIC_IOC_INFO, &info))
		module->info = info;
}

int module_open_set(struct module *module, const struct kmetric_ring_desc *want,
		    const struct kmetric_metric_desc *metrics, struct ring *ring)
{
	struct kmetric_open_set request = { .desc = *want, .metrics = (uintptr_t)metrics };
	int err = module_call(module, KMETRIC_IOC_OPEN_SET, &request);

	if (!err)
		ring_attach(ring, (void *)module->region.base, &request.desc, request.index);
	return err;
}

void module_close_set(struct module *module, u32 index)
{
	module_call(module, KMETRIC_IOC_CLOSE_SET, &index);
}

void module_set_job(struct module *module, u64 job_id)
{
	module_call(module, KMETRIC_IOC_SET_JOB, &job_id);
}

int module_get_sampler(const struct module *module, const char *name, struct kmetric_sampler *out)
{
	*out = (struct kmetric_sampler){ 0 };
	if (module->fd < 0 || name_copy(out->name, sizeof(out->name), name))
		return -ENOENT;
	return module_call(module, KMETRIC_IOC_GET_SAMPLER, out);
}

bool module_samples(const struct module *module, const char *name)
{
	struct kmetric_sampler info;

	return !module_get_sampler(module, name, &info) && info.source == KMETRIC_SOURCE_MODULE;
}

/* Not whether it is running: an earlier collector may have stopped it. */
bool module_leaves_off(const struct module *module, const char *name)
{
	FILE *file = module_samples(module, name) ? fopen(SAMPLERS_PARAMETER, "re") : NULL;
	struct string_list chosen = { 0 };
	bool is_off = false;
	char text[1024];

	if (!file)
		return false;
	/* A parameter that was not given reads "(null)". */
	if (fscanf(file, "%1023s", text) != 1)
		text[0] = 0;
	fclose(file);
	if (strcmp(text, "(null)") && strcmp(text, "all")) {
		parse_list(text, &chosen);
		is_off = !string_list_has(&chosen, name);
		string_list_free(&chosen);
	}
	return is_off;
}

int module_set_sampler(struct module *module, const char *name, bool running, u64 interval_ns,
		       u64 offset_ns)
{
	struct kmetric_sampler request = {
		.interval_ns = interval_ns,
		.offset_ns = interval_ns ? offset_ns % interval_ns : 0,
		.flags = running ? KMETRIC_SAMPLER_RUNNING : 0,
	};

	name_copy(request.name, sizeof(request.name), name);
	return module_call(module, KMETRIC_IOC_SET_SAMPLER, &request);
}
