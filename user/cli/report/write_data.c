// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A result for programs, as CSV or JSON: numbers are not scaled, and times are Unix seconds. */
#include <jansson.h>

#include "cli/report/human.h"
#include "lib/xalloc.h"

/* A Unix time keeps its microseconds. */
#define DIGITS	   16
#define JSON_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS))

/* As in the CSV store, an apostrophe keeps a spreadsheet from running text as a formula. */
static void write_csv_text(const char *text, FILE *out)
{
	char *printable = human_text(text);
	char first = printable[strspn(printable, " ")];
	bool is_formula = first && strchr("=+-@'", first);
	bool is_quoted = is_formula || strpbrk(printable, "\",; ");

	fputs(is_formula ? "\"'" : is_quoted ? "\"" : "", out);
	for (const char *p = printable; *p; p++) {
		if (*p == '"')
			fputc('"', out);
		fputc(*p, out);
	}
	fputs(is_quoted ? "\"" : "", out);
	free(printable);
}

void result_write_csv(const struct result *result, FILE *out)
{
	const struct result_table *table = result->tables;
	u32 nr_columns;

	while (table && !table->is_shown)
		table = table->next;
	if (!table)
		return;
	nr_columns = result_nr_columns(table);
	for (u32 i = 0; i < nr_columns; i++) {
		write_csv_text(table->columns.items[i], out);
		fputc(i + 1 < nr_columns ? ',' : '\n', out);
	}
	for (u32 i = 0; i < table->nr_cells; i++) {
		const struct cell *cell = &table->cells[i];

		if (cell->type == CELL_IS_TEXT)
			write_csv_text(cell->text, out);
		else if (cell->type == CELL_IS_INTEGER)
			fprintf(out, "%lld", cell->integer);
		else if (cell->type != CELL_IS_NONE)
			fprintf(out, "%.*g", DIGITS, cell->number);
		fputc((i + 1) % nr_columns ? ',' : '\n', out);
	}
}

static json_t *json_of_text(const char *text)
{
	json_t *string = json_string(text);
	char *printable;

	if (string)
		return string;
	printable = human_text(text);
	string = json_string(printable);
	free(printable);
	return xcheck(string);
}

static json_t *json_of_cell(const struct cell *cell)
{
	if (cell->type == CELL_IS_TEXT)
		return json_of_text(cell->text);
	if (cell->type == CELL_IS_INTEGER)
		return json_integer(cell->integer);
	return cell->type == CELL_IS_NONE ? json_null() : json_real(cell->number);
}

static json_t *json_of_row(const struct result_table *table, u32 row)
{
	json_t *object = xcheck(json_object());

	for (u32 i = 0; i < table->columns.count; i++)
		json_object_set_new(object, table->columns.items[i],
				    json_of_cell(&table->cells[row * table->columns.count + i]));
	return object;
}

/* The unit of each column whose numbers all have the same one. */
static json_t *json_of_units(const struct result_table *table)
{
	json_t *object = xcheck(json_object());

	for (u32 column = 0; column < table->columns.count; column++) {
		const char *unit = NULL;

		for (u32 i = column; i < table->nr_cells; i += table->columns.count)
			if (table->cells[i].type == CELL_IS_NUMBER)
				unit = !unit || !strcmp(unit, table->cells[i].unit) ?
					       table->cells[i].unit :
					       "";
		if (unit && unit[0])
			json_object_set_new(object, table->columns.items[column],
					    json_of_text(unit));
	}
	return object;
}

static void dump(FILE *out, const char *before, json_t *value)
{
	fputs(before, out);
	json_dumpf(value, out, JSON_FLAGS);
	json_decref(value);
}

/* Row by row, so that a long table is never in memory twice. */
void result_write_json(const struct result *result, FILE *out)
{
	json_t *notes = xcheck(json_array()), *units = xcheck(json_object());

	dump(out, "{\"title\": ", json_of_text(result->title));
	dump(out, ",\n \"facts\": ", json_of_row(&result->facts, 0));
	json_object_set_new(units, "facts", json_of_units(&result->facts));
	for (const struct result_table *table = result->tables; table; table = table->next) {
		if (!table->is_shown)
			continue;
		dump(out, ",\n ", json_of_text(table->name));
		fputs(": [", out);
		for (u32 row = 0; row < result_nr_rows(table); row++)
			dump(out, row ? ",\n  " : "\n  ", json_of_row(table, row));
		fputc(']', out);
		json_object_set_new(units, table->name, json_of_units(table));
	}
	for (u32 i = 0; i < result->notes.count; i++)
		json_array_append_new(notes, json_of_text(result->notes.items[i]));
	dump(out, ",\n \"units\": ", units);
	dump(out, ",\n \"notes\": ", notes);
	fputs("}\n", out);
}
