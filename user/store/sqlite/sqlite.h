/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_STORE_SQLITE_SQLITE_H
#define KMETRIC_STORE_SQLITE_SQLITE_H

#include "store/store.h"

extern const struct store_ops sqlite_store;

#endif
