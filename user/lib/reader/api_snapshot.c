// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libkmetric: taking snapshots, at once or when the next sample comes, and reading them. */
#include "lib/reader/api.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define MIN_NAP_NS	  (50 * NSEC_PER_USEC)
#define MIN_REMOTE_NAP_NS NSEC_PER_MSEC
/* Bounds how late a waiter notices a shorter interval or a new writer. */
#define MAX_NAP_NS (100 * NSEC_PER_MSEC)

_Static_assert((int)KMETRIC_VALUE_U64 == KMETRIC_U64 && (int)KMETRIC_VALUE_S64 == KMETRIC_S64 &&
		       (int)KMETRIC_VALUE_DOUBLE == KMETRIC_F64 &&
		       (int)KMETRIC_VALUE_TEXT == KMETRIC_TEXT &&
		       KMETRIC_STRING_SIZE > KMETRIC_MAX_LABEL_SIZE,
	       "ABI");

struct kmetric_snapshot {
	struct kmetric_set *set;
	struct trust trust; /* in reading.view */
	bool is_filled;
	struct reading reading;
	struct kmetric_snapshot_info info;
	struct kmetric_column_info column;
};

int kmetric_snapshot_new(struct kmetric_set *set, struct kmetric_snapshot **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	(*out)->set = set;
	return 0;
}

void kmetric_snapshot_free(struct kmetric_snapshot *snapshot)
{
	if (snapshot)
		reading_free(&snapshot->reading);
	free(snapshot);
}

int kmetric_snapshot_take_earlier(struct kmetric_snapshot *snapshot, unsigned int back)
{
	struct kmetric *km = snapshot->set->km;
	int result;

	pthread_mutex_lock(&km->lock);
	result = api_read(snapshot->set, back, &snapshot->reading);
	snapshot->trust = api_trust(km, &snapshot->reading, result);
	pthread_mutex_unlock(&km->lock);
	snapshot->is_filled = result >= 0;
	return result;
}

int kmetric_snapshot_take(struct kmetric_snapshot *snapshot)
{
	struct reading *reading = &snapshot->reading;
	const struct kmetric *km = snapshot->set->km;
	u64 sequence = api_sequence(km);

	if (reading->sample && snapshot->trust.epoch == env_load(km->epoch) &&
	    !ring_view_copy(&reading->view, ring_view_head(&reading->view), reading->sample) &&
	    api_is_fresh(km, &snapshot->trust, reading->sample->wall_ns) &&
	    api_is_unchanged(km, sequence)) {
		snapshot->is_filled = true;
		return 0;
	}
	return kmetric_snapshot_take_earlier(snapshot, 0);
}

/* Until the next sample is due, and after that for a part of its lateness. */
static u64 nap_length(const struct kmetric_snapshot *snapshot, u64 shortest)
{
	const struct reading *reading = &snapshot->reading;
	s64 left;

	if (!snapshot->is_filled)
		return MAX_NAP_NS / 10;
	left = reading->sample->tick_ns + reading->view.desc.interval_ns - clock_wall();
	return MIN(shortest + (left > 0 ? (u64)left : -(u64)left / 4), MAX_NAP_NS);
}

