/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A daemon's reply to "status", for people. */
#ifndef KMETRIC_CLI_STATUS_TEXT_H
#define KMETRIC_CLI_STATUS_TEXT_H

#include "lib/control.h"

/* Unless @all is set, the members of a long array are grouped by their state and reason. */
void status_print(json_t *status, bool all);

#endif
