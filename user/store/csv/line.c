// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/csv/line.h"

#include "lib/clock.h"
#include "lib/text.h"
#include "store/names.h"
#include "store/number.h"

/* A byte may become \xNN, and the field may gain a comma, quotes and an apostrophe. */
#define FIELD_ROOM(size) (4 * (size) + 8)
#define VALUE_ROOM	 FIELD_ROOM(KMETRIC_TEXT_SIZE)

static bool is_plain(u8 c)
{
	return c > ' ' && c < 0x7f && c != ',' && c != '"' && c != ';';
}

/* A spreadsheet runs text that starts so as a formula. An apostrophe in front stops it. */
static bool needs_apostrophe(char c)
{
	return c == '=' || c == '+' || c == '-' || c == '@' || c == '\'';
}

static char *add_quoted(char *p, const char *text, size_t size)
{
	char printable[FIELD_ROOM(KMETRIC_MAX_LABEL_SIZE)];

	text_printable(printable, sizeof(printable), text, size);
	*p++ = '"';
	if (needs_apostrophe(printable[strspn(printable, " ")]))
		*p++ = '\'';
	for (const char *c = printable; *c; c++) {
		if (*c == '"')
			*p++ = '"';
		*p++ = *c;
	}
	*p++ = '"';
	return p;
}

static char *add_text(char *p, const char *text, size_t size)
{
	size_t length = 0;

	for (; length < size && is_plain(text[length]); length++)
		p[length] = text[length];
	if ((length < size && text[length]) || (length && needs_apostrophe(text[0])))
		return add_quoted(p, text, size);
	return p + length;
}

static char *add_field(char *p, const char *text, size_t size)
{
	*p = ',';
	return add_text(p + 1, text, size);
}

static inline char *add_number(char *p, u64 value)
{
	*p = ',';
	return number_u64(p + 1, value);
}

static char *add_value(char *p, const struct schema *schema, const char *row, u32 m)
{
	const struct row_shape *shape = &schema->shape;

	*p++ = ',';
	if (row_is_missing(shape, row, m))
		return p;
	if (m >= shape->nr_numbers)
		return add_text(p, row_text(shape, row, m), KMETRIC_TEXT_SIZE);
	return number_typed(p, schema->metrics[m].type, row_numbers(shape, row)[m]);
}

void line_start(struct line_start *start, const struct series *series,
		const struct kmetric_sample *sample)
{
	char *p = number_seconds(start->text, sample->tick_ns);

	p = add_number(p, sample->tick_ns % NSEC_PER_SEC / NSEC_PER_USEC);
	p = add_field(p, series->node, KMETRIC_NODE_SIZE);
	p = add_number(p, series->component_id);
	/* Parsers of this layout take the job id for a number. */
	p = add_number(p, sample->job_id == KMETRIC_JOB_UNKNOWN ? 0 : sample->job_id);
	start->size = add_number(p, 0) - start->text;
}

static char *begin_line(struct buffer *out, const struct line_start *start, size_t room)
{
	return mempcpy(buffer_room(out, start->size + room + 1), start->text, start->size);
}

static void end_line(struct buffer *out, char *p)
{
	*p = '\n';
	buffer_end(out, p + 1);
}

/* In any letter case, since spreadsheets and SQL take no notice of it. */
static bool is_fixed_column(const char *name)
{
	static const char *const fixed[] = { "#Time",	     "Time",   "Time_usec", "ProducerName",
					     "component_id", "job_id", "app_id",    "instance" };

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (!strcasecmp(name, fixed[i]))
			return true;
	return false;
}

void line_add_header(struct buffer *out, const struct schema *schema)
{
	const struct kmetric_metric_desc *metrics = schema->metrics;
	u32 *suffixes = names_choose_suffixes(metrics->name, sizeof(*metrics),
					      sizeof(metrics->name), schema->shape.nr_metrics,
					      is_fixed_column);
	char name[KMETRIC_METRIC_SIZE + NUMBER_ROOM + 1], *p;

	buffer_add_text(out, schema->shape.label_size ? LINE_HEADER_START ",instance" :
							LINE_HEADER_START);
	p = buffer_room(out, schema->shape.nr_metrics * FIELD_ROOM(sizeof(name)));
	for (u32 m = 0; m < schema->shape.nr_metrics; m++) {
		char *end = stpcpy(name, metrics[m].name);

		if (suffixes[m])
			*number_u64(stpcpy(end, "_"), suffixes[m]) = '\0';
		p = add_field(p, name, sizeof(name));
	}
	end_line(out, p);
	free(suffixes);
}

