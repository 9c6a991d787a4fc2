// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* kmetric top: its options, its keys and its loop. */
#include <ctype.h>
#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "cli/top/screen.h"
#include "lib/log.h"

#define KEY_ESCAPE 27
#define KEY_RUBOUT 127

struct top {
	struct selection selection;
	u64 interval_ns;
	char *sort; /* until the first columns are known */
	struct model model;
	struct screen screen;
	char typed[KMETRIC_METRIC_SIZE];
};

static const struct option_spec table[] = {
	{ "sort", OPTION_STRING(struct top, sort), .letter = 's', .arg = "METRIC",
	  .help = "start sorted by this metric" },
	{ "interval", OPTION_DURATION(struct top, interval_ns), .preset = "1s",
	  .min = 10 * NSEC_PER_MSEC, .max = 3600 * NSEC_PER_SEC, .help = "how often to redraw" },
	SELECTION_OPTIONS(struct top),
	{ 0 },
};

static const struct program program = {
	.name = "kmetric top",
	.summary = "Shows a node, or all of an aggregator's nodes, live. Counters appear as rates.",
	.examples = "  kmetric top\n"
		    "  kmetric top --host svc1:10412 --key key --sort Active meminfo\n",
	.options = table,
	.section = "top",
	.args = "[SET...]",
	.max_args = ~0U,
};

static void find_metric(struct top *top, const char *name)
{
	const struct line *details = screen_details(&top->screen, &top->model);
	int column = model_find_column(&top->model, name);

	if (column < 0) {
		error_format(&top->model.problem, "no metric is called '%s'", name);
		return;
	}
	top->model.sort_column = column;
	if (details)
		top->screen.first_metric = reading_find_metric(&details->track->now,
							       top->model.columns[column].name,
							       column);
	model_sort(&top->model);
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static void type(struct top *top, int key)
{
	size_t length = strlen(top->typed);

	if (is_enter(key) && length)
		find_metric(top, top->typed);
	if (is_enter(key) || key == KEY_ESCAPE)
		top->screen.prompt = NULL;
	else if (key == KEY_BACKSPACE || key == KEY_RUBOUT || key == '\b')
		top->typed[length - !!length] = '\0';
	else if (key <= UCHAR_MAX && !iscntrl(key) && length + 1 < sizeof(top->typed))
		memcpy(top->typed + length, (char[]){ key, '\0' }, 2);
}

/* How many lines a key scrolls by. */
static int distance_of(int key)
{
	int page = MAX(LINES - SCREEN_FIXED_LINES, 1);

	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -page;
	case KEY_NPAGE:
		return page;
	case KEY_HOME:
		return -INT_MAX / 2;
	case KEY_END:
		return INT_MAX / 2;
	}
	return 0;
}

/* Returns whether the key was one of those that change the order. */
static bool reorder(struct model *model, int key)
{
	if (key == KEY_LEFT || key == 'h')
		model->sort_column = MAX(model->sort_column - 1, -1);
	else if (key == KEY_RIGHT || key == 'l')
		model->sort_column = MIN(model->sort_column + 1, (int)model->nr_columns - 1);
	else if (key == 'r')
		model->reverse = !model->reverse;
	else if (key == 'c')
		model->totals = !model->totals;
	else
		return false;
	return true;
}

static void press(struct top *top, int key)
{
	struct screen *screen = &top->screen;
	struct model *model = &top->model;
	bool in_details = screen_details(screen, model);

	*(in_details ? &screen->first_metric : &screen->cursor) += distance_of(key);
	if (reorder(model, key)) {
		model_sort(model);
	} else if (key == '\t' || key == KEY_BTAB) {
		*screen = (struct screen){ 0 };
		model_switch(model, key == '\t' ? 1 : -1);
	} else if (key == KEY_ESCAPE || (is_enter(key) && in_details)) {
		screen->has_details = false;
	} else if (is_enter(key) && model->nr_lines) {
		screen_open_details(screen, &model->lines[screen->cursor]);
	} else if (key == 'p' || key == ' ') {
		screen->paused = !screen->paused;
	} else if (key == '/') {
		top->typed[0] = '\0';
		screen->prompt = top->typed;
	}
}

static void loop(struct top *top)
{
	u64 due = 0;

	/* A terminal that has gone gives no key and no wait. */
	while (isatty(STDIN_FILENO)) {
		u64 now = clock_mono();
		int key;

		if (now >= due) {
			if (!top->screen.paused)
				model_update(&top->model);
			now = clock_mono();
			due = now + top->interval_ns;
		}
		if (top->sort && top->model.nr_columns) {
			find_metric(top, top->sort);
			free(top->sort);
			top->sort = NULL;
		}
		model_reach(&top->model, MAX(top->screen.cursor, 0) + LINES);
		screen_draw(&top->screen, &top->model);
		timeout((due - now) / NSEC_PER_MSEC + 1);
		key = getch();
		if (key == 'q' && !top->screen.prompt)
			return;
		if (key != ERR)
			(top->screen.prompt ? type : press)(top, key);
	}
}

static int run(struct top *top)
{
	SCREEN *terminal;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		log_error("top needs a terminal; 'kmetric ls -l' prints the same values");
		return EXIT_FAILURE;
	}
	setlocale(LC_CTYPE, "");
	signal(SIGPIPE, SIG_IGN);
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal) {
		log_error("$TERM names no terminal that ncurses knows");
		return EXIT_FAILURE;
	}
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	set_escdelay(50);
	top->model.selection = &top->selection;
	loop(top);
	model_free(&top->model);
	endwin();
	delscreen(terminal);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct options options;
	struct top top = { 0 };
	int status = options_start(&program, argc, argv, &top, &options);

	if (status != OPTIONS_RUN)
		return status;
	status = selection_open(&top.selection, &options.args);
	if (!status) {
		status = run(&top);
		selection_close(&top.selection);
	}
	options_free(&program, &top, &options);
	return status;
}
