// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/status_text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "cli/show.h"
#include "lib/hostlist.h"
#include "lib/xalloc.h"

/* A longer list of producers is grouped, and a longer list of groups is cut. */
#define MAX_LINES   24
#define MAX_NAMES   48 /* characters of a group's folded names */
#define MAX_COLUMNS 24

static bool is_seconds(const char *key)
{
	size_t length = strlen(key);

	return length > 2 && !strcmp(key + length - 2, "_s");
}

static bool is_scalar(const json_t *value)
{
	return !json_is_array(value) && !json_is_object(value);
}

static const char *string_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static bool is_healthy(const json_t *object)
{
	return json_is_true(json_object_get(object, "healthy"));
}

static const char *show_scalar(char out[SHOW_SIZE], const char *key, const json_t *value)
{
	if (json_is_string(value) && json_string_length(value))
		return text_printable(out, SHOW_SIZE, json_string_value(value), SHOW_SIZE);
	if (json_is_boolean(value))
		return json_is_true(value) ? "yes" : "no";
	if (!json_is_number(value))
		return "-";
	if (is_seconds(key))
		return show_seconds(out, json_number_value(value));
	if (json_is_integer(value))
		return show_number(out, KMETRIC_S64, json_integer_value(value));
	snprintf(out, SHOW_SIZE, "%.4g", json_real_value(value));
	return out;
}

/* A key without its unit. */
static char *show_key(char out[SHOW_SIZE], const char *key)
{
	return text_printable(out, SHOW_SIZE, key, strlen(key) - (is_seconds(key) ? 2 : 0));
}

/* Counts add up. Of times, the group shows the worst. */
static void merge(json_t *group, json_t *member)
{
	const char *key;
	json_t *value;

	json_object_foreach(member, key, value) {
		json_t *total = json_object_get(group, key);

		if (!json_is_number(value))
			continue;
		if (json_is_integer(total) && json_is_integer(value) && !is_seconds(key))
			json_integer_set(total, (u64)json_integer_value(total) +
							json_integer_value(value));
		else if (!json_is_number(total) ||
			 fabs(json_number_value(value)) > fabs(json_number_value(total)))
			json_object_set_new(group, key, json_copy(value));
	}
}

/* What the members of a group have in common. */
static char *group_key(json_t *member)
{
	char *text = xstrdup("");
	const char *key;
	json_t *value;

	json_object_foreach(member, key, value) {
		char *longer;

		if (!strcmp(key, "name") || !(json_is_string(value) || json_is_true(value)))
			continue;
		longer = xasprintf("%s\n%s=%s", text, key, string_of(member, key));
		free(text);
		text = longer;
	}
	return text;
}

static void name_group(json_t *group, const json_t *members)
{
	size_t count = json_array_size(members), cut = MAX_NAMES;
	const char **names = xrealloc(NULL, count, sizeof(*names));
	char *folded;

	for (size_t i = 0; i < count; i++)
		names[i] = string_of(json_array_get(members, i), "name");
	hostlist_sort(names, count);
	folded = hostlist_fold(names, count);
	if (count > 1 && strlen(folded) > MAX_NAMES + strlen(",...")) {
		while (cut > MAX_NAMES / 2 && folded[cut] != ',')
			cut--;
		memcpy(folded + cut, ",...", sizeof(",..."));
	}
	json_object_set_new(group, "name", control_string(folded));
	json_object_set_new(group, "count", json_integer(count));
	free(folded);
	free(names);
}

/* Trouble first, and the larger group before the smaller. */
static int compare_groups(const void *left, const void *right)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	int order = is_healthy(json_array_get(a, 0)) - is_healthy(json_array_get(b, 0));

	return order ? order : (int)json_array_size(b) - (int)json_array_size(a);
}

/* Returns a line for each of the first groups, and how many members those leave out. */
static json_t *group_members(json_t *array, size_t *nr_hidden)
{
	json_t **groups = xrealloc(NULL, json_array_size(array), sizeof(*groups));
	json_t *index = json_object(), *lines = json_array(), *member;
	size_t count = 0, i;

	json_array_foreach(array, i, member) {
		char *key = group_key(member);

		if (!json_object_get(index, key))
			json_object_set_new_nocheck(index, key, groups[count++] = json_array());
		json_array_append(json_object_get(index, key), member);
		free(key);
	}
	qsort(groups, count, sizeof(*groups), compare_groups);
	*nr_hidden = json_array_size(array);
	for (size_t g = 0; g < MIN(count, MAX_LINES); g++) {
		json_t *line = json_deep_copy(json_array_get(groups[g], 0));

		for (i = 1; i < json_array_size(groups[g]); i++)
			merge(line, json_array_get(groups[g], i));
		name_group(line, groups[g]);
		json_array_append_new(lines, line);
		*nr_hidden -= json_array_size(groups[g]);
	}
	json_decref(index);
	free(groups);
	return lines;
}

