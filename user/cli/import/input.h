/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A text file, gzipped or not, as lines and as fields. */
#ifndef KMETRIC_CLI_IMPORT_INPUT_H
#define KMETRIC_CLI_IMPORT_INPUT_H

#include <csv.h>
#include <iconv.h>
#include <zlib.h>

#include "lib/error.h"
#include "store/buffer.h"

#define INPUT_MAX_LINE (16U << 20)
/* As a separator: any run of blanks. */
#define INPUT_BLANKS ' '

struct input {
	const char *path;
	u64 size; /* 0 unless it is a regular file */
	/* Optional. Called before each read from the file. */
	void (*before_read)(struct input *input);

	/* The newest line, without its end. */
	char *line;
	size_t length;
	u64 number;
	bool lacks_end;

	char separator;
	bool has_quotes;
	char **fields;
	u32 nr_fields;

	u64 nr_rejected;
	int err; /* why input_line() gave no more, if not for the file's end */
	struct error error;

	gzFile file;
	bool is_utf16;
	iconv_t decoder;
	struct buffer raw;  /* what has yet to be decoded */
	struct buffer text; /* of which the first "taken" bytes are done with */
	size_t taken;
	bool has_ended;
	bool is_held;
	struct csv_parser parser;
	struct buffer cells;
	bool is_whole;
	u32 fields_capacity;
};

/* "-" is the standard input. */
int input_open(struct input *input, const char *path, struct error *error);
void input_close(struct input *input);

bool input_line(struct input *input);
/* Has the next input_line() give the newest line again. */
void input_hold(struct input *input);
/* Splits the line into fields. Returns false if it ends inside quotes. */
bool input_split(struct input *input);
/* Splits the next row that is not blank, which may span lines. Returns false at the end. */
bool input_row(struct input *input);
/* Takes the next line into this row's last field, for formats that do not quote. */
bool input_extend(struct input *input);

/* Reports the newest line as not imported. */
PRINTF_LIKE(2) void input_reject(struct input *input, const char *format, ...);

/* Without the blanks around it. It writes to @text. */
char *input_trim(char *text);
/* Whether a header's field is @name, whatever its case and with or without a # in front. */
bool input_name_is(const char *field, const char *name);

#endif
