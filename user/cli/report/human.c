// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/human.h"

#include "cli/report/when.h"
#include "lib/text.h"
#include "lib/xalloc.h"

char *human_text(const char *text)
{
	size_t length = strlen(text);

	return text_printable(xzalloc(4 * length + 1), 4 * length + 1, text, length);
}

char *human_heading(const char *name)
{
	char *heading = human_text(name);

	for (char *p = heading; (p = strchr(p, '_'));)
		*p = ' ';
	return heading;
}

char *human_scale(double largest, const char *unit, double *divisor)
{
	static const char *const binary[] = { "", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei" };
	static const char *const decimal[] = { "", "k", "M", "G", "T", "P", "E" };
	bool is_bytes = !strcmp(unit, "B") || !strcmp(unit, "B/s");
	char *printable = human_text(unit), *scaled;
	size_t power = 0;

	*divisor = 1;
	if (is_bytes || fabs(largest) >= 1e5)
		for (; fabs(largest) >= 1000 * *divisor && power + 1 < ARRAY_SIZE(binary); power++)
			*divisor *= is_bytes ? 1024 : 1000;
	scaled = xasprintf("%s%s%s", is_bytes ? binary[power] : decimal[power],
			   power && !is_bytes && unit[0] && unit[0] != '/' ? " " : "", printable);
	free(printable);
	return scaled;
}

static char *human_seconds(double seconds)
{
	s64 whole = llround(seconds);

	if (whole < 3600)
		return xasprintf("%lldm%02llds", whole / 60, whole % 60);
	return xasprintf("%lldh%02lldm%02llds", whole / 3600, whole / 60 % 60, whole % 60);
}

static char *human_number(double number, const char *unit)
{
	double divisor;
	char *scaled, *text;

	if (!strcmp(unit, "s") && number >= 120 && number < 1e12)
		return human_seconds(number);
	if (!strcmp(unit, "%"))
		return xasprintf("%.1f %%", number);
	scaled = human_scale(number, unit, &divisor);
	number /= divisor;
	text = xasprintf(fabs(number) >= 999.5 && fabs(number) < 1e6 ? "%.0f%s%s" : "%.3g%s%s",
			 number, scaled[0] ? " " : "", scaled);
	free(scaled);
	return text;
}

char *human_cell(struct cell cell)
{
	switch (cell.type) {
	case CELL_IS_TEXT:
		return human_text(cell.text);
	case CELL_IS_INTEGER:
		return xasprintf("%lld", cell.integer);
	case CELL_IS_NUMBER:
		return human_number(cell.number, cell.unit);
	case CELL_IS_TIME:
		return xstrdup(when_text(cell.number));
	default:
		return xstrdup("-");
	}
}

bool human_column_is_text(const struct result_table *table, u32 column)
{
	for (u32 i = column; i < table->nr_cells; i += table->columns.count)
		if (table->cells[i].type != CELL_IS_NONE)
			return table->cells[i].type == CELL_IS_TEXT ||
			       table->cells[i].type == CELL_IS_TIME;
	return true;
}
