/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_LIB_USER_H
#define KMETRIC_LIB_USER_H

#include "lib/error.h"

#define UID_UNKNOWN (~0U)

/* Reads a uid or a user's name. A name may wait for a directory server, so not in an event loop. */
int user_parse(const char *text, u32 *uid, struct error *error);

#endif
