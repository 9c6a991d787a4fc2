// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A store that appends each sample's first value to a file: --store first:FILE
 *
 *	cc -shared -fPIC -o first.so store_plugin.c
 */
#include <errno.h>
#include <inttypes.h>
#include <kmetric_store.h>
#include <stdio.h>
#include <string.h>

static int fail(char *error)
{
	snprintf(error, KMETRIC_STORE_ERROR_SIZE, "%s", strerror(errno));
	return -1;
}

static int first_open(const char *target, const char *const *values, void **state, char *error)
{
	*state = fopen(target, "a");
	if (*state && values[0])
		fprintf(*state, "%s\n", values[0]);
	return *state ? 0 : fail(error);
}

static int first_write(void *file, const struct kmetric_store_sample *const *samples, size_t count,
		       char *error)
{
	for (size_t i = 0; i < count; i++) {
		const struct kmetric_store_sample *sample = samples[i];

		if (sample->nr_rows && sample->metrics[0].type == KMETRIC_STORE_U64 &&
		    !kmetric_store_is_missing(&sample->rows[0], 0))
			fprintf(file, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", sample->component_id,
				sample->generation, sample->rows[0].numbers[0].u64);
	}
	return fflush(file) ? fail(error) : 0;
}

static void first_close(void *file)
{
	fclose(file);
}

const struct kmetric_store_plugin kmetric_store_plugin = {
	.abi = KMETRIC_STORE_ABI,
	.keys = (const char *const[]){ "title", NULL },
	.open = first_open,
	.write = first_write,
	.close = first_close,
};
