/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns the array that a BPF program fills into a sample, in the module or in the collector. */
#ifndef KMETRIC_METRICS_FOLD_H
#define KMETRIC_METRICS_FOLD_H

#include <region/format.h>
#include <uapi/kmetric_ioctl.h>

#define FOLD_CPU_LABEL_SIZE 8
#define FOLD_KEY_LABEL_SIZE 24

struct fold {
	const u64 *array; /* written meanwhile, by any CPU */
	u32 nr_rows;
	u32 row_words;
	u32 nr_metrics;
	enum kmetric_fold mode;
	const unsigned long *online; /* for KMETRIC_FOLD_PER_CPU: a bit for each row */
};

/* "cpu12", NUL-padded, as the 8 bytes of a label. For CPUs below 100,000. */
static inline u64 cpu_label(u32 cpu)
{
	u64 digits = 0;

	do {
		digits = digits << 8 | ('0' + cpu % 10);
		cpu /= 10;
	} while (cpu);
	return digits << 24 | 'u' << 16 | 'p' << 8 | 'c';
}

bool fold_is_valid(const struct fold *fold);
u32 fold_label_size(const struct fold *fold);
/* Writes at most @max_rows rows, one after the other, and returns how many there are. */
u32 fold_rows(const struct fold *fold, const struct row_shape *shape, char *rows, u32 max_rows);

#endif
