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

static void print_value(const struct reading *reading, u32 row, u32 metric, int width, bool verbose)
{
	static const char blanks[] = { [0 ... KMETRIC_METRIC_SIZE + VALUE_WIDTH] = ' ' };
	const struct kmetric_metric_desc *desc = &reading->schema->metrics[metric];
	char name[SHOW_SIZE], buffer[SHOW_SIZE];
	const char *value = show_value(buffer, reading, row, metric);

	text_printable(name, sizeof(name), desc->name, sizeof(desc->name));
	fputs(reading->view.shape.label_size ? "    " : "  ", stdout);
	fputs(name, stdout);
	fwrite(blanks, 1, MAX(width + 1 + VALUE_WIDTH - (int)(strlen(name) + strlen(value)), 1),
	       stdout);
	fputs(value, stdout);
	text_printable(name, sizeof(name), desc->unit, sizeof(desc->unit));
	if (verbose)
		printf(" %-8s %s %s", name, type_names[desc->type],
		       desc->kind == KMETRIC_COUNTER ? "counter" : "gauge");
	else if (*name)
		printf(" %s", name);
	putchar('\n');
}

static void print_rows(const struct reading *reading, bool verbose)
{
	const struct row_shape *shape = &reading->view.shape;
	char label[SHOW_SIZE];
	int width = 0;

	for (u32 metric = 0; metric < shape->nr_metrics; metric++)
		width = MAX(width, (int)strlen(reading->schema->metrics[metric].name));
	for (u32 row = 0; row < reading->sample->nr_rows; row++) {
		if (shape->label_size)
			printf("  [%s]\n",
			       text_printable(label, sizeof(label), reading_row(reading, row),
					      shape->label_size));
		for (u32 metric = 0; metric < shape->nr_metrics; metric++)
			print_value(reading, row, metric, width, verbose);
	}
}

void ls_print_text(const struct ls_style *style, const struct kmetric_ring_desc *desc,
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
		print_rows(reading, style->verbose);
}
