/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* /dev/kmetric. See <uapi/kmetric_ioctl.h>. */
#ifndef KMETRIC_DEVICE_H
#define KMETRIC_DEVICE_H

#include <linux/miscdevice.h>

extern struct miscdevice kmetric_device;

#endif
