// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/top/screen.h"

#include <curses.h>
#include <math.h>

#include "cli/show.h"

#define NUMBER_WIDTH 7
#define STALE_MARK   " (stale)"

enum {
	TITLE_LINE,
	SETS_LINE,
	HEADING_LINE,
	UNITS_LINE,
	BODY_LINE
};

static int clamp(int value, int low, int high)
{
	return MAX(low, MIN(value, high));
}

static int body_height(void)
{
	return MAX(LINES - SCREEN_FIXED_LINES, 1);
}

/* Writes at the cursor as printf("%*s") would, safely and without wrapping. */
static void put(attr_t attributes, int width, const char *bytes)
{
	char safe[SHOW_SIZE], padded[2 * SHOW_SIZE];
	int room = COLS - 1 - getcurx(stdscr);

	snprintf(padded, sizeof(padded), "%*s", clamp(width, -SHOW_SIZE, SHOW_SIZE),
		 text_printable(safe, sizeof(safe), bytes, SHOW_SIZE));
	attrset(attributes);
	if (room > 0)
		addnstr(padded, room);
}

static void fill(attr_t attributes)
{
	put(attributes, COLS, "");
}

/* At most NUMBER_WIDTH characters. */
static const char *brief(char out[SHOW_SIZE], double value)
{
	const char *prefix = "kMGTPE";
	double size = fabs(value);

	if (isnan(value))
		return "-";
	if (size < 1e5) {
		snprintf(out, SHOW_SIZE, "%.*f",
			 size >= 1000 || value == rint(value) ? 0 :
			 size >= 10			      ? 1 :
								2,
			 value);
	} else if (size < 1e20) {
		while (fabs(value /= 1000) >= 999.95)
			prefix++;
		snprintf(out, SHOW_SIZE, "%.1f%c", value, *prefix);
	} else {
		snprintf(out, SHOW_SIZE, "%.0e", value);
	}
	return out;
}

static const char *label_of(char out[SHOW_SIZE], const struct line *line)
{
	const struct reading *now = &line->track->now;

	snprintf(out, SHOW_SIZE, "%.*s", (int)now->view.shape.label_size,
		 reading_row(now, line->row));
	return out;
}

static const char *name_of(char out[SHOW_SIZE], const struct line *line)
{
	char label[SHOW_SIZE];

	label_of(label, line);
	snprintf(out, SHOW_SIZE, "%s%s%.256s%s", line->track->key.node, *label ? " " : "", label,
		 line->track->now.is_stale ? STALE_MARK : "");
	return out;
}

void screen_open_details(struct screen *screen, const struct line *line)
{
	char label[SHOW_SIZE];

	screen->has_details = true;
	memcpy(screen->node, line->track->key.node, sizeof(screen->node));
	name_copy(screen->label, sizeof(screen->label), label_of(label, line));
}

const struct line *screen_details(const struct screen *screen, const struct model *model)
{
	char label[SHOW_SIZE];

	if (model->nr_lines == 1)
		return model->lines;
	for (u32 i = 0; screen->has_details && i < model->nr_lines; i++)
		if (!strcmp(model->lines[i].track->key.node, screen->node) &&
		    !strcmp(label_of(label, &model->lines[i]), screen->label))
			return &model->lines[i];
	return NULL;
}

static void draw_title(const struct screen *screen, const struct model *model)
{
	const struct string_list *names = &model->set_names;
	u32 nr_nodes = HASH_COUNT(model->tracks), first = 0;
	char text[SHOW_SIZE], clock[16] = "";
	time_t now = time(NULL);
	struct tm tm;
	int width = 0;

	if (localtime_r(&now, &tm))
		strftime(clock, sizeof(clock), "%T", &tm);
	snprintf(text, sizeof(text), "%s  %u node%s, %u stale  %.512s",
		 screen->paused ? "PAUSED" : clock, nr_nodes, nr_nodes == 1 ? "" : "s",
		 model->nr_stale, model->selection->source.path);
	move(TITLE_LINE, 0);
	put(A_BOLD, 0, text);

	/* Scrolls the names until the current one fits. */
	for (u32 i = 0; i < names->count; i++) {
		width += strlen(names->items[i]) + 2;
		while (width >= COLS && first < i)
			width -= strlen(names->items[first++]) + 2;
		if (!strcmp(names->items[i], model->set))
			break;
	}
	move(SETS_LINE, 0);
	for (u32 i = first; i < names->count; i++) {
		bool current = !strcmp(names->items[i], model->set);

		snprintf(text, sizeof(text), current ? "[%s]" : " %s ", names->items[i]);
		put(current ? A_BOLD : A_NORMAL, 0, text);
	}
}

static const char *unit_of(char out[SHOW_SIZE], const struct model *model, int column)
{
	const struct kmetric_metric_desc *desc = &model->columns[column];

	snprintf(out, SHOW_SIZE, "%s%s", desc->unit,
		 desc->kind == KMETRIC_COUNTER && !model->totals ? "/s" : "");
	return out;
}

/* With the gap before it, in which the sorted column has its mark. */
static int column_width(const struct model *model, int column)
{
	char unit[SHOW_SIZE];
	size_t unit_length = strlen(unit_of(unit, model, column));

	return 2 + MAX(MAX(strlen(model->columns[column].name), unit_length), NUMBER_WIDTH);
}

