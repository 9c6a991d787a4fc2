// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/import/rowset.h"

#include <assert.h>
#include <uthash.h>

#include "cli/import/value.h"
#include "lib/log.h"
#include "store/names.h"

#define NO_COLUMN	(~0U)
#define ORIGIN_KEY_SIZE offsetof(struct origin, job_id)
/* How far apart the lines of one moment may lie, in bytes of rows. */
#define MAX_HELD (64U << 20)
/* A double holds every whole number up to this one. */
#define MAX_EXACT (1ULL << 53)

struct field {
	struct kmetric_metric_desc metric;
	bool is_known;
	bool was_cut;
	u8 wanted_type; /* by the line that was parsed */
	u32 position;	/* in the schema, where texts come last */
};

struct row {
	char *label;
	u32 enabled_column;
	bool is_there;
};

struct cell {
	u32 column;
	u32 row;
	u32 field;
	u32 times;
	struct value value;
};

struct held {
	struct origin origin;
	struct buffer sample;
	UT_hash_handle hh;
};

struct rowset {
	struct import *import;
	char set[KMETRIC_SET_SIZE];
	struct field *fields;
	struct row *rows;
	struct cell *cells;
	u32 nr_fields;
	u32 nr_rows;
	u32 nr_cells;
	u32 label_column;
	u32 index_column;
	const char *label; /* from one of those */
	u32 label_size;
	u32 wanted_label_size;

	struct schema *schema;
	struct held *held; /* the oldest first */
	size_t held_size;
};

static u32 label_room(const char *label)
{
	return MAX((strlen(label) + 31) / 32 * 32, 32);
}

static u32 row_get(struct rowset *rowset, const char *label)
{
	for (u32 i = rowset->nr_rows; i--;)
		if (!strcmp(rowset->rows[i].label, label))
			return i;
	rowset->rows[rowset->nr_rows] = (struct row){ xstrdup(label), NO_COLUMN, true };
	return rowset->nr_rows++;
}

/* Rows share a field by its name. A name that one row has twice makes two fields. */
static u32 field_get(struct rowset *rowset, const struct place *place)
{
	for (u32 i = 0; i < rowset->nr_fields && place->label[0]; i++)
		if (!strcmp(rowset->fields[i].metric.name, place->metric.name))
			return i;
	rowset->fields[rowset->nr_fields] = (struct field){ .metric = place->metric,
							    .is_known = place->is_known };
	return rowset->nr_fields++;
}

static void rowset_take(struct rowset *rowset, const struct place *place, u32 column)
{
	u32 row = row_get(rowset, place->label);

	if (place->has_rows)
		rowset->label_size = MAX(rowset->label_size, label_room(place->label));
	if (place->role == ROLE_LABEL)
		rowset->label_column = column;
	else if (place->role == ROLE_INDEX)
		rowset->index_column = column;
	else if (place->role == ROLE_ENABLED)
		rowset->rows[row].enabled_column = column;
	else
		rowset->cells[rowset->nr_cells++] =
			(struct cell){ .column = column,
				       .row = row,
				       .field = field_get(rowset, place),
				       .times = place->times };
}

int rowset_new(struct import *import, struct place *places, u32 first, u32 count,
	       struct rowset **out, struct error *error)
{
	struct rowset *rowset = xzalloc(sizeof(*rowset));

	rowset->import = import;
	memcpy(rowset->set, places[first].set, sizeof(rowset->set));
	rowset->fields = xrealloc(NULL, count, sizeof(*rowset->fields));
	rowset->rows = xrealloc(NULL, count, sizeof(*rowset->rows));
	rowset->cells = xrealloc(NULL, count, sizeof(*rowset->cells));
	rowset->label_column = rowset->index_column = NO_COLUMN;
	for (u32 column = first; column < count; column++) {
		if (!places[column].role || strcmp(places[column].set, rowset->set))
			continue;
		rowset_take(rowset, &places[column], column);
		places[column].role = ROLE_NONE;
	}
	if (!rowset->nr_fields || rowset->nr_fields > KMETRIC_MAX_METRICS) {
		error_format(error, "set %s has %u metrics, not 1 to %d", rowset->set,
			     rowset->nr_fields, KMETRIC_MAX_METRICS);
		rowset_free(rowset);
		return -EINVAL;
	}
	*out = rowset;
	return 0;
}

static void held_free(struct rowset *rowset, struct held *held)
{
	HASH_DEL(rowset->held, held);
	assert(rowset->held != held);
	rowset->held_size -= held->sample.size;
	buffer_free(&held->sample);
	free(held);
}

void rowset_free(struct rowset *rowset)
{
	while (rowset->held)
		held_free(rowset, rowset->held);
	for (u32 i = 0; i < rowset->nr_rows; i++)
		free(rowset->rows[i].label);
	schema_put(rowset->schema);
	free(rowset->cells);
	free(rowset->rows);
	free(rowset->fields);
	free(rowset);
}

bool rowset_is_list(const struct rowset *rowset)
{
	return rowset->label_column != NO_COLUMN || rowset->index_column != NO_COLUMN;
}

