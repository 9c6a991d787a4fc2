/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_COLLECTOR_JOBS_USER_H
#define KMETRIC_COLLECTOR_JOBS_USER_H

#include "lib/error.h"

/* Reads a uid or a user's name. */
int user_parse(const char *text, u32 *uid, struct error *error);

#endif
