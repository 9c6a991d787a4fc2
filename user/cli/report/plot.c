// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/plot.h"

#include <ctype.h>
#include <spawn.h>
#include <stdarg.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/report/human.h"
#include "cli/report/when.h"

#define MAX_TEXT_LENGTH 110
#define MAX_TIC_LENGTH	22

/* gnuplot's descriptors. It writes the image to the second. */
enum {
	FD_SCRIPT,
	FD_IMAGE,
	FD_MESSAGES,
	FD_DATA,
	NR_FDS
};

struct plot {
	u32 width, height;
	struct buffer script;
	struct buffer data;
	struct string_list words;
};

int plot_format_of(const char *path, enum plot_format *format, struct error *error)
{
	const char *dot = strrchr(path, '.');

	if (!dot || (strcasecmp(dot, ".png") && strcasecmp(dot, ".svg")))
		return error_set(error, -EINVAL, "'%s' ends in neither .png nor .svg", path);
	*format = strcasecmp(dot, ".png") ? PLOT_SVG : PLOT_PNG;
	return 0;
}

struct plot *plot_new(void)
{
	return xzalloc(sizeof(struct plot));
}

void plot_free(struct plot *plot)
{
	if (!plot)
		return;
	buffer_free(&plot->script);
	buffer_free(&plot->data);
	string_list_free(&plot->words);
	free(plot);
}

void plot_command(struct plot *plot, const char *format, ...)
{
	va_list args;
	char *line;

	va_start(args, format);
	line = xvasprintf(format, args);
	va_end(args);
	buffer_add_text(&plot->script, line);
	buffer_add_text(&plot->script, "\n");
	free(line);
}

void plot_begin(struct plot *plot, u32 width, u32 height)
{
	/* Okabe and Ito's colours, which the colour-blind can tell apart, with a darker yellow. */
	static const u32 colours[PLOT_NR_COLOURS] = { 0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
						      0xe69f00, 0x56b4e9, 0x555555, 0xb0a000 };

	plot->width = width;
	plot->height = height;
	for (u32 i = 0; i < PLOT_NR_COLOURS; i++)
		plot_command(plot, "set linetype %u linecolor rgb '#%06x'", i + 1, colours[i]);
	plot_command(plot, "set linetype cycle %u", PLOT_NR_COLOURS);
	plot_command(plot, "set border linecolor rgb '#555555'; set tics out nomirror scale 0.5");
	plot_command(plot, "set grid ytics linetype 1 linecolor rgb '#dddddd'; unset key");
	plot_command(plot, "set format '%%g'; set format cb '%%g'");
}

bool plot_has_begun(const struct plot *plot)
{
	return plot && plot->width;
}

/* Takes @word over. */
static const char *keep(struct plot *plot, char *word)
{
	string_list_add(&plot->words, word);
	free(word);
	return plot->words.items[plot->words.count - 1];
}

/*
 * Each byte but letters is an octal escape, which gnuplot undoes after all parsing. Digits are too,
 * or it would read them as more of the escape before them.
 */
static const char *quote(struct plot *plot, const char *text, u32 max_length, bool is_format)
{
	char *printable = human_text(text);
	char *word = xzalloc(8 * strlen(printable) + 8), *end = stpcpy(word, "\"");
	u32 length = 0;

	for (const char *p = printable; *p; p++) {
		if ((*p & 0xc0) != 0x80 && ++length > max_length) {
			end = stpcpy(end, "...");
			break;
		}
		if (isalpha((u8)*p) || *p == ' ')
			*end++ = *p;
		else if (*p == '%' && is_format)
			end = stpcpy(end, "%%");
		/* The SVG terminal would pass this on as the start of a character reference. */
		else if (*p == '&' && p[1] == '#')
			end = stpcpy(end, "\\134x26");
		else
			end += sprintf(end, "\\%03o", (u8)*p);
	}
	*end = '"';
	free(printable);
	return keep(plot, word);
}

const char *plot_text(struct plot *plot, const char *format, ...)
{
	const char *word;
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	word = quote(plot, text, MAX_TEXT_LENGTH, false);
	free(text);
	return word;
}

const char *plot_name(struct plot *plot, const char *name)
{
	return quote(plot, name, MAX_TIC_LENGTH, false);
}

const char *plot_tic(struct plot *plot, const char *text)
{
	return quote(plot, text, MAX_TIC_LENGTH, true);
}

static size_t add_values(struct plot *plot, const double *values, size_t count)
{
	size_t offset = plot->data.size;

	buffer_add(&plot->data, values, count * sizeof(*values));
	return offset;
}

const char *plot_data(struct plot *plot, const double *values, u32 nr_rows, u32 nr_columns)
{
	size_t offset = add_values(plot, values, (size_t)nr_rows * nr_columns);

	/* To gnuplot, a record of no length is the rest of the file. */
	if (!nr_rows)
		return "'/dev/null'";
	return keep(plot, xasprintf("'/dev/fd/%d' binary record=(%u) skip=%zu format='%%%ufloat64'",
				    FD_DATA, nr_rows, offset, nr_columns));
}

