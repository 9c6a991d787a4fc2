// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Written as it is read, and not through jansson's trees, whose integers end at 2^63. */
#include "cli/ls.h"

#include <math.h>
#include <stdio.h>

#include "cli/show.h"
#include "lib/clock.h"
#include "lib/control.h"
#include "store/number.h"

static void add_string(struct buffer *out, const char *bytes, size_t size)
{
	char text[KMETRIC_MAX_LABEL_SIZE + 1], *escaped;
	size_t length = strnlen(bytes, size);
	bool plain = true;
	json_t *string;

	for (size_t i = 0; i < length; i++)
		plain &= bytes[i] >= ' ' && bytes[i] <= '~' && bytes[i] != '"' && bytes[i] != '\\';
	if (plain) {
		buffer_add_text(out, "\"");
		buffer_add(out, bytes, length);
		buffer_add_text(out, "\"");
		return;
	}
	snprintf(text, sizeof(text), "%.*s", (int)length, bytes);
	string = control_string(text);
	escaped = xcheck(json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII));
	buffer_add_text(out, escaped);
	free(escaped);
	json_decref(string);
}

static void flush(struct buffer *out)
{
	fwrite(out->data, 1, out->size, stdout);
	out->size = 0;
}

static void print_seconds(const char *key, u64 ns)
{
	char fraction[16];
	int length = sprintf(fraction, "%09llu", ns % NSEC_PER_SEC);

	while (length > 1 && fraction[length - 1] == '0')
		length--;
	printf(", \"%s\": %llu.%.*s", key, ns / NSEC_PER_SEC, length, fraction);
}

/* Before a value goes its key. What is "after" it is its entry in "schema", which has the same keys. */
static void add_frame(struct buffer *out, const struct schema *schema, u32 metric, bool is_after,
		      const void *context)
{
	const struct kmetric_metric_desc *desc = &schema->metrics[metric];

	(void)context;
	if (is_after) {
		buffer_add_text(out, desc->kind == KMETRIC_COUNTER ?
					     "{\"kind\": \"counter\", \"unit\": " :
					     "{\"kind\": \"gauge\", \"unit\": ");
		add_string(out, desc->unit, sizeof(desc->unit));
		buffer_add_text(out, "}");
	} else {
		buffer_add_text(out, metric ? ", " : "");
		add_string(out, desc->name, sizeof(desc->name));
		buffer_add_text(out, ": ");
	}
}

static void add_value(struct buffer *out, const struct reading *reading, const char *row,
		      u32 metric)
{
	const struct row_shape *shape = &reading->view.shape;
	u8 type = reading->schema->metrics[metric].type;

	if (row_is_missing(shape, row, metric) ||
	    (type == KMETRIC_F64 &&
	     !isfinite(number_as_double(type, row_numbers(shape, row)[metric]))))
		buffer_add_text(out, "null");
	else if (metric >= shape->nr_numbers)
		add_string(out, row_text(shape, row, metric), KMETRIC_TEXT_SIZE);
	else
		buffer_end(out, number_typed(buffer_room(out, NUMBER_ROOM), type,
					     row_numbers(shape, row)[metric]));
}

static void print_rows(struct ls_style *style, const struct reading *reading)
{
	const struct ls_frame *frame = ls_frame_find(&style->frames, reading->schema, add_frame,
						     NULL);
	struct buffer *out = &style->text;

	fputs(", \"rows\": [", stdout);
	for (u32 i = 0; i < reading->sample->nr_rows; i++) {
		const char *row = reading_row(reading, i);

		buffer_add_text(out, i ? ", {\"instance\": " : "{\"instance\": ");
		add_string(out, row, reading->view.shape.label_size);
		buffer_add_text(out, ", \"metrics\": {");
		for (u32 metric = 0; metric < reading->view.shape.nr_metrics; metric++) {
			ls_frame_add(out, frame, metric, false);
			add_value(out, reading, row, metric);
		}
		buffer_add_text(out, "}}");
		flush(out);
	}
	putchar(']');
}

static void print_metadata(struct ls_style *style, const struct reading *reading)
{
	const struct ls_frame *frame = ls_frame_find(&style->frames, reading->schema, add_frame,
						     NULL);
	const struct kmetric_ring_desc *desc = &reading->view.desc;
	const struct kmetric_sample *sample = reading->sample;

	printf(", \"component_id\": %llu, \"incarnation\": \"%016llx\", \"meta_generation\": %u",
	       desc->component_id, desc->incarnation, desc->meta_generation);
	printf(", \"history\": %u, \"job_id\": ", desc->nr_slots);
	if (sample->job_id == KMETRIC_JOB_UNKNOWN)
		fputs("null", stdout);
	else
		printf("%llu", sample->job_id);
	if (desc->source == KMETRIC_SOURCE_APP)
		printf(", \"uid\": %u", desc->uid);
	print_seconds("interval", desc->interval_ns);
	print_seconds("actual_time", sample->wall_ns);
	print_seconds("duration", sample->duration_ns);
	fputs(", \"schema\": {", stdout);
	fwrite(frame->text.data, 1, frame->text.size, stdout);
	putchar('}');
}

void ls_print_json(struct ls_style *style, const struct reading *reading)
{
	const struct kmetric_ring_desc *desc = &reading->view.desc;

	buffer_add_text(&style->text, style->nr_printed ? ",\n {\"node\": " : "{\"node\": ");
	add_string(&style->text, desc->node, sizeof(desc->node));
	buffer_add_text(&style->text, ", \"set\": ");
	add_string(&style->text, desc->name, sizeof(desc->name));
	flush(&style->text);
	printf(", \"source\": \"%s\"", show_source(desc->source));
	print_seconds("time", reading->sample->tick_ns);
	printf(", \"generation\": %llu, \"stale\": %s", reading->sample->generation,
	       reading->is_stale ? "true" : "false");
	if (style->verbose)
		print_metadata(style, reading);
	if (style->values)
		print_rows(style, reading);
	putchar('}');
}
