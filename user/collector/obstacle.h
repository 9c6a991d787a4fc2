/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Why a collector does without the module. */
#ifndef KMETRIC_COLLECTOR_OBSTACLE_H
#define KMETRIC_COLLECTOR_OBSTACLE_H

#include "collector/settings.h"

/* Whether something keeps it from the module now, and if so, @why. */
bool obstacle_find(const struct settings *settings, struct error *why);

#endif
