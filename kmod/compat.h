/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that differs between the kernels that the module builds on. */
#ifndef KMETRIC_COMPAT_H
#define KMETRIC_COMPAT_H

#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/vmstat.h>

/*
 * VM counters come, go and move from one enum to another. For each that this kernel has, the build
 * defines HAVE_<item> as "~, FAMILY", where FAMILY is ZONE, NUMA, NODE, EVENT or ZERO.
 */
#include "vm_items.h"

#define __vm_second(first, second, ...) second
#define __vm_family(...)		__vm_second(__VA_ARGS__)
/* FOR_VM_FAMILY(READ_, HAVE_PGFAULT) is READ_EVENT, or READ_ABSENT without that counter. */
#define FOR_VM_FAMILY(prefix, have) __PASTE(prefix, __vm_family(have, ABSENT))

/*
 * Has a thread run as soon as it wakes, so that the nodes of a busy cluster are all disturbed at
 * the same moment. Since 6.12, which also brought SCHED_EXT, only real-time priority does that.
 * Before, a high nice level does, and real-time priority would cost a second timer on each tick.
 */
static inline void make_punctual(struct task_struct *task)
{
#ifdef SCHED_EXT
	sched_set_fifo_low(task);
#else
	set_user_nice(task, MIN_NICE);
#endif
}

#endif