/* A descriptor of one's own, since each reports a tick once. -1 if the region is a file. */
static int open_ticks(struct kmetric *km)
{
	int fd = -1;

	pthread_mutex_lock(&km->lock);
	if (km->source.mappings[0].is_device)
		fd = open(km->source.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	pthread_mutex_unlock(&km->lock);
	return fd;
}

/* A tick of the module ends it early. */
static int nap(int *ticks, u64 length)
{
	struct pollfd watch = { .fd = *ticks, .events = POLLIN };
	struct timespec timeout = timespec_of(length);
	int ready = ppoll(&watch, 1, &timeout, NULL);
	u64 count;

	if (ready > 0 && read(*ticks, &count, sizeof(count)) != sizeof(count)) {
		close(*ticks);
		*ticks = -1;
	}
	return ready < 0 ? -errno : 0;
}

int kmetric_snapshot_take_next(struct kmetric_snapshot *snapshot, int timeout_ms)
{
	u64 deadline = timeout_ms < 0 ? ~0ULL : clock_mono() + timeout_ms * NSEC_PER_MSEC;
	const struct reading *reading = &snapshot->reading;
	u64 generation = snapshot->is_filled ? reading->sample->generation : 0;
	u64 incarnation = reading->view.desc.incarnation, now, length;
	struct kmetric *km = snapshot->set->km;
	int result, ticks = open_ticks(km);

	do {
		result = km->source.fetch ? kmetric_refresh(km) : 0;
		if (result)
			break;
		result = kmetric_snapshot_take(snapshot);
		/* Between a writer and its successor, a set can be absent or empty. */
		if (result < 0 ? result != -ENOENT && result != -ENODATA :
				 reading->sample->generation != generation ||
					 reading->view.desc.incarnation != incarnation)
			break;
		now = clock_mono();
		length = nap_length(snapshot, km->source.fetch ? MIN_REMOTE_NAP_NS : MIN_NAP_NS);
		result = now < deadline ? nap(&ticks, MIN(length, deadline - now)) : -ETIMEDOUT;
	} while (!result);
	if (ticks >= 0)
		close(ticks);
	return result;
}

int kmetric_wait(struct kmetric_set *set, int timeout_ms)
{
	struct kmetric_snapshot snapshot = { .set = set };
	int result;

	kmetric_snapshot_take(&snapshot);
	result = kmetric_snapshot_take_next(&snapshot, timeout_ms);
	reading_free(&snapshot.reading);
	return result;
}

static bool has_cell(const struct reading *reading, int row, int column)
{
	return (u32)row < reading->sample->nr_rows && (u32)column < reading->view.shape.nr_metrics;
}

int api_value(const struct reading *reading, int row, int metric, struct value *value)
{
	const struct row_shape *shape = &reading->view.shape;
	const char *values;

	if (!has_cell(reading, row, metric))
		return -ENOENT;
	values = reading_row(reading, row);
	if (row_is_missing(shape, values, metric))
		return -ENODATA;
	*value = (struct value){ .type = reading->schema->metrics[metric].type };
	if (value->type == KMETRIC_TEXT)
		value->text = row_text(shape, values, metric);
	else
		value->bits = row_numbers(shape, values)[metric];
	return 0;
}

int api_copy_text(const char *field, size_t field_size, char *text, size_t size)
{
	size_t length = strnlen(field, field_size);

	if (length >= size)
		return -ERANGE;
	*(char *)mempcpy(text, field, length) = '\0';
	return 0;
}

const struct kmetric_snapshot_info *kmetric_snapshot_describe(struct kmetric_snapshot *snapshot)
{
	const struct kmetric_ring_desc *desc = &snapshot->reading.view.desc;
	const struct kmetric_sample *sample = snapshot->reading.sample;

	if (!snapshot->is_filled)
		return NULL;
	snapshot->info = (struct kmetric_snapshot_info){
		.generation = sample->generation,
		.incarnation = desc->incarnation,
		.tick_ns = sample->tick_ns,
		.wall_ns = sample->wall_ns,
		.mono_ns = sample->mono_ns,
		.interval_ns = desc->interval_ns,
		.job_id = sample->job_id,
		.schema_id = desc->schema_id,
		.nr_rows = sample->nr_rows,
		.nr_columns = desc->nr_metrics,
	};
	return &snapshot->info;
}

const struct kmetric_column_info *kmetric_snapshot_describe_column(
	struct kmetric_snapshot *snapshot, int column)
{
	const struct kmetric_metric_desc *desc;

	if (!snapshot->is_filled || (u32)column >= snapshot->reading.view.shape.nr_metrics)
		return NULL;
	desc = &snapshot->reading.schema->metrics[column];
	snapshot->column = (struct kmetric_column_info){
		.name = desc->name,
		.unit = desc->unit,
		.type = desc->type,
		.is_counter = desc->kind == KMETRIC_COUNTER,
	};
	return &snapshot->column;
}

int kmetric_snapshot_row(const struct kmetric_snapshot *snapshot, const char *instance)
{
	return snapshot->is_filled ?
		       reading_find_row(&snapshot->reading, instance, strlen(instance), 0) :
		       -ENODATA;
}

int kmetric_snapshot_column(const struct kmetric_snapshot *snapshot, const char *name)
{
	return snapshot->is_filled ? reading_find_metric(&snapshot->reading, name, 0) : -ENODATA;
}

static int check_cell(const struct kmetric_snapshot *snapshot, int row, int column)
{
	if (!snapshot->is_filled)
		return -ENODATA;
	return has_cell(&snapshot->reading, row, column) ? 0 : -ENOENT;
}

int kmetric_snapshot_instance(const struct kmetric_snapshot *snapshot, int row, char *text,
			      size_t size)
{
	const struct reading *reading = &snapshot->reading;
	int err = check_cell(snapshot, row, 0);

	return err ? err :
		     api_copy_text(reading_row(reading, row), reading->view.shape.label_size, text,
				   size);
}

static int get(const struct kmetric_snapshot *snapshot, int row, int column, struct value *value)
{
	return snapshot->is_filled ? api_value(&snapshot->reading, row, column, value) : -ENODATA;
}

int kmetric_snapshot_u64(const struct kmetric_snapshot *snapshot, int row, int column,
			 uint64_t *out)
{
	struct value value;

	return api_integer(get(snapshot, row, column, &value), &value, KMETRIC_U64, out);
}

int kmetric_snapshot_s64(const struct kmetric_snapshot *snapshot, int row, int column, int64_t *out)
{
	struct value value;

	return api_integer(get(snapshot, row, column, &value), &value, KMETRIC_S64, out);
}

int kmetric_snapshot_double(const struct kmetric_snapshot *snapshot, int row, int column,
			    double *out)
{
	struct value value;

	return api_double(get(snapshot, row, column, &value), &value, out);
}

int kmetric_snapshot_text(const struct kmetric_snapshot *snapshot, int row, int column, char *text,
			  size_t size)
{
	struct value value;

	return api_text(get(snapshot, row, column, &value), &value, text, size);
}

int kmetric_snapshot_change(const struct kmetric_snapshot *snapshot,
			    const struct kmetric_snapshot *earlier, int row, int column,
			    double *change)
{
	int err = earlier->is_filled ? check_cell(snapshot, row, column) : -ENODATA;

	return err ? err :
		     reading_change(&snapshot->reading, &earlier->reading, row, column, change);
}

int kmetric_snapshot_rate(const struct kmetric_snapshot *snapshot,
			  const struct kmetric_snapshot *earlier, int row, int column, double *rate)
{
	int err = earlier->is_filled ? check_cell(snapshot, row, column) : -ENODATA;

	return err ? err : reading_rate(&snapshot->reading, &earlier->reading, row, column, rate);
}
