// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/reader/reading.h"

#include "lib/clock.h"
#include "lib/counter.h"

void reading_free(struct reading *reading)
{
	schema_put(reading->schema);
	free(reading->sample);
	*reading = (struct reading){ 0 };
}

int reading_find_row(const struct reading *reading, const char *label, size_t size, u32 hint)
{
	u32 nr_rows = reading->sample->nr_rows, label_size = reading->view.shape.label_size;
	size_t length = strnlen(label, size);

	for (u32 i = 0; i < nr_rows && length <= label_size; i++) {
		u32 row = (hint + i) % nr_rows;
		const char *candidate = reading_row(reading, row);

		if (!memcmp(candidate, label, length) &&
		    (length == label_size || !candidate[length]))
			return row;
	}
	return -ENOENT;
}

int reading_find_metric(const struct reading *reading, const char *name, u32 hint)
{
	u32 nr_metrics = reading->schema->shape.nr_metrics;

	for (u32 i = 0; i < nr_metrics; i++) {
		u32 metric = (hint + i) % nr_metrics;

		if (!strcmp(reading->schema->metrics[metric].name, name))
			return metric;
	}
	return -ENOENT;
}

double number_as_double(u8 type, u64 bits)
{
	double value;

	if (type != KMETRIC_F64)
		return type == KMETRIC_S64 ? (double)(s64)bits : (double)bits;
	memcpy(&value, &bits, sizeof(value));
	return value;
}

static u64 bits_of(const struct reading *reading, u32 row, u32 metric)
{
	return row_numbers(&reading->view.shape, reading_row(reading, row))[metric];
}

bool reading_number(const struct reading *reading, u32 row, u32 metric, double *value)
{
	const struct row_shape *shape = &reading->view.shape;

	if (metric >= shape->nr_numbers || row_is_missing(shape, reading_row(reading, row), metric))
		return false;
	*value = number_as_double(reading->schema->metrics[metric].type,
				  bits_of(reading, row, metric));
	return true;
}

/* Integers are subtracted as such, since a double holds only 53 of their bits. */
static long double difference(u8 type, u64 now, u64 before)
{
	if (type == KMETRIC_F64)
		return number_as_double(type, now) - number_as_double(type, before);
	if (type == KMETRIC_S64 ? (s64)now >= (s64)before : now >= before)
		return now - before;
	return -(long double)(before - now);
}

int reading_change(const struct reading *reading, const struct reading *earlier, u32 row,
		   u32 metric, double *change)
{
	const struct kmetric_metric_desc *desc = &reading->schema->metrics[metric];
	int old_metric = reading_find_metric(earlier, desc->name, metric);
	int old_row = reading_find_row(earlier, reading_row(reading, row),
				       reading->view.shape.label_size, row);
	double now, before;
	long double exact;

	if (desc->type == KMETRIC_TEXT)
		return -EDOM;
	if (old_metric < 0 || old_row < 0 ||
	    earlier->schema->metrics[old_metric].type != desc->type ||
	    !reading_number(reading, row, metric, &now) ||
	    !reading_number(earlier, old_row, old_metric, &before))
		return -ENODATA;
	exact = difference(desc->type, bits_of(reading, row, metric),
			   bits_of(earlier, old_row, old_metric));
	*change = exact;
	if (desc->kind != KMETRIC_COUNTER)
		return 0;
	if (reading->view.desc.incarnation != earlier->view.desc.incarnation)
		return -ERANGE;
	if (reading->sample->generation < earlier->sample->generation)
		return -EINVAL;
	if (exact < 0)
		*change = counter_explain_fall(exact, before, (1ULL << desc->wrap_bits) - 1);
	return isnan(*change) ? -ERANGE : 0;
}

int reading_rate(const struct reading *reading, const struct reading *earlier, u32 row, u32 metric,
		 double *rate)
{
	int err = reading_change(reading, earlier, row, metric, rate);

	if (err)
		return err;
	if (reading->view.desc.incarnation != earlier->view.desc.incarnation)
		return -ERANGE;
	if (reading->sample->mono_ns <= earlier->sample->mono_ns)
		return -EAGAIN;
	*rate *= (double)NSEC_PER_SEC / (reading->sample->mono_ns - earlier->sample->mono_ns);
	return 0;
}