struct table {
	struct column {
		const char *key;
		int width;
		bool is_number;
	} columns[MAX_COLUMNS];
	u32 nr_columns;
};

static void table_fit(struct table *table, const char *key, const json_t *value)
{
	struct column *column = table->columns;
	char text[SHOW_SIZE];

	if (!value || !is_scalar(value) || !strcmp(key, "healthy") || !strcmp(key, "reason"))
		return;
	while (column < table->columns + table->nr_columns && strcmp(column->key, key))
		column++;
	if (column == table->columns + MAX_COLUMNS)
		return;
	if (column == table->columns + table->nr_columns) {
		*column = (struct column){ key, strlen(show_key(text, key)), false };
		table->nr_columns++;
	}
	column->width = MAX(column->width, (int)strlen(show_scalar(text, key, value)));
	column->is_number |= json_is_number(value);
}

/* A NULL @line is the heading. */
static void table_print_line(const struct table *table, const json_t *line)
{
	const char *reason = line ? string_of(line, "reason") : "";
	char text[SHOW_SIZE];
	int padding = 0;

	putchar(!line || is_healthy(line) ? ' ' : '!');
	for (u32 i = 0; i < table->nr_columns; i++) {
		const struct column *column = &table->columns[i];
		const char *cell = text;

		if (line)
			cell = show_scalar(text, column->key, json_object_get(line, column->key));
		else
			for (char *p = show_key(text, column->key); *p; p++)
				*p = toupper((u8)*p);
		printf("%*s%*s", padding + 1, "", column->is_number ? column->width : 0, cell);
		padding = 1 + (column->is_number ? 0 : column->width - (int)strlen(cell));
	}
	putchar('\n');
	if (*reason) {
		fputs("      ", stdout);
		show_line(reason);
	}
}

static void print_table(json_t *lines)
{
	static const char *const leading[] = { "name", "count", "state" };
	struct table table = { 0 };
	json_t *line, *value;
	const char *key;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(leading); i++)
		table_fit(&table, leading[i],
			  json_object_get(json_array_get(lines, 0), leading[i]));
	json_array_foreach(lines, i, line)
		json_object_foreach(line, key, value)
			table_fit(&table, key, value);
	table_print_line(&table, NULL);
	json_array_foreach(lines, i, line)
		table_print_line(&table, line);
}

static void print_array(const char *key, json_t *array, bool all)
{
	size_t count = json_array_size(array), nr_healthy = 0, nr_hidden = 0;
	bool is_grouped = !all && count > MAX_LINES && !strcmp(key, "producers");
	json_t *lines = is_grouped ? group_members(array, &nr_hidden) : json_incref(array);
	char text[SHOW_SIZE];

	for (size_t i = 0; i < count; i++)
		nr_healthy += is_healthy(json_array_get(array, i));
	printf("\n%s: %zu of %zu healthy\n", show_key(text, key), nr_healthy, count);
	print_table(lines);
	if (nr_hidden)
		printf("  and %zu more, which -v shows\n", nr_hidden);
	json_decref(lines);
}

void status_print(json_t *status, bool all)
{
	static const char *const heading[] = { "program", "version", "name" };
	json_t *rest = json_copy(status), *value;
	char name[SHOW_SIZE], text[SHOW_SIZE];
	const char *key;

	for (size_t i = 0; i < ARRAY_SIZE(heading); i++) {
		printf("%s%s", show_scalar(text, "", json_object_get(status, heading[i])),
		       (const char *[]){ " ", " on ", ": " }[i]);
		json_object_del(rest, heading[i]);
	}
	puts(is_healthy(status) ? "healthy" : "NOT HEALTHY");
	json_object_del(rest, "healthy");
	json_object_foreach(rest, key, value)
		if (is_scalar(value))
			printf("  %-14s %s\n", show_key(name, key), show_scalar(text, key, value));
	json_object_foreach(rest, key, value)
		if (json_array_size(value))
			print_array(key, value, all);
	json_decref(rest);
}
