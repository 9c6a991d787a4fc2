/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The cluster's shared secret. Its file is one line of 64 hex digits. */
#ifndef KMETRIC_LIB_KEY_H
#define KMETRIC_LIB_KEY_H

#include "lib/error.h"

struct key {
	u8 bytes[32];
};

/* Refuses a file that every user can read, or that any but its owner can write. */
int key_load(struct key *key, const char *path, struct error *error);
/* Writes a new key for its owner's eyes only. Never overwrites a file. */
int key_generate(const char *path, struct error *error);

#endif
