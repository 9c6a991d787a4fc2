// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/coordinates.h"

#include <ctype.h>
#include <iconv.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "store/buffer.h"

#define MAX_FIELDS     256
#define MAX_COORDINATE 1e9
#define BLANKS	       " \t"
#define BOM	       "\xef\xbb\xbf"

enum {
	NR_AXES = 3,
	NAME = NR_AXES,
	NR_ROLES
};

struct fields {
	char *items[MAX_FIELDS];
	u32 count;
	bool has_semicolons;
};

struct reader {
	const char *path;
	const struct roster *roster;
	struct place *places;
	u32 nr_places;
	u32 line;
	const char *separators; /* those of the header; NULL before one */
	u32 columns[NR_ROLES];
	u32 nr_columns;
	char *scratch;
};

/* The last takes lines such as "n1 (0, 4, 2)". Runs of separators with a blank count as one. */
static const char *const separator_choices[] = { "\t", ";", "|", ",", " \t", " \t,;()" };

/* Copies one field to @out, without its quotes or the blanks around it. Returns the rest. */
static const char *copy_field(const char *p, const char *separators, char **out)
{
	char *start = *out, *end = start;

	while (*p && strchr(BLANKS, *p) && !strchr(separators, *p))
		p++;
	if (*p == '"' || *p == '\'') {
		char quote = *p++;

		/* A doubled quote stands for one. */
		for (; *p && (*p != quote || p[1] == quote); p += 1 + (*p == quote))
			*end++ = *p;
		p += *p == quote;
		start = end;
	}
	for (; *p && !strchr(separators, *p); p++)
		*end++ = *p;
	while (end > start && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
	*out = end + 1;
	return p;
}

static void split(const struct reader *reader, const char *p, const char *separators,
		  struct fields *fields)
{
	bool merges = strchr(separators, ' ');
	char *out = reader->scratch;

	fields->has_semicolons = strchr(p, ';');
	for (fields->count = 0; fields->count < MAX_FIELDS; p++) {
		p += merges ? strspn(p, separators) : 0;
		if (*p == '#' && merges)
			break;
		fields->items[fields->count++] = out;
		p = copy_field(p, separators, &out);
		if (!*p)
			break;
	}
	while (fields->count && !fields->items[fields->count - 1][0])
		fields->count--;
}

/* "x", "X coord", "mesh_x" and so on name an axis. */
static int role_of(const char *heading)
{
	static const char *const names[] = { "node", "host", "name", "nid", "producer" };
	size_t length = strlen(heading);

	for (int axis = 0; axis < NR_AXES && length; axis++)
		if ((tolower((u8)heading[0]) == 'x' + axis && !isalnum((u8)heading[1])) ||
		    (tolower((u8)heading[length - 1]) == 'x' + axis && length > 1 &&
		     !isalnum((u8)heading[length - 2])))
			return axis;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strncasecmp(heading, names[i], strlen(names[i])))
			return NAME;
	return -1;
}

static bool take_header(struct reader *reader, const struct fields *fields)
{
	u32 columns[NR_ROLES] = { ~0U, ~0U, ~0U, ~0U }, other = ~0U;

	for (u32 i = fields->count; i--;) {
		int role = role_of(fields->items[i]);

		if (role >= 0)
			columns[role] = i;
		else
			other = i;
	}
	if (columns[NAME] == ~0U)
		columns[NAME] = other;
	for (int role = 0; role < NR_ROLES; role++)
		if (columns[role] == ~0U)
			return false;
	memcpy(reader->columns, columns, sizeof(columns));
	reader->nr_columns = fields->count;
	return true;
}

static int find_node(const struct reader *reader, const struct fields *fields)
{
	char *name;
	int node;

	if (reader->columns[NAME] >= fields->count)
		return -1;
	name = fields->items[reader->columns[NAME]];
	node = roster_find(reader->roster, name);
	for (char *p = name; node < 0 && *p; p++)
		*p = tolower((u8)*p);
	return node < 0 ? roster_find(reader->roster, name) : node;
}

/*
 * A comma that is no separator is a decimal one, unless it could set off thousands. Where
 * semicolons separate the fields, a point could do that too.
 */
static bool parse_coordinate(const char *text, bool has_semicolons, double *value)
{
	char copy[64], *comma, *end;

	if (name_copy(copy, sizeof(copy), text))
		return false;
	if (has_semicolons && strchr(copy, '.') && strlen(strchr(copy, '.')) == 4 && copy[0] != '0')
		return false;
	comma = strchr(copy, ',');
	if (comma && strlen(comma) != 4)
		*comma = '.';
	*value = strtod(copy, &end);
	return end != copy && !*end && fabs(*value) <= MAX_COORDINATE;
}

static int take_place(struct reader *reader, int node, const struct fields *fields,
		      struct error *error)
{
	struct place place = { .line = reader->line }, *known = &reader->places[node];
	const char *name = reader->roster->names[node], *texts[NR_AXES];

