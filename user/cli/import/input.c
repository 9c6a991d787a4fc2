// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/import/input.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/log.h"

#define READ_SIZE (256 << 10)
#define MAX_SHOWN 20
#define UTF8_MARK "\xef\xbb\xbf"

int input_open(struct input *input, const char *path, struct error *error)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	struct stat st;

	*input = (struct input){ .path = is_stdin ? "stdin" : path, .separator = ',' };
	if (fd < 0)
		return error_errno(error, "cannot open %s", path);
	if (!fstat(fd, &st) && S_ISREG(st.st_mode))
		input->size = st.st_size;
	input->file = xcheck(gzdopen(fd, "rb"));
	csv_init(&input->parser, 0);
	return 0;
}

void input_close(struct input *input)
{
	gzclose(input->file);
	if (input->is_utf16)
		iconv_close(input->decoder);
	csv_free(&input->parser);
	buffer_free(&input->raw);
	buffer_free(&input->text);
	buffer_free(&input->cells);
	free((void *)input->fields);
}

static void input_fail(struct input *input, const char *why)
{
	input->err = error_set(&input->error, -EINVAL, "%s:%llu: %s", input->path,
			       (unsigned long long)input->number + 1, why);
}

/* Moves what is raw to the text. Spreadsheets and PowerShell write UTF-16, with a mark. */
static void input_decode(struct input *input, bool is_start)
{
	char *from = input->raw.data, *to;
	size_t left = input->raw.size, room = 2 * left;

	if (is_start && left >= 2 &&
	    (!memcmp(from, "\xff\xfe", 2) || !memcmp(from, "\xfe\xff", 2))) {
		input->decoder = iconv_open("UTF-8", "UTF-16");
		input->is_utf16 = (intptr_t)input->decoder != -1;
	}
	to = buffer_room(&input->text, room + 1);
	if (!input->is_utf16) {
		to = mempcpy(to, from, left);
		left = 0;
	} else if (iconv(input->decoder, &from, &left, &to, &room) == (size_t)-1 &&
		   errno != EINVAL) {
		input_fail(input, "what follows is not UTF-16, as the file's start is");
	}
	buffer_end(&input->text, to);
	memmove(input->raw.data, from, left);
	input->raw.size = left;
}

static void input_fill(struct input *input)
{
	bool is_start = !input->text.data;
	int count, code;

	if (!is_start)
		memmove(input->text.data, input->text.data + input->taken,
			input->text.size - input->taken);
	input->text.size -= input->taken;
	input->taken = 0;
	if (input->text.size > INPUT_MAX_LINE) {
		input_fail(input, "the line is longer than 16 MB");
		return;
	}
	if (input->before_read)
		input->before_read(input);
	count = gzread(input->file, buffer_room(&input->raw, READ_SIZE), READ_SIZE);
	if (count > 0) {
		input->raw.size += count;
		input_decode(input, is_start);
		return;
	}
	gzerror(input->file, &code);
	if (code)
		input_fail(input, code == Z_ERRNO ? strerror(errno) :
						    "the compressed data is damaged or cut short");
	input->has_ended = true;
}

/* The length of the next line, or of all the text that there is. */
static size_t input_measure(const struct input *input)
{
	const char *start = input->text.data + input->taken, *end;
	size_t length = input->text.size - input->taken;

	/* In steps, or a file with one kind of line end would be searched whole for the other. */
	for (size_t done = 0; done < length; done += 4096) {
		size_t step = MIN(length - done, 4096);
		const char *feed = memchr(start + done, '\n', step);

		end = memchr(start + done, '\r', feed ? (size_t)(feed - start) - done : step) ?:
												feed;
		if (end)
			return end - start;
	}
	return length;
}

bool input_line(struct input *input)
{
	size_t left;
	char *end;

	if (input->is_held) {
		input->is_held = false;
		return true;
	}
	/* One byte beyond a line's end tells CR from CR LF. */
	for (;; input_fill(input)) {
		left = input->text.size - input->taken;
		input->length = left ? input_measure(input) : 0;
		if (input->length + 1 < left || input->has_ended || input->err)
			break;
	}
	input->lacks_end = input->length == left;
	if (!left || (input->err && input->lacks_end))
		return false;
	input->line = input->text.data + input->taken;
	end = input->line + input->length;
	input->taken += input->length + !input->lacks_end +
			(input->length + 1 < left && end[0] == '\r' && end[1] == '\n');
	*end = '\0';
	input->number++;
	/* Files that were joined have a mark at the start of each. */
	if (!strncmp(input->line, UTF8_MARK, strlen(UTF8_MARK))) {
		input->line += strlen(UTF8_MARK);
		input->length -= strlen(UTF8_MARK);
	}
	return true;
}

