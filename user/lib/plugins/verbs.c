// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/rdma/verbs.h"

#define VERBS_ENTRY(name) .name = (name),

__attribute__((visibility("default")))
const struct verbs_plugin kmetric_verbs_plugin = { VERBS_CALLS(VERBS_ENTRY) };
