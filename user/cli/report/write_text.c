// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A result for a terminal. */
#include "cli/report/human.h"
#include "lib/xalloc.h"

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void write_line(FILE *out, const char *before, const char *text)
{
	char *printable = human_text(text);

	fprintf(out, "%s%s\n", before, printable);
	free(printable);
}

static void write_facts(const struct result_table *facts, FILE *out)
{
	int width = 0;

	for (u32 i = 0; i < facts->nr_cells; i++)
		if (facts->cells[i].type != CELL_IS_NONE)
			width = MAX(width, width_of(facts->columns.items[i]));
	for (u32 i = 0; i < facts->nr_cells; i++) {
		char *name = human_heading(facts->columns.items[i]);
		char *value = human_cell(facts->cells[i]);

		if (facts->cells[i].type != CELL_IS_NONE)
			fprintf(out, "  %-*s  %s\n", width, name, value);
		free(name);
		free(value);
	}
}

/* The headings count as the first row. */
static char *text_at(const struct result_table *table, u32 index)
{
	u32 nr_columns = result_nr_columns(table);

	return index < nr_columns ? human_heading(table->columns.items[index]) :
				    human_cell(table->cells[index - nr_columns]);
}

static void write_table(const struct result_table *table, FILE *out)
{
	u32 nr_columns = result_nr_columns(table), end = nr_columns + table->nr_cells;
	struct {
		int width;
		bool is_left;
	} *columns = xzalloc(nr_columns * sizeof(*columns));

	for (u32 i = 0; i < nr_columns; i++)
		columns[i].is_left = human_column_is_text(table, i);
	for (u32 i = 0; i < end; i++) {
		char *text = text_at(table, i);

		columns[i % nr_columns].width = MAX(columns[i % nr_columns].width, width_of(text));
		free(text);
	}
	for (u32 i = 0; i < end; i++) {
		u32 column = i % nr_columns;
		char *text = text_at(table, i);
		int padding = columns[column].width - width_of(text);

		fprintf(out, "  %*s%s", columns[column].is_left ? 0 : padding, "", text);
		if (column + 1 == nr_columns)
			fputc('\n', out);
		else if (columns[column].is_left)
			fprintf(out, "%*s", padding, "");
		free(text);
	}
	free(columns);
}

void result_write_text(const struct result *result, FILE *out)
{
	write_line(out, "", result->title);
	write_facts(&result->facts, out);
	for (const struct result_table *table = result->tables; table; table = table->next) {
		if (!table->is_shown)
			continue;
		write_line(out, "\n", table->title);
		if (table->nr_cells)
			write_table(table, out);
		else
			fputs("  none\n", out);
	}
	for (u32 i = 0; i < result->notes.count; i++)
		write_line(out, i ? "Note: " : "\nNote: ", result->notes.items[i]);
}
