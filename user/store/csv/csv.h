/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_STORE_CSV_CSV_H
#define KMETRIC_STORE_CSV_CSV_H

#include "store/store.h"

/* A file for each set, or one named pipe. */
extern const struct store_ops csv_store;
/* A file for each metric. */
extern const struct store_ops flat_store;

#endif
