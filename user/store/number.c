// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/number.h"

#include <math.h>
#include <stdio.h>

char *number_s64(char *p, s64 value)
{
	if (value < 0)
		*p++ = '-';
	return number_u64(p, value < 0 ? -(u64)value : (u64)value);
}

char *number_f64(char *p, double value)
{
	u64 millionths = fabs(value) < 1e9 ? (u64)(fabs(value) * 1e6 + 0.5) : 0;
	int length;

	/* Most values came from a few decimals. */
	if ((double)millionths / 1e6 == fabs(value)) {
		if (value < 0)
			*p++ = '-';
		p = number_u64(p, millionths / 1000000);
		if (!(millionths % 1000000))
			return p;
		*p++ = '.';
		p = number_padded(p, millionths % 1000000, 6);
		while (p[-1] == '0')
			p--;
		return p;
	}
	length = snprintf(p, NUMBER_ROOM, "%.15g", value);
	if (strtod(p, NULL) != value)
		length = snprintf(p, NUMBER_ROOM, "%.17g", value);
	return p + length;
}

char *number_typed(char *p, u8 type, u64 bits)
{
	double real;

	memcpy(&real, &bits, sizeof(real));
	if (type == KMETRIC_F64)
		return number_f64(p, real);
	return type == KMETRIC_S64 ? number_s64(p, bits) : number_u64(p, bits);
}
