/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names, values and ages as text for a terminal. */
#ifndef KMETRIC_CLI_SHOW_H
#define KMETRIC_CLI_SHOW_H

#include "lib/reader/reading.h"
#include "lib/text.h"

/* Room for any name, label or value. */
#define SHOW_SIZE (4 * KMETRIC_MAX_LABEL_SIZE + 1)

/* Exact. A double reads back as itself. */
const char *show_number(char out[SHOW_SIZE], u8 type, u64 bits);
/* The same. A missing value is "-". Returns the text's end. */
char *show_value(char out[SHOW_SIZE], const struct reading *reading, u32 row, u32 metric);
/* Rounded for the eye: 12ms, 3.4s, 5m. */
const char *show_seconds(char out[SHOW_SIZE], double seconds);
/* Prints all of any string safely. */
void show_line(const char *text);

const char *show_source(u8 source);

#endif
