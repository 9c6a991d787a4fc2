/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What every fuzz target shares. A target defines fuzz_seeds() and fuzz_one(). */
#ifndef KMETRIC_TESTS_FUZZ_H
#define KMETRIC_TESTS_FUZZ_H

#include <assert.h>

#include "store/buffer.h"

/* What is left of an input. Beyond its end it reads as zeros. */
struct input {
	const u8 *data;
	size_t size;
};

/* Calls fuzz_seed() with inputs that reach deep. */
void fuzz_seeds(void);
void fuzz_one(struct input input);

void fuzz_seed(const void *data, size_t size);
/* A folder of this process's own. */
const char *fuzz_folder(void);
/* Writes a file in that folder, with the folders above it. The path lasts until the next call. */
const char *fuzz_write(const char *name, const void *data, size_t size);

/* Ends the run with a report. Unlike assert(), it always evaluates its argument. */
#define require(condition) \
	((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __func__))

static inline struct input input_take(struct input *input, size_t size)
{
	struct input part = { input->data, MIN(size, input->size) };

	input->data += part.size;
	input->size -= part.size;
	return part;
}

static inline u8 input_byte(struct input *input)
{
	return input->size ? *input_take(input, 1).data : 0;
}

/* A copy with a NUL after it and no byte to spare, so that the sanitizer sees any read beyond. */
static inline char *input_text(struct input input)
{
	return xcheck(strndup((const char *)input.data, input.size));
}

#endif
