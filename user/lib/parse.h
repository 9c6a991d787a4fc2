/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Values as people type them. A failure is -EINVAL or -ERANGE, and its text quotes the input. */
#ifndef KMETRIC_LIB_PARSE_H
#define KMETRIC_LIB_PARSE_H

#include "lib/error.h"
#include "lib/string_list.h"

/* A number and ns, us, ms, s, m, h or d: 10ms, 1.5s, 1h30m. Only 0 needs no unit. */
int parse_duration(const char *text, u64 *ns, struct error *error);
/* Bytes, or K, M, G or T of 1024 each: 4096, 64K, 1.5MB, 2GiB. */
int parse_size(const char *text, u64 *bytes, struct error *error);
int parse_uint(const char *text, u64 min, u64 max, u64 *value, struct error *error);
/* yes, true, on, 1 and their opposites. */
int parse_bool(const char *text, bool *value, struct error *error);
/* Appends the words of @text, which commas or blanks separate. */
void parse_list(const char *text, struct string_list *list);

#define DURATION_TEXT_SIZE 32

/* Writes what parse_duration() reads back exactly: 10ms, 1.5s, 2m. Returns @out. */
char *format_duration(char out[DURATION_TEXT_SIZE], u64 ns);
/* Text that lasts until the end of the block, for messages. */
#define duration_text(ns) format_duration((char[DURATION_TEXT_SIZE]){ 0 }, ns)

#endif
