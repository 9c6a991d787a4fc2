// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/module.h>

#include "device.h"
#include "region.h"
#include "sampler.h"
#include "ticker.h"

static int __init kmetric_init(void)
{
	int err = region_init();

	if (err)
		return err;
	err = samplers_init();
	if (err)
		goto err_free_region;
	err = ticker_init();
	if (err)
		goto err_free_region;
	err = misc_register(&kmetric_device);
	if (err)
		goto err_stop_ticker;
	return 0;

err_stop_ticker:
	ticker_exit();
err_free_region:
	region_exit();
	return err;
}

static void __exit kmetric_exit(void)
{
	misc_deregister(&kmetric_device);
	ticker_exit();
	region_exit();
}

module_init(kmetric_init);
module_exit(kmetric_exit);

MODULE_DESCRIPTION("Samples the kernel's counters into /dev/kmetric");
MODULE_LICENSE("Dual MIT/GPL");
