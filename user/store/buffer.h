/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Bytes that grow at their end. A buffer starts as zeros. */
#ifndef KMETRIC_STORE_BUFFER_H
#define KMETRIC_STORE_BUFFER_H

#include "lib/xalloc.h"

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
	u32 nr_underused; /* clears in a row */
};

/* Returns the end, with room for @more. Tell buffer_end() how far the writing got. */
static inline char *buffer_room(struct buffer *buffer, size_t more)
{
	if (!buffer->data || buffer->capacity - buffer->size < more) {
		buffer->capacity = MAX(2 * buffer->capacity, buffer->size + more + 1);
		buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
	}
	return buffer->data + buffer->size;
}

static inline void buffer_end(struct buffer *buffer, const char *end)
{
	buffer->size = end - buffer->data;
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		buffer_end(buffer, mempcpy(buffer_room(buffer, size), data, size));
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

static inline void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

/* Keeps the memory, unless it is left over from a much larger batch some time ago. */
static inline void buffer_clear(struct buffer *buffer)
{
	buffer->nr_underused = buffer->size < buffer->capacity / 3 ? buffer->nr_underused + 1 : 0;
	if (buffer->nr_underused == 8)
		buffer_free(buffer);
	buffer->size = 0;
}

/* Writes all of it, or returns -errno. */
int buffer_write(const struct buffer *buffer, int fd);

#endif
