// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/show.h"

#include <math.h>
#include <stdio.h>

#include "lib/xalloc.h"
#include "store/number.h"

const char *show_number(char out[SHOW_SIZE], u8 type, u64 bits)
{
	*number_typed(out, type, bits) = '\0';
	return out;
}

char *show_value(char out[SHOW_SIZE], const struct reading *reading, u32 row, u32 metric)
{
	const struct row_shape *shape = &reading->view.shape;
	const char *values = reading_row(reading, row);
	char *end;

	if (row_is_missing(shape, values, metric))
		return stpcpy(out, "-");
	if (metric >= shape->nr_numbers)
		return out + strlen(text_printable(out, SHOW_SIZE, row_text(shape, values, metric),
						   KMETRIC_TEXT_SIZE));
	end = number_typed(out, reading->schema->metrics[metric].type,
			   row_numbers(shape, values)[metric]);
	*end = '\0';
	return end;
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
