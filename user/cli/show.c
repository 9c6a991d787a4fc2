// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/show.h"

#include <math.h>
#include <stdio.h>

#include "lib/xalloc.h"

const char *show_number(char out[SHOW_SIZE], u8 type, u64 bits)
{
	bool negative = type == KMETRIC_S64 && (s64)bits < 0;
	char *p = out + 24;

	if (type == KMETRIC_F64) {
		double value = number_as_double(type, bits);

		snprintf(out, SHOW_SIZE, "%.15g", value);
		if (strtod(out, NULL) != value)
			snprintf(out, SHOW_SIZE, "%.17g", value);
		return out;
	}
	/* printf() would be most of the time that a large mirror takes to list. */
	bits = negative ? -bits : bits;
	*p = '\0';
	do {
		*--p = '0' + bits % 10;
	} while (bits /= 10);
	if (negative)
		*--p = '-';
	return p;
}

const char *show_value(char out[SHOW_SIZE], const struct reading *reading, u32 row, u32 metric)
{
	const struct row_shape *shape = &reading->view.shape;
	const char *values = reading_row(reading, row);

	if (row_is_missing(shape, values, metric))
		return "-";
	if (metric >= shape->nr_numbers)
		return text_printable(out, SHOW_SIZE, row_text(shape, values, metric),
				      KMETRIC_TEXT_SIZE);
	return show_number(out, reading->schema->metrics[metric].type,
			   row_numbers(shape, values)[metric]);
}

const char *show_seconds(char out[SHOW_SIZE], double seconds)
{
	double size = fabs(seconds);

	if (size > 0 && size < 0.9995e-6)
		snprintf(out, SHOW_SIZE, "%ldns", lround(seconds * 1e9));
	else if (size > 0 && size < 0.9995e-3)
		snprintf(out, SHOW_SIZE, "%ldus", lround(seconds * 1e6));
	else if (size < 0.9995)
		snprintf(out, SHOW_SIZE, "%ldms", lround(seconds * 1000));
	else if (size < 120)
		snprintf(out, SHOW_SIZE, "%gs", round(seconds * 10) / 10);
	else if (size < 7200)
		snprintf(out, SHOW_SIZE, "%.0fm", seconds / 60);
	else
		snprintf(out, SHOW_SIZE, "%.0fh", seconds / 3600);
	return out;
}

void show_line(const char *text)
{
	size_t length = strlen(text);
	char *safe = xzalloc(4 * length + 1);

	puts(text_printable(safe, 4 * length + 1, text, length));
	free(safe);
}

const char *show_source(u8 source)
{
	static const char *const names[] = {
		[KMETRIC_SOURCE_MODULE] = "module",
		[KMETRIC_SOURCE_BPF] = "bpf",
		[KMETRIC_SOURCE_FILE] = "file",
		[KMETRIC_SOURCE_APP] = "app",
	};

	return source < ARRAY_SIZE(names) && names[source] ? names[source] : "unknown";
}
