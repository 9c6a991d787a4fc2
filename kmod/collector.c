// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/bitmap.h>
#include <linux/uaccess.h>

#include "collector.h"
#include "probe.h"
#include "region.h"
#include "ticker.h"

/* Changes under region_lock; a file that is the collector stays so until its release. */
static struct file *collector;
/* The directory entries that it has open. */
static DECLARE_BITMAP(owned, LAYOUT_NODE_RINGS);

union request {
	struct kmetric_attach attach;
	struct kmetric_open_set open;
	struct kmetric_sampler sampler;
	struct kmetric_probe probe;
	char name[KMETRIC_SET_SIZE];
	u32 index;
	u64 job_id;
};

/* Returns the index of the collector's set of this name, or -ENOENT. */
static int collector_find(const char *name)
{
	int index = layout_find(&region_layout, name);

	return index >= 0 && test_bit(index, owned) ? index : -ENOENT;
}

static int collector_attach(struct file *file, const struct kmetric_attach *request)
{
	if (!name_is_valid(request->node, sizeof(request->node)) || request->reserved[0] ||
	    request->reserved[1])
		return -EINVAL;
	if (collector)
		return -EBUSY;
	WRITE_ONCE(collector, file);
	region_name_node(request->node, request->component_id);
	region_release_stale();
	return 0;
}

void collector_detach(struct file *file)
{
	unsigned int index;

	if (READ_ONCE(collector) != file)
		return;
	mutex_lock(&region_lock);
	probes_remove_all();
	for_each_set_bit(index, owned, LAYOUT_NODE_RINGS)
		layout_set_stale(&region_layout, index, true);
	bitmap_zero(owned, LAYOUT_NODE_RINGS);
	ticker_set_job(KMETRIC_JOB_UNKNOWN);
	WRITE_ONCE(collector, NULL);
	mutex_unlock(&region_lock);
}

static int collector_open_set(struct kmetric_open_set *request,
			      const struct kmetric_metric_desc *metrics)
{
	struct kmetric_ring_desc *desc = &request->desc;
	struct sampler *sampler;
	struct ring ring;
	int old, err;

	if (!name_is_valid(desc->name, sizeof(desc->name)) || request->reserved ||
	    desc->reserved0 || desc->reserved1[0] || desc->reserved1[1])
		return -EINVAL;
	/* Every user can read this region. */
	if (desc->flags & KMETRIC_RING_PRIVATE)
		return -EINVAL;
	sampler = sampler_find(desc->name);
	if (sampler && sampler->running)
		return -EBUSY;
	old = collector_find(desc->name);
	err = region_open_set(desc, metrics, &ring);
	if (err)
		return err;
	if (old >= 0)
		__clear_bit(old, owned);
	__set_bit(ring.index, owned);
	*desc = *layout_desc(&region_layout, ring.index);
	request->index = ring.index;
	return 0;
}

static int collector_close_set(u32 index)
{
	if (index >= LAYOUT_NODE_RINGS || !__test_and_clear_bit(index, owned))
		return -ENOENT;
	region_close_set(index);
	return 0;
}

static struct sampler *sampler_at(u32 index)
{
	struct sampler *sampler;

	list_for_each_entry(sampler, &samplers, link) {
		if (!index--)
			return sampler;
	}
	return NULL;
}

static int collector_control(struct sampler *sampler, const struct kmetric_sampler *request)
{
	bool run = request->flags & KMETRIC_SAMPLER_RUNNING;
	int err;

	if (request->flags & ~KMETRIC_SAMPLER_RUNNING)
		return -EINVAL;
	if (run && collector_find(sampler->name) >= 0)
		return -EBUSY;
	err = sampler_set_timing(sampler, request->interval_ns, request->offset_ns);
	if (err)
		return err;
	if (run)
		sampler_start(sampler);
	else
		sampler_stop(sampler, false);
	return 0;
}