const char *plot_image(struct plot *plot, const double *values, u32 nr_rows, u32 nr_columns)
{
	size_t offset = add_values(plot, values, (size_t)nr_rows * nr_columns);

	return keep(plot, xasprintf("'/dev/fd/%d' binary array=(%u,%u) skip=%zu format='%%float64'",
				    FD_DATA, nr_columns, nr_rows, offset));
}

double plot_unit(struct plot *plot, const char *axis, const char *what, const char *unit,
		 double largest)
{
	double divisor;
	char *scaled = human_scale(largest, strcmp(unit, "/s") ? unit : "per second", &divisor);

	plot_command(plot, "set %slabel %s", axis,
		     what[0] && scaled[0] ? plot_text(plot, "%s (%s)", what, scaled) :
					    plot_text(plot, "%s%s", what, scaled));
	free(scaled);
	return divisor;
}

double plot_round_step(double least)
{
	double power = pow(10, floor(log10(least))), digit = least / power;

	return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static double tic_step(double span, u32 nr_tics)
{
	static const double steps[] = { 0.01, 0.02, 0.05, 0.1,	0.2,   0.5,   1,     2,
					5,    10,   15,	  30,	60,    120,   300,   600,
					900,  1800, 3600, 7200, 10800, 21600, 43200, 86400 };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		if (steps[i] * nr_tics >= span)
			return steps[i];
	return ceil(span / nr_tics / 86400) * 86400;
}

double plot_time_axis(struct plot *plot, double since, double until, u32 nr_tics)
{
	char zone[WHEN_TEXT_SIZE];
	double east = when_zone(zone, since), step = tic_step(until - since, nr_tics);
	const char *format = step >= 86400	   ? "%Y-%m-%d" :
			     until - since > 86400 ? "%m-%d %H:%M" :
			     step >= 60		   ? "%H:%M" :
			     step >= 1		   ? "%H:%M:%S" :
						     "%H:%M:%.2S";

	plot_command(plot, "set xrange [%.6f:%.6f]", since + east, until + east);
	plot_command(plot, "set xtics %f; set format x '%s' timedate; unset mxtics", step, format);
	plot_command(plot, "set xlabel %s",
		     plot_text(plot, "Time, from %.10s (%s)", when_text(since), zone));
	return east;
}

void plot_frame(struct plot *plot, u32 left, u32 top, u32 width, u32 height)
{
	plot_command(plot, "set lmargin at screen %f; set rmargin at screen %f",
		     (double)left / plot->width, (double)(left + width) / plot->width);
	plot_command(plot, "set tmargin at screen %f; set bmargin at screen %f",
		     1 - (double)top / plot->height, 1 - (double)(top + height) / plot->height);
}

static void read_back(int fd, struct buffer *out)
{
	ssize_t length;

	for (off_t at = 0; (length = pread(fd, buffer_room(out, 65536), 65536, at)) > 0;
	     at += length)
		out->size += length;
}

static int explain_failure(int messages_fd, int status, struct error *error)
{
	struct buffer messages = { 0 };
	const char *line;

	read_back(messages_fd, &messages);
	while (messages.size && isspace((u8)messages.data[messages.size - 1]))
		messages.size--;
	buffer_add(&messages, "", 1);
	line = strrchr(messages.data, '\n');
	error_format(error, "gnuplot failed: %s",
		     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
		     line		 ? line + 1 + strspn(line + 1, " \t") :
					   messages.data);
	buffer_free(&messages);
	return -EIO;
}

static int run_gnuplot(char *terminal, const int *fds, struct error *error)
{
	char *argv[] = { "gnuplot", "--default-settings", "-e", terminal, "/dev/stdin", NULL };
	posix_spawn_file_actions_t actions;
	int err, status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < NR_FDS; i++)
		posix_spawn_file_actions_adddup2(&actions, fds[i], i);
	err = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (err == ENOENT)
		return error_set(error, -err,
				 "plots need gnuplot, which is not on the PATH "
				 "(Debian's package is gnuplot-nox)");
	if (err)
		return error_set(error, -err, "cannot run gnuplot: %s", strerror(err));
	if (waitpid(pid, &status, 0) < 0)
		return error_errno(error, "cannot wait for gnuplot");
	return status ? explain_failure(fds[FD_MESSAGES], status, error) : 0;
}

int plot_render(struct plot *plot, enum plot_format format, struct buffer *out, struct error *error)
{
	char *terminal = xasprintf(
		"set encoding utf8; set terminal %s size %u,%u noenhanced background 'white' "
		"font 'sans-serif,%d'",
		format == PLOT_PNG ? "pngcairo" : "svg", plot->width, plot->height,
		format == PLOT_PNG ? 10 : 13);
	int fds[NR_FDS], err = 0, nr_fds = 0;

	while (nr_fds < NR_FDS && (fds[nr_fds] = memfd_create("plot", MFD_CLOEXEC)) >= 0)
		nr_fds++;
	if (nr_fds < NR_FDS || buffer_write(&plot->script, fds[FD_SCRIPT]) ||
	    buffer_write(&plot->data, fds[FD_DATA]))
		err = error_errno(error, "cannot hand the plot to gnuplot");
	if (!err)
		err = run_gnuplot(terminal, fds, error);
	if (!err)
		read_back(fds[FD_IMAGE], out);
	while (nr_fds)
		close(fds[--nr_fds]);
	free(terminal);
	return err;
}
