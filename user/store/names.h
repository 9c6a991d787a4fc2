/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Nothing stops a sample from having two rows of one label, or a schema two metrics of one name. */
#ifndef KMETRIC_STORE_NAMES_H
#define KMETRIC_STORE_NAMES_H

#include "lib/util.h"

/*
 * Takes @count fields of @size bytes that lie @stride apart. Returns, for free(), how many
 * earlier fields hold the same name as each.
 */
u32 *names_count_repeats(const char *first, size_t stride, size_t size, u32 count);

/*
 * Returns, for free(), the number to put after each such name, as in "time_2", so that no two are
 * equal and none is reserved. It is 0 for a name that can stay as it is.
 */
u32 *names_choose_suffixes(const char *first, size_t stride, size_t size, u32 count,
			   bool (*is_reserved)(const char *name));

#endif
