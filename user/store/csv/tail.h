/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Taking back an append. Before a batch is written, the ledger gets a list of the tails that its
 * files are about to grow. After a failure or a crash, a file is cut only if what it has beyond
 * the recorded length fits that description.
 */
#ifndef KMETRIC_STORE_CSV_TAIL_H
#define KMETRIC_STORE_CSV_TAIL_H

#include "lib/error.h"
#include "store/csv/sheet.h"

/* Adds the tail that @sheet will append to @name, which is in the folder. */
void tail_describe(struct buffer *tails, const struct sheet *sheet, const char *name);
int tails_cut(const struct buffer *tails, const char *folder, struct error *error);

#endif
