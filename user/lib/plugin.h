/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Shared objects that hold what needs a heavy library, and cost nothing until they are used. */
#ifndef KMETRIC_LIB_PLUGIN_H
#define KMETRIC_LIB_PLUGIN_H

#include "lib/error.h"

/*
 * Loads NAME.so from $KMETRIC_PLUGIN_DIR, from ../lib/kmetric beside the program, or from where
 * it is installed, and finds @symbol. Returns -ENOENT if there is no such file. A plugin is never
 * unloaded: its libraries may have started threads.
 */
int plugin_load(const char *name, const char *symbol, const void **out, struct error *error);

#endif
