/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_STORE_PLUGIN_H
#define KMETRIC_STORE_PLUGIN_H

#include "store/store.h"

/* Serves every kind that is not built in, by loading the plugin of that name. */
extern const struct store_ops plugin_store;

#endif
