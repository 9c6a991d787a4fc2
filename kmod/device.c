// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include <uapi/kmetric_ioctl.h>

#include "collector.h"
#include "device.h"
#include "params.h"
#include "region.h"
#include "ticker.h"

/* All that an open file needs to remember is the last tick that it has seen. */
static void device_mark_seen(struct file *file, u64 nr_ticks)
{
	WRITE_ONCE(file->private_data, (void *)(uintptr_t)nr_ticks);
}

static bool device_has_news(struct file *file)
{
	return (uintptr_t)READ_ONCE(file->private_data) != (uintptr_t)ticker_count();
}

static int device_open(struct inode *inode, struct file *file)
{
	if (file->f_mode & FMODE_WRITE && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	device_mark_seen(file, ticker_count());
	return stream_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	collector_detach(file);
	return 0;
}

static ssize_t device_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	u64 nr_ticks;

	if (size < sizeof(nr_ticks))
		return -EINVAL;
	if (file->f_flags & O_NONBLOCK && !device_has_news(file))
		return -EAGAIN;
	if (wait_event_interruptible(ticker_waiters, device_has_news(file)))
		return -ERESTARTSYS;
	nr_ticks = ticker_count();
	if (copy_to_user(buffer, &nr_ticks, sizeof(nr_ticks)))
		return -EFAULT;
	device_mark_seen(file, nr_ticks);
	return sizeof(nr_ticks);
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &ticker_waiters, table);
	/* Joining the queue before looking. Pairs with wq_has_sleeper() in ticker_tick(). */
	smp_mb();
	return device_has_news(file) ? EPOLLIN | EPOLLRDNORM : 0;
}

/*
 * A shared mapping of a file opened read-only can never be made writable. A private one could, and
 * RDMA would serve a frozen copy of it. The mapping holds the file, and so the module.
 */
static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (vma->vm_pgoff + vma_pages(vma) > region_layout.size >> PAGE_SHIFT)
		return -EINVAL;
	return remap_vmalloc_range(vma, region_layout.base, vma->vm_pgoff);
}

static long device_info(void __user *argument)
{
	struct kmetric_info info = {
		.region_size = region_layout.size,
		.interval_ns = READ_ONCE(params.interval_ns),
		.offset_ns = READ_ONCE(params.offset_ns),
		.history = params.history,
		.cpu = ticker_cpu(),
	};

	return copy_to_user(argument, &info, sizeof(info)) ? -EFAULT : 0;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	if (command == KMETRIC_IOC_INFO)
		return device_info((void __user *)argument);
	return collector_ioctl(file, command, (void __user *)argument);
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.read = device_read,
	.poll = device_poll,
	.mmap = device_mmap,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

struct miscdevice kmetric_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kmetric",
	.fops = &device_operations,
	.mode = 0644,
};