	for (int axis = 0; axis < NR_AXES; axis++)
		texts[axis] = reader->columns[axis] < fields->count ?
				      fields->items[reader->columns[axis]] :
				      "";
	/* Such as a login node, which is listed but is not in the network. */
	if (!texts[0][0] && !texts[1][0] && !texts[2][0])
		return 0;
	if (fields->count > reader->nr_columns)
		return error_set(error, -EINVAL,
				 "%u fields, not %u; a header must say which are node, x, y and z",
				 fields->count, reader->nr_columns);
	for (int axis = 0; axis < NR_AXES; axis++) {
		if (!texts[axis][0])
			return error_set(error, -EINVAL, "%s has no %c", name, 'x' + axis);
		if (!parse_coordinate(texts[axis], fields->has_semicolons, &place.at[axis]))
			return error_set(error, -EINVAL,
					 "%s's %c is '%s', which is not a coordinate", name,
					 'x' + axis, texts[axis]);
		if (known->line && known->at[axis] != place.at[axis])
			return error_set(error, -EINVAL, "line %u puts %s somewhere else",
					 known->line, name);
	}
	*known = place;
	reader->nr_places++;
	return 0;
}

/* A line that names none of the nodes is a title, a comment or another cluster's. */
static int take_line(struct reader *reader, const char *line, struct error *error)
{
	const char *bare = line + strspn(line, BLANKS);
	const char *heading = *bare == '#' ? bare + strspn(bare, "#") : line;
	struct fields fields;
	int node, err = 0;

	if (reader->separators) {
		split(reader, line, reader->separators, &fields);
		node = find_node(reader, &fields);
		if (node >= 0)
			return take_place(reader, node, &fields, error);
	}
	for (size_t i = 0; i < ARRAY_SIZE(separator_choices); i++) {
		split(reader, line, separator_choices[i], &fields);
		node = find_node(reader, &fields);
		if (node >= 0) {
			struct error later;
			int result = take_place(reader, node, &fields, err ? &later : error);

			if (!result && (!err || reader->places[node].line == reader->line))
				return 0;
			err = err ?: result;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(separator_choices) && !err; i++) {
		split(reader, heading, separator_choices[i], &fields);
		/* A comment in prose may mention x, y and z too. */
		if ((fields.count == NR_ROLES ||
		     (!reader->nr_places && (heading == line || i < 4))) &&
		    take_header(reader, &fields)) {
			reader->separators = separator_choices[i];
			break;
		}
	}
	return err;
}

/* Spreadsheets save "Unicode text" as UTF-16, with a byte order mark. Returns NULL for a NUL. */
static char *decode(const char *bytes, size_t size)
{
	size_t room = 2 * size;
	char *text = xzalloc(room + 1), *end = text;

	if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2))) {
		iconv_t converter = iconv_open("UTF-8", "UTF-16");

		if (iconv(converter, (char **)&bytes, &size, &end, &room) == (size_t)-1)
			end++;
		iconv_close(converter);
	} else if (size) {
		end = mempcpy(text, bytes, size);
	}
	if (text + strlen(text) == end)
		return text;
	free(text);
	return NULL;
}

int coordinates_parse(const char *path, const char *bytes, size_t size, const struct roster *roster,
		      struct place *places, struct error *error)
{
	struct reader reader = { path, roster, places, .columns = { 1, 2, 3, [NAME] = 0 },
				 .nr_columns = NR_ROLES };
	char *text = decode(bytes, size);
	int err = 0;

	if (!text)
		return error_set(error, -EINVAL, "%s is not a text file", path);
	reader.scratch = xzalloc(strlen(text) + 2);
	for (char *rest = text; *rest && !err;) {
		char *line = rest, *end = line + strcspn(line, "\r\n");

		rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : !!end[0]);
		*end = '\0';
		reader.line++;
		err = take_line(&reader, line + (strncmp(line, BOM, 3) ? 0 : 3), error);
	}
	free(reader.scratch);
	free(text);
	if (err)
		return error_set(error, err, "%s:%u: %s", path, reader.line, error->text);
	if (!reader.nr_places && roster->count)
		return error_set(error, -EINVAL,
				 "%s places none of the nodes; a line reads like '%s 0 4 2'", path,
				 roster->names[0]);
	return 0;
}

int coordinates_read(const char *path, const struct roster *roster, struct place *places,
		     struct error *error)
{
	FILE *file = fopen(path, "re");
	struct buffer bytes = { 0 };
	int err;

	if (!file)
		return error_errno(error, "cannot open %s", path);
	while (!feof(file) && !ferror(file) && bytes.size <= COORDINATES_MAX_SIZE)
		bytes.size += fread(buffer_room(&bytes, 65536), 1, 65536, file);
	if (ferror(file))
		err = error_errno(error, "cannot read %s", path);
	else if (bytes.size > COORDINATES_MAX_SIZE)
		err = error_set(error, -EFBIG, "%s is larger than %u MiB", path,
				COORDINATES_MAX_SIZE >> 20);
	else
		err = coordinates_parse(path, bytes.data, bytes.size, roster, places, error);
	fclose(file);
	buffer_free(&bytes);
	return err;
}
