// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/fold.h>

#define LONG_BITS (8 * sizeof(long))

bool fold_is_valid(const struct fold *fold)
{
	u32 key_words = fold->mode == KMETRIC_FOLD_KEYED;

	if (fold->mode < KMETRIC_FOLD_SINGLE || fold->mode > KMETRIC_FOLD_KEYED)
		return false;
	if (!fold->nr_metrics || fold->nr_metrics > KMETRIC_MAX_METRICS ||
	    fold->nr_metrics + key_words > fold->row_words)
		return false;
	if (!fold->nr_rows || (fold->mode == KMETRIC_FOLD_SINGLE && fold->nr_rows != 1))
		return false;
	return (u64)fold->nr_rows * fold->row_words <= KMETRIC_MAX_PROBE_SIZE / sizeof(u64);
}

u32 fold_label_size(const struct fold *fold)
{
	if (fold->mode == KMETRIC_FOLD_KEYED)
		return FOLD_KEY_LABEL_SIZE;
	return fold->mode == KMETRIC_FOLD_PER_CPU ? FOLD_CPU_LABEL_SIZE : 0;
}

static void fold_copy(const struct row_shape *shape, char *row, const u64 *values)
{
	u64 *numbers = row_numbers(shape, row);
	u32 i;

	row_mark_all(shape, row, false);
	for (i = 0; i < shape->nr_metrics; i++) {
		u64 value = env_load(values[i]);

		numbers[i] = value;
		if (value == KMETRIC_FOLD_MISSING)
			row_mark_missing(shape, row, i);
	}
}

static void fold_sum(const struct fold *fold, const struct row_shape *shape, char *row)
{
	const u64 *values = fold->array;
	u64 *sums = row_numbers(shape, row);
	u32 nr_metrics = fold->nr_metrics;
	u32 i, left;

	row_mark_all(shape, row, false);
	memset(sums, 0, nr_metrics * sizeof(*sums));
	for (left = fold->nr_rows; left; left--, values += fold->row_words) {
		for (i = 0; i < nr_metrics; i++)
			sums[i] += env_load(values[i]);
	}
}

static u32 fold_per_cpu(const struct fold *fold, const struct row_shape *shape, char *row,
			u32 max_rows)
{
	u32 cpu, nr_rows = 0;

	for (cpu = 0; cpu < fold->nr_rows; cpu++) {
		if (!(env_load(fold->online[cpu / LONG_BITS]) >> cpu % LONG_BITS & 1))
			continue;
		if (nr_rows++ >= max_rows)
			continue;
		*(u64 *)row = cpu_label(cpu);
		fold_copy(shape, row, fold->array + cpu * fold->row_words);
		row += shape->size;
	}
	return nr_rows;
}

static void key_label(char *label, u64 key)
{
	char digits[2 * FOLD_KEY_LABEL_SIZE] = {};
	char *first = digits + FOLD_KEY_LABEL_SIZE;

	for (; key; key /= 10)
		*--first = '0' + key % 10;
	memcpy(label, first, FOLD_KEY_LABEL_SIZE);
}

/* A program that gives a row to another key clears the key first, and sets the new one last. */
static u32 fold_keyed(const struct fold *fold, const struct row_shape *shape, char *row,
		      u32 max_rows)
{
	const u64 *values = fold->array;
	u32 left, nr_rows = 0;

	for (left = fold->nr_rows; left; left--, values += fold->row_words) {
		u64 key = env_load(values[0]);

		if (!key)
			continue;
		if (nr_rows < max_rows) {
			/* The values between two readings of their key. */
			env_rmb();
			fold_copy(shape, row, values + 1);
			env_rmb();
			if (env_load(values[0]) != key)
				continue;
			key_label(row, key);
			row += shape->size;
		}
		nr_rows++;
	}
	return nr_rows;
}

u32 fold_rows(const struct fold *fold, const struct row_shape *shape, char *rows, u32 max_rows)
{
	if (fold->mode == KMETRIC_FOLD_PER_CPU)
		return fold_per_cpu(fold, shape, rows, max_rows);
	if (fold->mode == KMETRIC_FOLD_KEYED)
		return fold_keyed(fold, shape, rows, max_rows);
	if (max_rows && fold->mode == KMETRIC_FOLD_SUM)
		fold_sum(fold, shape, rows);
	else if (max_rows)
		fold_copy(shape, rows, fold->array);
	return 1;
}
