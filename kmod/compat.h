/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that differs between the kernels that the module builds on. */
#ifndef KMETRIC_COMPAT_H
#define KMETRIC_COMPAT_H

#include <linux/mm.h>
#include <linux/vmstat.h>

/*
 * VM counters come, go and move from one enum to another. For each that this kernel has, the build
 * defines HAVE_<item> as "~, FAMILY", where FAMILY is ZONE, NUMA, NODE or EVENT.
 */
#include "vm_items.h"

#ifndef HAVE_NR_UNSTABLE
/* Gone, but /proc/vmstat still prints it. */
#define HAVE_NR_UNSTABLE ~, ZERO
#endif

#define __vm_second(first, second, ...) second
#define __vm_family(...)		__vm_second(__VA_ARGS__)
/* FOR_VM_FAMILY(READ_, HAVE_PGFAULT) is READ_EVENT, or READ_ABSENT without that counter. */
#define FOR_VM_FAMILY(prefix, have) __PASTE(prefix, __vm_family(have, ABSENT))

#endif
