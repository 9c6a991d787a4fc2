/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Touching a mapping beyond the end of its file raises SIGBUS. In a guarded range, the fault
 * turns the whole range into zeros instead, which no reader takes for a region.
 */
#ifndef KMETRIC_READER_GUARD_H
#define KMETRIC_READER_GUARD_H

#include "lib/util.h"

struct guard;

/* NULL if memory is short. */
struct guard *guard_add(void *base, size_t size);
void guard_remove(struct guard *guard);
/* Replaces what is mapped at @base by read-only zeros that take no memory. NULL picks a place. */
void *guard_blank(void *base, size_t size);

#endif
