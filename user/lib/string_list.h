/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef KMETRIC_LIB_STRING_LIST_H
#define KMETRIC_LIB_STRING_LIST_H

#include "lib/util.h"

/* Starts zeroed, and owns its strings. */
struct string_list {
	char **items;
	u32 count;
	u32 capacity;
};

void string_list_add(struct string_list *list, const char *text);
bool string_list_has(const struct string_list *list, const char *text);
/* Leaves the list empty. */
void string_list_free(struct string_list *list);

#endif