static int collector_sampler(struct kmetric_sampler *request, bool change)
{
	struct sampler *sampler;
	int err;

	if (!memchr(request->name, 0, sizeof(request->name)) || request->reserved[0] ||
	    request->reserved[1])
		return -EINVAL;
	sampler = request->name[0] || change ? sampler_find(request->name) :
					       sampler_at(request->index);
	if (!sampler)
		return -ENOENT;
	err = change ? collector_control(sampler, request) : 0;
	sampler_describe(sampler, request);
	return err;
}

/* The requests that need nothing more from the caller's memory. Under region_lock. */
static int collector_serve(struct file *file, unsigned int command, union request *request)
{
	switch (command) {
	case KMETRIC_IOC_ATTACH:
		return collector_attach(file, &request->attach);
	case KMETRIC_IOC_CLOSE_SET:
		return collector_close_set(request->index);
	case KMETRIC_IOC_GET_SAMPLER:
	case KMETRIC_IOC_SET_SAMPLER:
		return collector_sampler(&request->sampler, command == KMETRIC_IOC_SET_SAMPLER);
	case KMETRIC_IOC_REMOVE_PROBE:
		if (!name_is_valid(request->name, sizeof(request->name)))
			return -EINVAL;
		return probe_remove(request->name);
	}
	return -ENOTTY;
}

static struct kmetric_metric_desc *copy_metrics(u64 address, u32 nr_metrics)
{
	if (!nr_metrics || nr_metrics > KMETRIC_MAX_METRICS)
		return ERR_PTR(-EINVAL);
	return vmemdup_user(u64_to_user_ptr(address),
			    nr_metrics * sizeof(struct kmetric_metric_desc));
}

static int ioctl_open_set(struct kmetric_open_set *request)
{
	struct kmetric_metric_desc *metrics;
	int err;

	metrics = copy_metrics(request->metrics, request->desc.nr_metrics);
	if (IS_ERR(metrics))
		return PTR_ERR(metrics);
	mutex_lock(&region_lock);
	err = collector_open_set(request, metrics);
	mutex_unlock(&region_lock);
	kvfree(metrics);
	return err;
}

static int ioctl_add_probe(const struct kmetric_probe *request)
{
	struct kmetric_metric_desc *metrics = copy_metrics(request->metrics, request->nr_metrics);
	struct probe *probe;
	int err;

	if (IS_ERR(metrics))
		return PTR_ERR(metrics);
	probe = probe_create(request, metrics);
	kvfree(metrics);
	if (IS_ERR(probe))
		return PTR_ERR(probe);
	mutex_lock(&region_lock);
	err = collector_find(request->name) >= 0 ? -EBUSY : probe_add(probe);
	mutex_unlock(&region_lock);
	if (err)
		probe_destroy(probe);
	return err;
}

long collector_ioctl(struct file *file, unsigned int command, void __user *argument)
{
	size_t size = _IOC_SIZE(command);
	union request request = {};
	int err;

	if (_IOC_TYPE(command) != KMETRIC_IOC_TYPE || size > sizeof(request))
		return -ENOTTY;
	if (!(file->f_mode & FMODE_WRITE) ||
	    (command != KMETRIC_IOC_ATTACH && READ_ONCE(collector) != file))
		return -EPERM;
	if (copy_from_user(&request, argument, size))
		return -EFAULT;

	switch (command) {
	case KMETRIC_IOC_SET_JOB:
		ticker_set_job(request.job_id);
		return 0;
	case KMETRIC_IOC_OPEN_SET:
		err = ioctl_open_set(&request.open);
		break;
	case KMETRIC_IOC_ADD_PROBE:
		err = ioctl_add_probe(&request.probe);
		break;
	default:
		mutex_lock(&region_lock);
		err = collector_serve(file, command, &request);
		mutex_unlock(&region_lock);
	}
	if (err)
		return err;
	if (command != KMETRIC_IOC_GET_SAMPLER)
		ticker_replan();
	if (_IOC_DIR(command) & _IOC_READ && copy_to_user(argument, &request, size))
		return -EFAULT;
	return 0;
}
