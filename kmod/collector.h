/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The requests that only the collector may make, and the sets that it writes. */
#ifndef KMETRIC_KMOD_COLLECTOR_H
#define KMETRIC_KMOD_COLLECTOR_H

#include <linux/fs.h>

long collector_ioctl(struct file *file, unsigned int command, void __user *argument);
/* For every file that is released. */
void collector_detach(struct file *file);

#endif
