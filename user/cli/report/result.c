// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/result.h"

#include <stdarg.h>

#include "lib/xalloc.h"

const char *result_keep(struct result *result, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	string_list_add(&result->strings, text);
	free(text);
	return result->strings.items[result->strings.count - 1];
}

void result_add_cells(struct result *result, struct result_table *table, const struct cell *cells,
		      size_t count)
{
	table->cells = xgrow(table->cells, &table->capacity, table->nr_cells + count,
			     sizeof(*cells));
	for (size_t i = 0; i < count; i++) {
		struct cell cell = cells[i];

		if (cell.type == CELL_IS_TEXT)
			cell = cell.text ? CELL_TEXT(result_keep(result, "%s", cell.text)) :
					   CELL_NONE;
		else if (cell.type >= CELL_IS_NUMBER && !isfinite(cell.number))
			cell = CELL_NONE;
		table->cells[table->nr_cells++] = cell;
	}
}

void result_fact(struct result *result, const char *name, struct cell value)
{
	string_list_add(&result->facts.columns, name);
	result_add_cells(result, &result->facts, &value, 1);
}

struct result_table *result_table(struct result *result, const char *name, const char *title,
				  const char *columns)
{
	struct result_table **link = &result->tables, *table = xzalloc(sizeof(*table));

	while (*link)
		link = &(*link)->next;
	*link = table;
	table->name = name;
	table->title = title;
	table->is_shown = !result->chosen || !strcmp(result->chosen, name);
	parse_list(columns, &table->columns);
	return table;
}

struct result_table *result_detail(struct result *result, const char *name, const char *title,
				   const char *columns)
{
	struct result_table *table = result_table(result, name, title, columns);

	table->is_shown = table->is_shown && result->chosen;
	return table->is_shown ? table : NULL;
}

int result_check_choice(const struct result *result, struct error *error)
{
	if (!result->chosen)
		return 0;
	error_format(error, "this report has no table '%s', only", result->chosen);
	for (const struct result_table *table = result->tables; table; table = table->next) {
		if (table->is_shown)
			return 0;
		error_format(error, "%s %s%s", error->text, table->name, table->next ? "," : "");
	}
	return -ENOENT;
}

static void free_table(struct result_table *table)
{
	string_list_free(&table->columns);
	free(table->cells);
}

void result_free(struct result *result)
{
	for (struct result_table *table = result->tables, *next; table; table = next) {
		next = table->next;
		free_table(table);
		free(table);
	}
	free_table(&result->facts);
	string_list_free(&result->notes);
	string_list_free(&result->strings);
}