/* Scrolls sideways to the sorted column. Returns the column after the last that fits. */
static int fit_columns(struct screen *screen, const struct model *model, int room)
{
	int sorted = clamp(model->sort_column, 0, (int)model->nr_columns - 1), end;

	screen->first_column = clamp(screen->first_column, MAX(sorted - room, 0), sorted);
	for (;; screen->first_column++) {
		int left = room;

		end = screen->first_column;
		while (end < (int)model->nr_columns && (left -= column_width(model, end)) >= 0)
			end++;
		if (end > sorted || screen->first_column == sorted)
			return MIN(MAX(end, sorted + 1), (int)model->nr_columns);
	}
}

static void draw_heading(const struct screen *screen, const struct model *model, int name_width,
			 int end)
{
	const char *mark = model->reverse ? "<" : ">";
	char text[SHOW_SIZE];

	move(HEADING_LINE, 0);
	snprintf(text, sizeof(text), "%sNODE", model->sort_column < 0 ? mark : "");
	put(A_REVERSE, -name_width, text);
	for (int column = screen->first_column; column < end; column++) {
		bool sorted = column == model->sort_column;

		snprintf(text, sizeof(text), "%s%s", sorted ? mark : "",
			 model->columns[column].name);
		put(A_REVERSE | (sorted ? A_BOLD : 0), column_width(model, column), text);
	}
	fill(A_REVERSE);
	move(UNITS_LINE, name_width);
	for (int column = screen->first_column; column < end; column++)
		put(A_DIM, column_width(model, column), unit_of(text, model, column));
}

static void draw_table(struct screen *screen, const struct model *model)
{
	int name_width = strlen(">NODE"), nr_lines = model->nr_lines, end, last;
	char text[SHOW_SIZE];

	screen->cursor = clamp(screen->cursor, 0, nr_lines - 1);
	screen->first_line = clamp(MIN(screen->first_line, nr_lines - body_height()),
				   MAX(screen->cursor - body_height() + 1, 0), screen->cursor);
	last = MIN(screen->first_line + body_height(), nr_lines);
	for (int i = screen->first_line; i < last; i++)
		name_width = MAX(name_width, (int)strlen(name_of(text, &model->lines[i])));
	name_width = MIN(name_width, COLS / 2);
	end = fit_columns(screen, model, COLS - 1 - name_width);
	draw_heading(screen, model, name_width, end);
	for (int i = screen->first_line; i < last; i++) {
		const struct line *line = &model->lines[i];
		attr_t look = (i == screen->cursor ? A_REVERSE : 0) |
			      (line->track->now.is_stale ? A_DIM : 0);
		int y = BODY_LINE + i - screen->first_line;

		move(y, 0);
		put(look, -name_width, name_of(text, line));
		move(y, name_width);
		for (int column = screen->first_column; column < end; column++)
			put(look | (column == model->sort_column ? A_BOLD : 0),
			    column_width(model, column),
			    brief(text, model_cell(model, line, column)));
	}
}

static void draw_details(struct screen *screen, const struct line *line)
{
	const struct reading *now = &line->track->now;
	int nr_metrics = now->view.shape.nr_metrics, width = strlen("METRIC");
	char text[SHOW_SIZE];

	for (int metric = 0; metric < nr_metrics; metric++)
		width = MAX(width, (int)strlen(now->schema->metrics[metric].name));
	screen->first_metric = clamp(screen->first_metric, 0, nr_metrics - body_height());
	move(HEADING_LINE, 0);
	put(A_BOLD, 0, name_of(text, line));
	move(UNITS_LINE, 0);
	put(A_REVERSE, -width, "METRIC");
	put(A_REVERSE, 22, "VALUE");
	put(A_REVERSE, -12, " UNIT");
	put(A_REVERSE, 10, "PER SECOND");
	fill(A_REVERSE);
	for (int y = 0; y < body_height() && screen->first_metric + y < nr_metrics; y++) {
		int metric = screen->first_metric + y;
		const struct kmetric_metric_desc *desc = &now->schema->metrics[metric];

		move(BODY_LINE + y, 0);
		put(A_NORMAL, -width - 1, desc->name);
		show_value(text, now, line->row, metric);
		put(A_NORMAL, 21, text);
		put(A_NORMAL, 1, "");
		put(A_DIM, -11, desc->unit);
		if (desc->kind == KMETRIC_COUNTER)
			put(A_NORMAL, 10, brief(text, line_rate(line, metric)));
	}
}

static void draw_footer(const struct screen *screen, const struct model *model, bool details)
{
	move(LINES - 1, 0);
	if (screen->prompt) {
		put(A_BOLD, 0, "metric: ");
		put(A_NORMAL, 0, screen->prompt);
	} else if (*model->problem.text) {
		put(A_BOLD, 0, model->problem.text);
	} else if (details) {
		put(A_DIM, 0, "Tab set  Up/Down scroll  / find  p pause  q quit");
		put(A_DIM, 0, model->nr_lines > 1 ? "  Enter back" : "");
	} else {
		put(A_DIM, 0,
		    "Tab set  Left/Right sort  / find  r reverse  c totals  Enter details  q quit");
	}
	clrtoeol();
}

void screen_draw(struct screen *screen, const struct model *model)
{
	const struct line *details = screen_details(screen, model);

	erase();
	draw_title(screen, model);
	if (details)
		draw_details(screen, details);
	else if (model->nr_lines)
		draw_table(screen, model);
	else if (move(HEADING_LINE, 0) == OK)
		put(A_NORMAL, 0, "waiting for a sample");
	draw_footer(screen, model, details);
	refresh();
}