/* The usual row. Nearly all of the store's time is spent here. */
static char *add_u64_values(char *p, const struct row_shape *shape, const char *row)
{
	const u64 *missing = row_missing_bits(shape, row);
	const u64 *numbers = row_numbers(shape, row);
	u32 count = shape->nr_metrics;

	for (u32 first = 0; first < count; first += 64) {
		u32 end = MIN(first + 64, count);
		u64 bits = missing[first / 64];

		for (u32 m = first; m < end; m++, bits >>= 1) {
			*p++ = ',';
			if (!(bits & 1))
				p = number_u64(p, numbers[m]);
		}
	}
	return p;
}

void line_add_rows(struct buffer *out, const struct line_start *start, const struct schema *schema,
		   const struct kmetric_sample *sample, bool is_all_u64)
{
	const struct row_shape *shape = &schema->shape;
	size_t room = FIELD_ROOM(shape->label_size) + shape->nr_numbers * (NUMBER_ROOM + 1) +
		      (shape->nr_metrics - shape->nr_numbers) * VALUE_ROOM;

	for (u32 i = 0; i < sample->nr_rows; i++) {
		const char *row = sample_row(shape, sample, i);
		char *p = begin_line(out, start, room);

		if (shape->label_size)
			p = add_field(p, row, shape->label_size);
		if (is_all_u64)
			p = add_u64_values(p, shape, row);
		else
			for (u32 m = 0; m < shape->nr_metrics; m++)
				p = add_value(p, schema, row, m);
		end_line(out, p);
	}
}

void line_add_metric(struct buffer *out, const struct line_start *start,
		     const struct schema *schema, const struct kmetric_sample *sample, u32 m)
{
	const struct row_shape *shape = &schema->shape;

	for (u32 i = 0; i < sample->nr_rows; i++) {
		const char *row = sample_row(shape, sample, i);
		char *p = begin_line(out, start, FIELD_ROOM(shape->label_size) + VALUE_ROOM);

		end_line(out, add_value(add_field(p, row, shape->label_size), schema, row, m));
	}
}

void line_add_app(struct buffer *out, const struct line_start *start, const struct series *series,
		  const struct schema *schema, const struct kmetric_sample *sample)
{
	const struct row_shape *shape = &schema->shape;
	size_t room = NUMBER_ROOM + FIELD_ROOM(KMETRIC_SET_SIZE) + FIELD_ROOM(shape->label_size) +
		      FIELD_ROOM(KMETRIC_METRIC_SIZE) + VALUE_ROOM;

	for (u32 i = 0; i < sample->nr_rows; i++) {
		const char *row = sample_row(shape, sample, i);

		for (u32 m = 0; m < shape->nr_metrics; m++) {
			char *p = add_number(begin_line(out, start, room), series->uid);

			p = add_field(p, set_short_name(series->set), KMETRIC_SET_SIZE);
			p = add_field(p, row, shape->label_size);
			p = add_field(p, schema->metrics[m].name, KMETRIC_METRIC_SIZE);
			end_line(out, add_value(p, schema, row, m));
		}
	}
}

void line_add_gap(struct buffer *out, const struct series *series, const struct store_gap *gap)
{
	char *p = buffer_room(out, FIELD_ROOM(KMETRIC_NODE_SIZE) + FIELD_ROOM(KMETRIC_SET_SIZE) +
					   6 * NUMBER_ROOM);

	p = add_text(p, series->node, KMETRIC_NODE_SIZE);
	p = add_field(p, series->set, KMETRIC_SET_SIZE);
	p = add_field(p, gap_reason_name(gap->reason), NUMBER_ROOM);
	*p++ = ',';
	p = number_seconds(p, gap->start_ns);
	*p++ = ',';
	p = number_seconds(p, gap->end_ns);
	end_line(out, add_number(add_number(p, gap->first_generation), gap->nr_lost));
}
