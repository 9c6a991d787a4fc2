// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/csv/sheet.h"

void sheets_init(struct sheets *sheets)
{
	sheets->by_stem = NULL;
	STAILQ_INIT(&sheets->batch);
}

void sheets_free(struct sheets *sheets)
{
	struct sheet *first = sheets->by_stem, *next_first;

	HASH_CLEAR(hh, sheets->by_stem);
	for (; first; first = next_first) {
		next_first = first->hh.next;
		for (struct sheet *sheet = first, *next; sheet; sheet = next) {
			next = sheet->next_of_stem;
			buffer_free(&sheet->lead);
			buffer_free(&sheet->lines);
			buffer_free(&sheet->header);
			free(sheet->base);
			free(sheet->stem);
			free(sheet);
		}
	}
}

struct sheet *sheets_find(struct sheets *sheets, const char *stem, const char *extension,
			  const struct buffer *header)
{
	struct sheet *first, *sheet, **link = &first;

	HASH_FIND_STR(sheets->by_stem, stem, first);
	for (; (sheet = *link); link = &sheet->next_of_stem)
		if (sheet->header.size == header->size &&
		    !memcmp(sheet->header.data, header->data, header->size))
			return sheet;
	sheet = *link = xzalloc(sizeof(*sheet));
	sheet->stem = xstrdup(stem);
	sheet->extension = extension;
	sheet->first_of_stem = first;
	buffer_add(&sheet->header, header->data, header->size);
	if (sheet == first)
		HASH_ADD_KEYPTR(hh, sheets->by_stem, sheet->stem, strlen(stem), sheet);
	return sheet;
}

void sheets_clear(struct sheets *sheets)
{
	struct sheet *sheet;

	STAILQ_FOREACH(sheet, &sheets->batch, batch) {
		buffer_clear(&sheet->lines);
		sheet->is_listed = false;
	}
	STAILQ_INIT(&sheets->batch);
}

char *sheet_escape(char *out, const char *name)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
	static const char hex[] = "0123456789ABCDEF";

	for (const char *p = name; *p; p++) {
		/* Commands would take a leading dash for an option. */
		if (strchr(plain, *p) && (p != name || *p != '-')) {
			*out++ = *p;
		} else {
			*out++ = '%';
			*out++ = hex[(u8)*p >> 4];
			*out++ = hex[*p & 15];
		}
	}
	*out = '\0';
	return out;
}
