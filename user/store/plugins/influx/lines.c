// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/plugins/influx/lines.h"

#include <math.h>
#include <uthash.h>

#include "lib/text.h"
#include "store/names.h"
#include "store/number.h"

#define MAX_SCHEMAS 1024

/* The names of one schema's metrics, escaped. */
struct keys {
	u64 schema_id;
	struct buffer text;
	u32 count;
	UT_hash_handle hh;
	u32 starts[];
};

/* Servers disagree on backslashes and quotes in names, so those are written as in a URL. */
static void add_name(struct buffer *out, const char *name, size_t size)
{
	char printable[4 * KMETRIC_MAX_LABEL_SIZE + 1];
	char *p = buffer_room(out, 3 * sizeof(printable));

	text_printable(printable, sizeof(printable), name, size);
	for (const char *c = printable; *c; c++) {
		if (*c == '\\' || *c == '"' || *c == '#') {
			p = stpcpy(p, *c == '\\' ? "%5C" : *c == '"' ? "%22" : "%23");
			continue;
		}
		if (*c == ',' || *c == ' ' || *c == '=')
			*p++ = '\\';
		*p++ = *c;
	}
	buffer_end(out, p);
}

static void add_number(struct buffer *out, const char *before, u64 value)
{
	buffer_add_text(out, before);
	buffer_end(out, number_u64(buffer_room(out, NUMBER_ROOM), value));
}

/* An empty tag is not allowed. */
static void add_tag(struct buffer *out, const char *before, const char *value, size_t size)
{
	if (!size || !value[0])
		return;
	buffer_add_text(out, before);
	add_name(out, value, size);
}

void lines_forget(struct lines *lines)
{
	struct keys *keys = lines->keys, *next;

	HASH_CLEAR(hh, lines->keys);
	for (; keys; keys = next) {
		next = keys->hh.next;
		buffer_free(&keys->text);
		free(keys);
	}
}

/* InfluxDB refuses a field called "time". */
static bool is_reserved(const char *name)
{
	return !strcmp(name, "time") || !strcmp(name, "job_id");
}

static const struct keys *find_keys(struct lines *lines, const struct kmetric_store_sample *sample)
{
	const struct kmetric_store_metric *metrics = sample->metrics;
	struct keys *keys;
	u32 *suffixes;

	HASH_FIND(hh, lines->keys, &sample->schema_id, sizeof(u64), keys);
	if (keys && keys->count == sample->nr_numbers)
		return keys;
	if (keys || HASH_COUNT(lines->keys) >= MAX_SCHEMAS)
		lines_forget(lines);
	keys = xzalloc(sizeof(*keys) + (sample->nr_numbers + 1) * sizeof(u32));
	keys->schema_id = sample->schema_id;
	keys->count = sample->nr_numbers;
	suffixes = names_choose_suffixes(metrics->name, sizeof(*metrics), sizeof(metrics->name),
					 sample->nr_numbers, is_reserved);
	for (u32 m = 0; m < sample->nr_numbers; m++) {
		add_name(&keys->text, metrics[m].name, sizeof(metrics->name));
		if (suffixes[m])
			add_number(&keys->text, "_", suffixes[m]);
		keys->starts[m + 1] = keys->text.size;
	}
	free(suffixes);
	HASH_ADD(hh, lines->keys, schema_id, sizeof(u64), keys);
	return keys;
}

static bool has_number(const struct kmetric_store_sample *sample,
		       const struct kmetric_store_row *row, u32 m)
{
	return !kmetric_store_is_missing(row, m) &&
	       (sample->metrics[m].type != KMETRIC_STORE_F64 || isfinite(row->numbers[m].f64));
}

static void add_key(struct buffer *out, const struct keys *keys, u32 m)
{
	buffer_add(out, keys->text.data + keys->starts[m], keys->starts[m + 1] - keys->starts[m]);
}

/* With no suffix, every value is a float to the server, so no two can differ in type. */
static void add_value(struct buffer *out, const struct kmetric_store_sample *sample,
		      const struct kmetric_store_row *row, u32 m)
{
	char *p = buffer_room(out, NUMBER_ROOM + 2);

	*p = '=';
	p = number_typed(p + 1, sample->metrics[m].type, row->numbers[m].u64);
	*p = ',';
	buffer_end(out, p + 1);
}