void input_hold(struct input *input)
{
	input->is_held = true;
}

static void on_field(void *text, size_t length, void *context)
{
	struct input *input = context;
	char *p = buffer_room(&input->cells, length + 1);

	if (length)
		p = mempcpy(p, text, length);
	*p = '\0';
	buffer_end(&input->cells, p + 1);
}

static void on_row_end(int end, void *context)
{
	struct input *input = context;

	(void)end;
	input->is_whole = true;
}

static void input_point_fields(struct input *input)
{
	char *start = input->cells.data, *end = start + input->cells.size;
	bool drops_empty = input->separator == INPUT_BLANKS;
	u32 count = 0;

	for (char *p = start; p < end; p++) {
		if (*p)
			continue;
		if (count == input->fields_capacity)
			input->fields = xgrow((void *)input->fields, &input->fields_capacity,
					      count + 1, sizeof(char *));
		input->fields[count] = start;
		count += p > start || !drops_empty;
		start = p + 1;
	}
	input->nr_fields = count;
}

/* Adds the line to the cells. Nearly every line has no quotes, and then libcsv only costs time. */
static void input_feed(struct input *input)
{
	const char *line = input->line;
	char separator = input->separator, *to;
	size_t size = input->length + 1;

	if (!input->is_whole || (input->has_quotes && strchr(line, '"'))) {
		input->is_whole = false;
		csv_set_delim(&input->parser, separator);
		csv_parse(&input->parser, line, input->length, on_field, on_row_end, input);
		csv_parse(&input->parser, "\n", 1, on_field, on_row_end, input);
		return;
	}
	to = buffer_room(&input->cells, size);
	for (size_t i = 0; i < size; i++)
		to[i] = line[i] == separator ? '\0' : line[i];
	input->cells.size += size;
}

static bool input_finish(struct input *input)
{
	bool is_whole = input->is_whole;

	if (!is_whole)
		csv_fini(&input->parser, on_field, on_row_end, input);
	input_point_fields(input);
	return is_whole;
}

static void input_begin(struct input *input)
{
	input->cells.size = 0;
	input->is_whole = true;
	input_feed(input);
}

bool input_split(struct input *input)
{
	input_begin(input);
	return input_finish(input);
}

static bool input_is_blank(const struct input *input)
{
	for (u32 i = 0; i < input->nr_fields; i++)
		if (input->fields[i][strspn(input->fields[i], " \t\x1a")])
			return false;
	return true;
}

bool input_row(struct input *input)
{
	while (input_line(input)) {
		u64 first = input->number;

		if (strlen(input->line) != input->length) {
			input_reject(input, "it holds NUL bytes");
			continue;
		}
		input_begin(input);
		while (!input->is_whole && input->cells.size < INPUT_MAX_LINE &&
		       csv_get_buffer_size(&input->parser) < (64 << 10) && input_line(input))
			input_feed(input);
		if (!input_finish(input))
			input_reject(input, "the quote that opens in line %llu is not closed",
				     (unsigned long long)first);
		else if (!input_is_blank(input))
			return true;
	}
	return false;
}

bool input_extend(struct input *input)
{
	if (input->has_quotes || input->cells.size > INPUT_MAX_LINE || !input_line(input))
		return false;
	input->cells.data[input->cells.size - 1] = '\n';
	input_feed(input);
	return input_finish(input);
}

void input_reject(struct input *input, const char *format, ...)
{
	char why[512];
	va_list args;

	if (++input->nr_rejected > MAX_SHOWN)
		return;
	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	log_error("%s:%llu: %s", input->path, (unsigned long long)input->number, why);
}

char *input_trim(char *text)
{
	static const char no_break[] = "\xc2\xa0";
	char *end;

	while (*text == ' ' || *text == '\t' || (text[0] == no_break[0] && text[1] == no_break[1]))
		text += *text == no_break[0] ? 2 : 1;
	for (end = text + strlen(text); end > text; end--) {
		if (end - text > 1 && end[-2] == no_break[0] && end[-1] == no_break[1])
			end--;
		else if (end[-1] != ' ' && end[-1] != '\t')
			break;
	}
	*end = '\0';
	return text;
}

/* Blanks, dashes and underscores count for nothing either. */
bool input_name_is(const char *field, const char *name)
{
	for (;; field++, name++) {
		field += strspn(field, "#\" \t_-\xc2\xa0");
		name += strspn(name, "_");
		if (!*field || !*name || strncasecmp(field, name, 1))
			return !*field && !*name;
	}
}
