// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/ls.h"

#include <stdio.h>

#include "cli/show.h"
#include "lib/clock.h"
#include "lib/parse.h"

#define VALUE_WIDTH 20

static const char *const type_names[] = {
	[KMETRIC_U64] = "u64",
	[KMETRIC_S64] = "s64",
	[KMETRIC_F64] = "f64",
	[KMETRIC_TEXT] = "text",
};

static void print_metadata(const struct kmetric_ring_desc *desc, const struct reading *reading)
{
	const struct kmetric_sample *sample = reading ? reading->sample : NULL;
	char date[64] = "";
	time_t seconds;
	struct tm tm;

	printf("  component %llu, incarnation %016llx, schema %016llx (shape %u)\n",
	       desc->component_id, desc->incarnation, desc->schema_id, desc->meta_generation);
	printf("  ring of %u samples of %u bytes", desc->nr_slots, desc->slot_size);
	if (desc->source == KMETRIC_SOURCE_APP)
		printf(", uid %u", desc->uid);
	puts(desc->flags & KMETRIC_RING_PRIVATE ? ", private" : "");
	if (!sample)
		return;
	seconds = sample->tick_ns / NSEC_PER_SEC;
	if (gmtime_r(&seconds, &tm))
		strftime(date, sizeof(date), "%F %T", &tm);
	printf("  generation %llu at %s.%03llu UTC, took %s, ", sample->generation, date,
	       sample->tick_ns % NSEC_PER_SEC / NSEC_PER_MSEC, duration_text(sample->duration_ns));
	if (sample->job_id == KMETRIC_JOB_UNKNOWN)
		puts("job unknown");
	else
		printf("job %llu\n", sample->job_id);
}

static void add_blanks(struct buffer *out, int count)
{
	if (count > 0)
		buffer_end(out, (char *)memset(buffer_room(out, count), ' ', count) + count);
}

static void add_frame(struct buffer *out, const struct schema *schema, u32 metric, bool is_after,
		      const void *context)
{
	const struct kmetric_metric_desc *desc = &schema->metrics[metric];
	const struct ls_style *style = context;
	char text[SHOW_SIZE], *words;

	if (!is_after) {
		add_blanks(out, schema->shape.label_size ? 4 : 2);
		buffer_add_text(out,
				text_printable(text, sizeof(text), desc->name, sizeof(desc->name)));
		return;
	}
	text_printable(text, sizeof(text), desc->unit, sizeof(desc->unit));
	words = style->verbose ? xasprintf(" %-8s %s %s\n", text, type_names[desc->type],
					   desc->kind == KMETRIC_COUNTER ? "counter" : "gauge") :
				 xasprintf("%s%s\n", *text ? " " : "", text);
	buffer_add_text(out, words);
	free(words);
}

static void print_rows(struct ls_style *style, const struct reading *reading)
{
	const struct ls_frame *frame = ls_frame_find(&style->frames, reading->schema, add_frame,
						     style);
	const struct row_shape *shape = &reading->view.shape;
	struct buffer *out = &style->text;
	char text[SHOW_SIZE];
	size_t width = 0;

	for (size_t metric = 0; metric < shape->nr_metrics; metric++)
		width = MAX(width, frame->starts[2 * metric + 1] - frame->starts[2 * metric]);
	for (u32 row = 0; row < reading->sample->nr_rows; row++) {
		if (shape->label_size)
			printf("  [%s]\n",
			       text_printable(text, sizeof(text), reading_row(reading, row),
					      shape->label_size));
		out->size = 0;
		for (u32 metric = 0; metric < shape->nr_metrics; metric++) {
			size_t end = out->size + width + 1 + VALUE_WIDTH;
			size_t length = show_value(text, reading, row, metric) - text;

			ls_frame_add(out, frame, metric, false);
			add_blanks(out, MAX((int)(end - out->size - length), 1));
			buffer_add(out, text, length);
			ls_frame_add(out, frame, metric, true);
		}
		fwrite(out->data, 1, out->size, stdout);
	}
}

void ls_print_text(struct ls_style *style, const struct kmetric_ring_desc *desc,
		   const struct reading *reading)
{
	const char *state = !reading ? "empty" : reading->is_stale ? "stale" : "live";
	char node[SHOW_SIZE], name[SHOW_SIZE], age[SHOW_SIZE] = "-";
	u32 nr_rows = reading ? reading->sample->nr_rows : 0;

	text_printable(node, sizeof(node), desc->node, sizeof(desc->node));
	text_printable(name, sizeof(name), desc->name, sizeof(desc->name));
	if (reading)
		show_seconds(age, (s64)(clock_wall() - reading->sample->wall_ns) / 1e9);
	if (style->values || style->verbose) {
		printf("%s%s/%s: %s, source %s, every %s, age %s\n", style->nr_printed ? "\n" : "",
		       node, name, state, show_source(desc->source),
		       duration_text(desc->interval_ns), age);
	} else {
		if (!style->nr_printed)
			printf("%-*s  %-*s  SOURCE   ROWS  METRICS  INTERVAL      AGE  STATE\n",
			       style->node_width, "NODE", style->set_width, "SET");
		printf("%-*s  %-*s  %-6s  %5u  %7u  %8s  %7s  %s\n", style->node_width, node,
		       style->set_width, name, show_source(desc->source), nr_rows, desc->nr_metrics,
		       duration_text(desc->interval_ns), age, state);
	}
	if (style->verbose)
		print_metadata(desc, reading);
	if (style->values && reading)
		print_rows(style, reading);
}