static void add_tags(struct lines *lines, const struct kmetric_store_sample *sample,
		     const struct kmetric_store_row *row, u32 nth)
{
	add_tag(&lines->text, ",instance=", row->instance, sample->instance_size);
	if ((lines->job_is_tag || sample->is_app) && sample->job_id != KMETRIC_STORE_NO_JOB_ID)
		add_number(&lines->text, ",job_id=", sample->job_id);
	add_tag(&lines->text, ",node=", sample->node, KMETRIC_NODE_SIZE);
	if (nth)
		add_number(&lines->text, ",repeat=", nth);
}

/* Takes back the comma after the last field. */
static void end_line(struct buffer *out, u64 tick_ns)
{
	out->size--;
	add_number(out, " ", tick_ns);
	buffer_add_text(out, "\n");
}

static void add_row(struct lines *lines, const struct kmetric_store_sample *sample,
		    const struct keys *keys, const struct kmetric_store_row *row, u32 nth)
{
	struct buffer *out = &lines->text;
	size_t start = out->size, fields;

	add_name(out, sample->set, KMETRIC_SET_SIZE);
	add_tags(lines, sample, row, nth);
	buffer_add_text(out, " ");
	fields = out->size;
	for (u32 m = 0; m < sample->nr_numbers; m++) {
		if (has_number(sample, row, m)) {
			add_key(out, keys, m);
			add_value(out, sample, row, m);
		}
	}
	if (out->size == fields) {
		out->size = start;
		return;
	}
	if (!lines->job_is_tag && sample->job_id != KMETRIC_STORE_NO_JOB_ID) {
		add_number(out, "job_id=", sample->job_id);
		buffer_add_text(out, ",");
	}
	end_line(out, sample->tick_ns);
}

/* Users' names are only tags, so that they cannot pass for a system's metrics. */
static void add_app_row(struct lines *lines, const struct kmetric_store_sample *sample,
			const struct keys *keys, const struct kmetric_store_row *row, u32 nth)
{
	struct buffer *out = &lines->text;

	for (u32 m = 0; m < sample->nr_numbers; m++) {
		if (!has_number(sample, row, m))
			continue;
		buffer_add_text(out, "app");
		add_tags(lines, sample, row, nth);
		add_tag(out, ",set=", kmetric_store_short_name(sample), KMETRIC_SET_SIZE);
		add_number(out, ",uid=", sample->uid);
		buffer_add_text(out, ",metric=");
		add_key(out, keys, m);
		buffer_add_text(out, " value");
		add_value(out, sample, row, m);
		end_line(out, sample->tick_ns);
	}
}

static void add_gap(struct buffer *out, const struct kmetric_store_sample *sample)
{
	buffer_add_text(out, "kmetric_gap");
	add_tag(out, ",node=", sample->node, KMETRIC_NODE_SIZE);
	add_tag(out, ",reason=", sample->gap->reason, KMETRIC_SET_SIZE);
	add_tag(out, ",set=", sample->set, KMETRIC_SET_SIZE);
	add_number(out, " nr_lost=", sample->gap->nr_lost);
	add_number(out, " ", sample->tick_ns);
	buffer_add_text(out, "\n");
}

void lines_add(struct lines *lines, const struct kmetric_store_sample *sample)
{
	const struct keys *keys = find_keys(lines, sample);
	u32 *repeats = NULL;

	if (sample->gap)
		add_gap(&lines->text, sample);
	if (sample->nr_rows > 1)
		repeats = names_count_repeats(sample->rows[0].instance,
					      sample->rows[1].instance - sample->rows[0].instance,
					      sample->instance_size, sample->nr_rows);
	for (u32 i = 0; i < sample->nr_rows; i++)
		(sample->is_app ? add_app_row : add_row)(lines, sample, keys, &sample->rows[i],
							 repeats ? repeats[i] : 0);
	free(repeats);
}
