/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What it means when a counter falls. The rate views say the same in SQL. */
#ifndef KMETRIC_LIB_COUNTER_H
#define KMETRIC_LIB_COUNTER_H

#include <math.h>

#include "lib/util.h"

/*
 * How much a counter has really risen, given a @change below 0: the way round if it has wrapped,
 * 0 for a dip, and NAN if it was reset. @top is its largest value if it is narrow, and else 0.
 */
static inline double counter_explain_fall(long double change, long double before, s64 top)
{
	if (top && change + top >= 0 && change + top <= top >> 1)
		return change + top + 1;
	if (change < -15e18L)
		return change + 0x1p64L;
	return change >= before / -16 ? 0 : NAN;
}

#endif
