// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A result as one page, with no script and nothing to fetch. */
#include <sodium.h>

#include "cli/report/human.h"
#include "lib/xalloc.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<style>\n"
	"body { font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff;\n"
	"  max-width: 1200px; margin: 1.5em auto; padding: 0 1em }\n"
	"h1 { font-size: 1.6em; overflow-wrap: anywhere }\n"
	"h2 { font-size: 1.15em; margin-top: 1.6em }\n"
	"dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(14em, 1fr));\n"
	"  gap: .6em 1.5em }\n"
	"dt { color: #666; font-size: .85em }\n"
	"dd { margin: 0; overflow-wrap: anywhere }\n"
	"img { max-width: 100%; margin-top: 1.5em }\n"
	"section { overflow-x: auto }\n"
	"table { border-collapse: collapse; font-size: .9em; font-variant-numeric: tabular-nums }\n"
	"th, td { padding: .2em .6em; text-align: right; border-bottom: 1px solid #ddd }\n"
	"th { background: #f3f3f3; vertical-align: bottom }\n"
	"td { white-space: nowrap }\n"
	".text { text-align: left }\n"
	"</style>\n";

/* Takes @text over. */
static void write_element(FILE *out, const char *tag, const char *attributes, char *text)
{
	fprintf(out, "<%s%s>", tag, attributes);
	for (const char *p = text; *p; p++) {
		if (strchr("&<>\"'", *p))
			fprintf(out, "&#%d;", *p);
		else
			fputc(*p, out);
	}
	fprintf(out, "</%s>", tag);
	free(text);
}

static void write_facts(const struct result_table *facts, FILE *out)
{
	fputs("\n<dl>\n", out);
	for (u32 i = 0; i < facts->nr_cells; i++) {
		if (facts->cells[i].type == CELL_IS_NONE)
			continue;
		fputs("<div>", out);
		write_element(out, "dt", "", human_heading(facts->columns.items[i]));
		write_element(out, "dd", "", human_cell(facts->cells[i]));
		fputs("</div>\n", out);
	}
	fputs("</dl>\n", out);
}

static void write_table(const struct result_table *table, FILE *out)
{
	u32 nr_columns = result_nr_columns(table);
	const char **classes = xzalloc(nr_columns * sizeof(*classes));

	fputs("\n<section><table>\n<tr>", out);
	for (u32 i = 0; i < nr_columns; i++) {
		classes[i] = human_column_is_text(table, i) ? " class=\"text\"" : "";
		write_element(out, "th", classes[i], human_heading(table->columns.items[i]));
	}
	for (u32 i = 0; i < table->nr_cells; i++) {
		if (i % nr_columns == 0)
			fputs("</tr>\n<tr>", out);
		write_element(out, "td", classes[i % nr_columns], human_cell(table->cells[i]));
	}
	fputs("</tr>\n</table></section>\n", out);
	free(classes);
}

static void write_image(const void *png, size_t png_size, FILE *out)
{
	size_t size = sodium_base64_encoded_len(png_size, sodium_base64_VARIANT_ORIGINAL);
	char *text = xzalloc(size);

	fprintf(out, "<img alt=\"The report's plot\" src=\"data:image/png;base64,%s\">\n",
		sodium_bin2base64(text, size, png, png_size, sodium_base64_VARIANT_ORIGINAL));
	free(text);
}

void result_write_html(const struct result *result, const void *png, size_t png_size, FILE *out)
{
	fputs(head, out);
	write_element(out, "title", "", human_text(result->title));
	fputs("\n</head>\n<body>\n", out);
	write_element(out, "h1", "", human_text(result->title));
	write_facts(&result->facts, out);
	if (png)
		write_image(png, png_size, out);
	for (const struct result_table *table = result->tables; table; table = table->next) {
		if (!table->is_shown)
			continue;
		write_element(out, "h2", "", human_text(table->title));
		if (table->nr_cells)
			write_table(table, out);
		else
			fputs("\n<p>None.</p>\n", out);
	}
	if (result->notes.count) {
		fputs("<h2>Notes</h2>\n<ul>\n", out);
		for (u32 i = 0; i < result->notes.count; i++)
			write_element(out, "li", "", human_text(result->notes.items[i]));
		fputs("\n</ul>\n", out);
	}
	fputs("</body>\n</html>\n", out);
}
