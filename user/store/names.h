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

#endif
