// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Written as it is read, and not through jansson's trees, whose integers end at 2^63. */
#include "cli/ls.h"

#include <math.h>
#include <stdio.h>

#include "cli/show.h"
#include "lib/clock.h"
#include "lib/control.h"

static void print_string(const char *bytes, size_t size)
{
	char text[KMETRIC_MAX_LABEL_SIZE + 1];
	size_t length = strnlen(bytes, size);
	bool plain = true;
	json_t *string;

	for (size_t i = 0; i < length; i++)
		plain &= bytes[i] >= ' ' && bytes[i] <= '~' && bytes[i] != '"' && bytes[i] != '\\';
	if (plain) {
		putchar_unlocked('"');
		fwrite_unlocked(bytes, 1, length, stdout);
		putchar_unlocked('"');
		return;
	}
	snprintf(text, sizeof(text), "%.*s", (int)length, bytes);
	string = control_string(text);
	json_dumpf(string, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(string);
}

static void print_seconds(const char *key, u64 ns)
{
	char fraction[16];
	int length = sprintf(fraction, "%09llu", ns % NSEC_PER_SEC);

	while (length > 1 && fraction[length - 1] == '0')
		length--;
	printf(", \"%s\": %llu.%.*s", key, ns / NSEC_PER_SEC, length, fraction);
}

static void print_value(const struct reading *reading, u32 row, u32 metric)
{
	const struct row_shape *shape = &reading->view.shape;
	const char *values = reading_row(reading, row);
	char text[SHOW_SIZE];
	double number;

	if (reading_number(reading, row, metric, &number) && isfinite(number))
		fputs_unlocked(show_value(text, reading, row, metric), stdout);
	else if (metric >= shape->nr_numbers && !row_is_missing(shape, values, metric))
		print_string(row_text(shape, values, metric), KMETRIC_TEXT_SIZE);
	else
		fputs_unlocked("null", stdout);
}

static void print_key(const struct reading *reading, u32 metric)
{
	if (metric) {
		putchar_unlocked(',');
		putchar_unlocked(' ');
	}
	print_string(reading->schema->metrics[metric].name, KMETRIC_METRIC_SIZE);
	putchar_unlocked(':');
	putchar_unlocked(' ');
}

static void print_rows(const struct reading *reading)
{
	fputs(", \"rows\": [", stdout);
	for (u32 row = 0; row < reading->sample->nr_rows; row++) {
		printf("%s{\"instance\": ", row ? ", " : "");
		print_string(reading_row(reading, row), reading->view.shape.label_size);
		fputs(", \"metrics\": {", stdout);
		for (u32 metric = 0; metric < reading->view.shape.nr_metrics; metric++) {
			print_key(reading, metric);
			print_value(reading, row, metric);
		}
		fputs("}}", stdout);
	}
	putchar(']');
}

static void print_metadata(const struct reading *reading)
{
	const struct kmetric_ring_desc *desc = &reading->view.desc;
	const struct kmetric_sample *sample = reading->sample;
	char text[SHOW_SIZE];

	printf(", \"component_id\": %llu, \"incarnation\": \"%016llx\", \"meta_generation\": %u",
	       desc->component_id, desc->incarnation, desc->meta_generation);
	printf(", \"history\": %u, \"job_id\": %s", desc->nr_slots,
	       sample->job_id == KMETRIC_JOB_UNKNOWN ?
		       "null" :
		       show_number(text, KMETRIC_U64, sample->job_id));
	if (desc->source == KMETRIC_SOURCE_APP)
		printf(", \"uid\": %u", desc->uid);
	print_seconds("interval", desc->interval_ns);
	print_seconds("actual_time", sample->wall_ns);
	print_seconds("duration", sample->duration_ns);
	fputs(", \"schema\": {", stdout);
	for (u32 metric = 0; metric < desc->nr_metrics; metric++) {
		const struct kmetric_metric_desc *about = &reading->schema->metrics[metric];

		print_key(reading, metric);
		printf("{\"kind\": \"%s\", \"unit\": ",
		       about->kind == KMETRIC_COUNTER ? "counter" : "gauge");
		print_string(about->unit, sizeof(about->unit));
		putchar('}');
	}
	putchar('}');
}

void ls_print_json(const struct ls_style *style, const struct reading *reading)
{
	const struct kmetric_ring_desc *desc = &reading->view.desc;

	printf("%s{\"node\": ", style->nr_printed ? ",\n " : "");
	print_string(desc->node, sizeof(desc->node));
	fputs(", \"set\": ", stdout);
	print_string(desc->name, sizeof(desc->name));
	printf(", \"source\": \"%s\"", show_source(desc->source));
	print_seconds("time", reading->sample->tick_ns);
	printf(", \"generation\": %llu, \"stale\": %s", reading->sample->generation,
	       reading->is_stale ? "true" : "false");
	if (style->verbose)
		print_metadata(reading);
	if (style->values)
		print_rows(reading);
	putchar('}');
}
