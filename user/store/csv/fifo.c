// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/csv/fifo.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/clock.h"

#define PATIENCE_NS NSEC_PER_SEC

struct fifo {
	char *path;
	int fd;
	const struct sheet *current; /* whose header the reader will have had last */
	struct buffer batch;	     /* starts with a header, in case the reader changes */
	size_t sent;
};

struct fifo *fifo_new(const char *path)
{
	struct fifo *fifo = xzalloc(sizeof(*fifo));

	/* A reader who leaves is an error from write(). */
	signal(SIGPIPE, SIG_IGN);
	fifo->path = xstrdup(path);
	fifo->fd = -1;
	return fifo;
}

/* The next reader gets the last batch again, whole, unless all of it was sent. */
static void hang_up(struct fifo *fifo)
{
	close(fifo->fd);
	fifo->fd = -1;
	if (fifo->sent == fifo->batch.size) {
		fifo->batch.size = 0;
		fifo->current = NULL;
	}
	fifo->sent = 0;
}

static void send_batch(struct fifo *fifo)
{
	u64 deadline = clock_mono() + PATIENCE_NS;

	while (fifo->fd >= 0 && fifo->sent < fifo->batch.size) {
		struct pollfd wait = { .fd = fifo->fd, .events = POLLOUT };
		const char *next = fifo->batch.data + fifo->sent;
		size_t size = MIN(fifo->batch.size - fifo->sent, PIPE_BUF);
		/* A pipe takes this much whole or not at all, so that a kill tears no line. */
		const char *last = memrchr(next, '\n', size);
		ssize_t n = write(fifo->fd, next, last ? (size_t)(last + 1 - next) : size);
		u64 now;

		if (n >= 0)
			fifo->sent += n;
		else if (errno != EAGAIN && errno != EINTR)
			hang_up(fifo);
		now = clock_mono();
		if (now >= deadline)
			break;
		if (n < 0 && fifo->fd >= 0)
			poll(&wait, 1, (deadline - now) / NSEC_PER_MSEC + 1);
	}
}

void fifo_free(struct fifo *fifo)
{
	send_batch(fifo);
	if (fifo->fd >= 0)
		close(fifo->fd);
	buffer_free(&fifo->batch);
	free(fifo->path);
	free(fifo);
}

static int find_reader(struct fifo *fifo, struct error *error)
{
	struct pollfd state = { .fd = fifo->fd };
	struct stat st;

	if (fifo->fd >= 0 && poll(&state, 1, 0) <= 0)
		return 0;
	if (fifo->fd >= 0)
		hang_up(fifo);
	fifo->fd = open(fifo->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	if (fifo->fd < 0 && errno == ENXIO)
		return error_set(error, -ENXIO, "the pipe %s has no reader", fifo->path);
	if (fifo->fd < 0)
		return error_errno(error, "cannot open %s", fifo->path);
	if (fstat(fifo->fd, &st) || !S_ISFIFO(st.st_mode)) {
		hang_up(fifo);
		return error_set(error, -EINVAL, "%s is no longer a pipe", fifo->path);
	}
	fcntl(fifo->fd, F_SETPIPE_SZ, 1 << 20);
	return 0;
}

int fifo_begin(struct fifo *fifo, struct error *error)
{
	int err = find_reader(fifo, error);

	if (err)
		return err;
	send_batch(fifo);
	if (fifo->sent < fifo->batch.size)
		return error_set(error, -EAGAIN, "the reader of %s is not keeping up", fifo->path);
	return 0;
}

void fifo_write(struct fifo *fifo, struct sheets *sheets)
{
	struct sheet *sheet;

	buffer_clear(&fifo->batch);
	fifo->sent = 0;
	STAILQ_FOREACH(sheet, &sheets->batch, batch) {
		bool is_known = !fifo->batch.size && sheet == fifo->current;

		buffer_add_text(&fifo->batch, "#set,");
		buffer_add_text(&fifo->batch, sheet->stem);
		buffer_add_text(&fifo->batch, "\n");
		buffer_add(&fifo->batch, sheet->header.data, sheet->header.size);
		if (is_known)
			fifo->sent = fifo->batch.size;
		buffer_add(&fifo->batch, sheet->lines.data, sheet->lines.size);
		fifo->current = sheet;
	}
	send_batch(fifo);
}
