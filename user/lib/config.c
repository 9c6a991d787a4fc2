// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/config.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>

#include "lib/xalloc.h"

#define BLANKS " \t"
#define BOM    "\xef\xbb\xbf"
#define NBSP   "\xc2\xa0"
/* inih cuts a longer one without a word. */
#define MAX_SECTION_LENGTH 49

/*
 * inih's lines hold 200 bytes, and a list of producers can hold megabytes. So inih is fed the
 * headings and the keys, and each value waits here.
 */
struct reader {
	struct config *config;
	const char *file;
	char *rest;
	char *line;
	char *value; /* NULL on a heading */
	u32 line_number;
	bool after_heading;
	bool accepted;
	const char *problem;
};

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	for (length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
		text[--length] = '\0';
	return text;
}

static char *normalise(char *word)
{
	for (char *p = word; *p; p++)
		*p = *p == '_' ? '-' : tolower((u8)*p);
	return word;
}

static bool is_blank_or_comment(const char *text)
{
	return strchr("#;", text[strspn(text, BLANKS)]);
}

/* Returns NULL for a quote that is never closed. */
static char *bare_value(char *text)
{
	char *start = text + strspn(text, BLANKS);

	if (*start == '"' || *start == '\'') {
		for (char *end = start; (end = strchr(end + 1, *start));) {
			if (is_blank_or_comment(end + 1)) {
				*end = '\0';
				return start + 1;
			}
		}
		return NULL;
	}
	for (char *p = text; *p; p++) {
		if (strchr(BLANKS, *p) && p[1] && strchr("#;", p[1])) {
			*p = '\0';
			break;
		}
	}
	return trim(text);
}

/* Text pasted from a web page has no-break spaces. Only within quotes can they be meant. */
static void plain_blanks(char *line)
{
	bool quoted = false;
	char *out = line;

	for (const char *p = line; *p; p++) {
		quoted |= *p == '"' || *p == '\'';
		if (!quoted && !strncmp(p, NBSP, strlen(NBSP))) {
			*out++ = ' ';
			p++;
		} else {
			*out++ = *p;
		}
	}
	*out = '\0';
}

static char *next_line(struct reader *reader)
{
	while (*reader->rest) {
		char *line = reader->rest, *end = line + strcspn(line, "\r\n");

		reader->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : !!end[0]);
		reader->line_number++;
		*end = '\0';
		if (!strncmp(line, BOM, strlen(BOM)))
			line += strlen(BOM);
		plain_blanks(line);
		if (!is_blank_or_comment(line))
			return trim(line);
	}
	return NULL;
}

static char *feed(char *out, int size, void *context)
{
	struct reader *reader = context;
	char *line, *end;

	/* inih shows a section only with a key, and an empty section counts too. */
	if (reader->after_heading) {
		reader->after_heading = false;
		return memcpy(out, "=", sizeof("="));
	}
	if (reader->problem || !reader->accepted || !(line = next_line(reader)))
		return NULL;
	reader->line = line;
	reader->accepted = false;
	reader->after_heading = *line == '[';
	end = strpbrk(line, reader->after_heading ? "]" : "=:");
	if (!end || end == line || end - line > size - 4 ||
	    (reader->after_heading && !is_blank_or_comment(end + 1)))
		return NULL;
	snprintf(out, size, "%.*s", (int)(end + 1 - line), line);
	reader->value = reader->after_heading ? NULL : bare_value(end + 1);
	if (reader->after_heading && end - line - 1 > MAX_SECTION_LENGTH)
		reader->problem = "the section's name is too long";
	else if (!reader->after_heading && !reader->value)
		reader->problem = "a quote is not closed";
	return reader->problem ? NULL : out;
}

static void add_section(struct config *config, const char *heading, const char *origin)
{
	char *copy = xstrdup(heading), *kind = trim(copy), *name = kind + strcspn(kind, BLANKS ":");
	char *bare;

	if (*name)
		*name++ = '\0';
	bare = bare_value(name);
	config->sections = xgrow(config->sections, &config->capacity, config->nr_sections + 1,
				 sizeof(*config->sections));
	config->sections[config->nr_sections++] = (struct config_section){
		.kind = normalise(xstrdup(kind)),
		.name = xstrdup(bare ? bare : name),
		.origin = xstrdup(origin),
	};
	free(copy);
}

static int take(void *context, const char *heading, const char *key, const char *unused)
{
	struct reader *reader = context;
	struct config *config = reader->config;
	char *origin = xasprintf("%s:%u", reader->file, reader->line_number);

	(void)unused;
	if (!reader->value || !config->nr_sections)
		add_section(config, heading, origin);
	if (reader->value)
		config_section_add(&config->sections[config->nr_sections - 1], key, reader->value,
				   origin);
	free(origin);
	reader->accepted = true;
	return 1;
}

/* @text has room for a NUL after its @size bytes, and is cut up. */
static int config_parse(struct config *config, const char *file, char *text, size_t size,
			struct error *error)
{
	struct reader reader = { .config = config, .file = file, .rest = text, .accepted = true };
	int err = 0;

	if (size > CONFIG_MAX_SIZE)
		return error_set(error, -EFBIG, "%s is larger than %u MB", file,
				 CONFIG_MAX_SIZE >> 20);
	if (memchr(text, 0, size))
		return error_set(error, -EINVAL,
				 "%s holds NUL bytes: if it is UTF-16, save it as UTF-8", file);
	text[size] = '\0';
	if (ini_parse_stream(feed, &reader, take, &reader) || !reader.accepted) {
		err = error_set(error, -EINVAL, "%s:%u: %s: %.60s", file, reader.line_number,
				reader.problem ? reader.problem :
						 "expected 'key = value' or '[section]'",
				reader.line);
		config_free(config);
	}
	return err;
}

int config_read(struct config *config, const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");
	u32 size = 0, capacity = 0;
	char *text = NULL;
	int err;

	*config = (struct config){ 0 };
	if (!file)
		return error_errno(error, "cannot open config file %s", path);
	do {
		text = xgrow(text, &capacity, size + BUFSIZ + 1, 1);
		size += fread(text + size, 1, BUFSIZ, file);
	} while (size <= CONFIG_MAX_SIZE && !feof(file) && !ferror(file));
	if (ferror(file))
		err = error_errno(error, "cannot read config file %s", path);
	else
		err = config_parse(config, path, text, size, error);
	free(text);
	fclose(file);
	return err;
}

void config_section_add(struct config_section *section, const char *key, const char *value,
			const char *origin)
{
	section->entries = xgrow(section->entries, &section->capacity, section->nr_entries + 1,
				 sizeof(*section->entries));
	section->entries[section->nr_entries++] = (struct config_entry){
		.key = normalise(xstrdup(key)),
		.value = xstrdup(value),
		.origin = xstrdup(origin),
	};
}

void config_section_free(struct config_section *section)
{
	for (u32 i = 0; i < section->nr_entries; i++) {
		free(section->entries[i].key);
		free(section->entries[i].value);
		free(section->entries[i].origin);
	}
	free(section->entries);
	free(section->kind);
	free(section->name);
	free(section->origin);
	*section = (struct config_section){ 0 };
}

void config_free(struct config *config)
{
	for (u32 i = 0; i < config->nr_sections; i++)
		config_section_free(&config->sections[i]);
	free(config->sections);
	*config = (struct config){ 0 };
}
