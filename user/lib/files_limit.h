/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_LIB_FILES_LIMIT_H
#define KMETRIC_LIB_FILES_LIMIT_H

#include <sys/resource.h>

#include "lib/util.h"

/* Raises the limit on open files as far as is allowed, and returns it. */
static inline u64 files_limit_raise(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }))
		return limit.rlim_cur;
	return limit.rlim_max;
}

#endif