char *rowset_unescape(char *text)
{
	char *to;

	text = input_trim(text);
	if (text[0] == '\'' && text[1 + strspn(text + 1, " ")] &&
	    strchr("=+-@'", text[1 + strspn(text + 1, " ")]))
		text++;
	to = strchr(text, '\\');
	for (const char *from = to; from; from++) {
		u8 byte = 0;

		if (!strncmp(from, "\\x", 2) && strspn(from + 2, "0123456789abcdef") >= 2)
			byte = strtoul((char[]){ from[2], from[3], '\0' }, NULL, 16);
		if (byte && (byte < ' ' || byte >= 0x7f)) {
			*to++ = byte;
			from += 3;
		} else if (!(*to++ = *from)) {
			break;
		}
	}
	return text;
}

static bool type_holds(u8 type, const struct value *value)
{
	if (value->type == type || value->type == VALUE_MISSING)
		return true;
	if (value->type == KMETRIC_U64)
		return (type == KMETRIC_S64 && (s64)value->bits >= 0) ||
		       (type == KMETRIC_F64 && value->bits <= MAX_EXACT);
	return value->type == KMETRIC_S64 && type == KMETRIC_F64 && -value->bits <= MAX_EXACT;
}

/* A column whose type is a guess follows its values. SQLite keeps each as what it is. */
static bool cell_parse(struct rowset *rowset, struct cell *cell, char *text, struct error *error)
{
	struct field *field = &rowset->fields[cell->field];
	struct value *value = &cell->value;
	u8 type = field->wanted_type;

	if (type == KMETRIC_U64 && value_parse_digits(text, value)) {
		value->bits *= cell->times;
		return true;
	}
	if (field->is_known && type == KMETRIC_TEXT)
		*value = (struct value){ .type = *text ? KMETRIC_TEXT : VALUE_MISSING };
	else
		*value = value_parse(text, field->is_known && type != KMETRIC_F64);
	if (value->type == KMETRIC_TEXT)
		value->text = rowset_unescape(text);
	if (value->type == VALUE_AMBIGUOUS)
		return error_set(error, false, "%s is \"%s\": write a decimal point or no comma",
				 field->metric.name, value->text);
	if (cell->times != 1 && value->type == KMETRIC_U64)
		value->bits *= cell->times;
	if (type_holds(type, value))
		return true;
	if (field->is_known)
		return error_set(error, false, "%s is \"%.80s\", which is not a %s",
				 field->metric.name, value->text,
				 type == KMETRIC_F64 ? "number" : "count");
	field->wanted_type = rowset->nr_rows > 1 ? MAX(type, value->type) : value->type;
	return true;
}

bool rowset_parse(struct rowset *rowset, char *const *fields, struct error *error)
{
	u32 column = rowset->label_column != NO_COLUMN ? rowset->label_column :
							 rowset->index_column;

	rowset->label = column == NO_COLUMN ? NULL : rowset_unescape(fields[column]);
	rowset->wanted_label_size = rowset->label ?
					    MAX(rowset->label_size, label_room(rowset->label)) :
					    rowset->label_size;
	if (rowset->wanted_label_size > KMETRIC_MAX_LABEL_SIZE)
		return error_set(error, false, "the instance has more than %d bytes",
				 KMETRIC_MAX_LABEL_SIZE);
	for (struct row *row = rowset->rows; row < rowset->rows + rowset->nr_rows; row++) {
		if (row->enabled_column != NO_COLUMN)
			row->is_there = strcmp(input_trim(fields[row->enabled_column]), "0");
		else if (rowset->index_column != NO_COLUMN)
			row->is_there = *input_trim(fields[rowset->index_column]);
	}
	for (u32 i = 0; i < rowset->nr_fields; i++)
		rowset->fields[i].wanted_type = rowset->fields[i].metric.type;
	for (struct cell *cell = rowset->cells; cell < rowset->cells + rowset->nr_cells; cell++)
		if (!cell_parse(rowset, cell, fields[cell->column], error))
			return false;
	return true;
}

static void sample_drop_repeats(const struct row_shape *shape, struct kmetric_sample *sample)
{
	u32 *repeats = names_count_repeats(sample_row(shape, sample, 0), shape->size,
					   shape->label_size, sample->nr_rows);
	u32 count = 0;

	for (u32 i = 0; i < sample->nr_rows; i++)
		if (!repeats[i])
			memmove(sample_row(shape, sample, count++), sample_row(shape, sample, i),
				shape->size);
	sample->nr_rows = count;
	free(repeats);
}

static int rowset_store_oldest(struct rowset *rowset, struct error *error)
{
	const struct origin *origin = &rowset->held->origin;
	struct history_source source = { origin->node, rowset->set, origin->component_id };
	struct kmetric_sample *sample = (void *)rowset->held->sample.data;
	int nr_new = 0;

	assert(rowset->schema);
	rowset->import->nr_read += sample->nr_rows;
	if (sample->nr_rows > 1)
		sample_drop_repeats(&rowset->schema->shape, sample);
	if (sample->nr_rows)
		nr_new = history_add_sample(rowset->import->history, &source, rowset->schema,
					    sample, error);
	held_free(rowset, rowset->held);
	rowset->import->nr_new += MAX(nr_new, 0);
	return MIN(nr_new, 0);
}

