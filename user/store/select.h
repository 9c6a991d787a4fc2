/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The options "nodes", "sets" and "metrics", which every store has. */
#ifndef KMETRIC_STORE_SELECT_H
#define KMETRIC_STORE_SELECT_H

#include "store/store.h"

/* Copies the other options to @rest. *@out is NULL if the store takes everything. */
int selection_new(const struct store_config *config, struct store_option *rest, size_t *nr_rest,
		  struct selection **out, struct error *error);
void selection_free(struct selection *selection);

/* Returns a store that owns both arguments, and passes on to @inner only what is selected. */
struct store *selection_apply(struct selection *selection, struct store *inner);

#endif
