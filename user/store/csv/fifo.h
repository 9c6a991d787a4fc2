/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Sends sheets down a named pipe. What a pipe has taken cannot be taken back, so a batch that a
 * slow reader leaves half sent counts as stored, and the next one waits for the rest of it.
 */
#ifndef KMETRIC_STORE_CSV_FIFO_H
#define KMETRIC_STORE_CSV_FIFO_H

#include "lib/error.h"
#include "store/csv/sheet.h"

struct fifo;

struct fifo *fifo_new(const char *path);
void fifo_free(struct fifo *fifo);

/* Fails unless there is a reader who has had all earlier batches. */
int fifo_begin(struct fifo *fifo, struct error *error);
void fifo_write(struct fifo *fifo, struct sheets *sheets);

#endif
