/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The collector's side of sampler_find() and sampler_list(). */
#ifndef KMETRIC_COLLECTOR_SEARCH_H
#define KMETRIC_COLLECTOR_SEARCH_H

#include "collector/sampler.h"

/* Whether a pattern given to sampler_find() now has other matches. */
bool search_has_changed(const struct sampler *sampler);
void search_forget_all(struct sampler *sampler);

#endif