int rowset_flush(struct rowset *rowset, struct error *error)
{
	int err = 0;

	while (rowset->held && !err)
		err = rowset_store_oldest(rowset, error);
	return err;
}

static int rowset_reshape(struct rowset *rowset, struct error *error)
{
	bool differs = !rowset->schema || rowset->wanted_label_size != rowset->label_size;
	struct kmetric_metric_desc *metrics;
	u32 count = 0;
	int err;

	for (u32 i = 0; i < rowset->nr_fields; i++)
		differs |= rowset->fields[i].wanted_type != rowset->fields[i].metric.type;
	err = differs ? rowset_flush(rowset, error) : 0;
	if (!differs || err)
		return err;
	metrics = xrealloc(NULL, rowset->nr_fields, sizeof(*metrics));
	for (int texts = 0; texts < 2; texts++) {
		for (struct field *field = rowset->fields;
		     field < rowset->fields + rowset->nr_fields; field++) {
			if ((field->wanted_type == KMETRIC_TEXT) != texts)
				continue;
			field->metric.type = field->wanted_type;
			field->position = count;
			metrics[count++] = field->metric;
		}
	}
	rowset->label_size = rowset->wanted_label_size;
	schema_put(rowset->schema);
	rowset->schema = NULL;
	err = schema_new(metrics, count, rowset->label_size, &rowset->schema);
	free(metrics);
	return err ? error_set(error, err, "%s: the columns of %s make no valid set",
			       rowset->import->input.path, rowset->set) :
		     0;
}

static void cell_put(struct rowset *rowset, const struct cell *cell, char *row)
{
	const struct row_shape *shape = &rowset->schema->shape;
	struct field *field = &rowset->fields[cell->field];
	struct value value = cell->value;

	if (value.type == VALUE_MISSING)
		return;
	if (field->metric.type == KMETRIC_TEXT) {
		if (strlen(value.text) > KMETRIC_TEXT_SIZE && !field->was_cut) {
			field->was_cut = true;
			log_warn("%s:%llu: values of %s are cut to %d bytes",
				 rowset->import->input.path,
				 (unsigned long long)rowset->import->input.number,
				 field->metric.name, KMETRIC_TEXT_SIZE);
		}
		memcpy(row_text(shape, row, field->position), value.text,
		       strnlen(value.text, KMETRIC_TEXT_SIZE));
		row_mark_present(shape, row, field->position);
		return;
	}
	if (field->metric.type == KMETRIC_F64 && value.type != KMETRIC_F64)
		value.real = value.type == KMETRIC_S64 ? (double)(s64)value.bits :
							 (double)value.bits;
	row_put(shape, row, field->position, value.bits);
}

static struct held *held_get(struct rowset *rowset, const struct origin *origin)
{
	struct kmetric_sample sample = { .tick_ns = origin->tick_ns,
					 .wall_ns = origin->wall_ns,
					 .job_id = origin->job_id };
	u32 hash = XXH3_64bits(origin, ORIGIN_KEY_SIZE);
	struct held *held;

	HASH_FIND_BYHASHVALUE(hh, rowset->held, origin, ORIGIN_KEY_SIZE, hash, held);
	if (held)
		return held;
	held = xzalloc(sizeof(*held));
	held->origin = *origin;
	buffer_add(&held->sample, &sample, sizeof(sample));
	rowset->held_size += sizeof(sample);
	HASH_ADD_BYHASHVALUE(hh, rowset->held, origin, ORIGIN_KEY_SIZE, hash, held);
	return held;
}

int rowset_add(struct rowset *rowset, const struct origin *origin, struct error *error)
{
	int err = rowset_reshape(rowset, error);
	const struct row_shape *shape;
	struct held *held;
	char *rows, *end;

	if (err)
		return err;
	shape = &rowset->schema->shape;
	held = held_get(rowset, origin);
	rows = end = buffer_room(&held->sample, (size_t)rowset->nr_rows * shape->size);
	memset(rows, 0, (size_t)rowset->nr_rows * shape->size);
	for (size_t i = 0; i < rowset->nr_rows; i++) {
		const char *label = rowset->label ?: rowset->rows[i].label;

		memcpy(rows + i * shape->size, label, strnlen(label, shape->label_size));
		row_mark_all(shape, rows + i * shape->size, true);
	}
	for (const struct cell *cell = rowset->cells; cell < rowset->cells + rowset->nr_cells;
	     cell++)
		cell_put(rowset, cell, rows + (size_t)cell->row * shape->size);
	for (size_t i = 0; i < rowset->nr_rows; i++)
		if (rowset->rows[i].is_there)
			end = (char *)memmove(end, rows + i * shape->size, shape->size) +
			      shape->size;
	((struct kmetric_sample *)held->sample.data)->nr_rows += (end - rows) / shape->size;
	rowset->held_size += end - rows;
	buffer_end(&held->sample, end);
	while (!err && rowset->held && (!rowset->label || rowset->held_size > MAX_HELD))
		err = rowset_store_oldest(rowset, error);
	return err;
}
