// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/string_list.h"

#include "lib/xalloc.h"

void string_list_add(struct string_list *list, const char *text)
{
	list->items = xgrow(list->items, &list->capacity, list->count + 1, sizeof(*list->items));
	list->items[list->count++] = xstrdup(text);
}

bool string_list_has(const struct string_list *list, const char *text)
{
	for (u32 i = 0; i < list->count; i++)
		if (!strcmp(list->items[i], text))
			return true;
	return false;
}

void string_list_free(struct string_list *list)
{
	for (u32 i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct string_list){ 0 };
}
