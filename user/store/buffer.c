// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/buffer.h"

#include <unistd.h>

int buffer_write(const struct buffer *buffer, int fd)
{
	for (size_t done = 0; done < buffer->size;) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, buffer->data + done, buffer->size - done));

		if (n < 0)
			return -errno;
		done += n;
	}
	return 0;
}
