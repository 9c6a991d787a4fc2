// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/options_table.h"

#include <assert.h>
#include <strings.h>

#include "lib/text.h"
#include "lib/xalloc.h"

const char *options_nearest(const struct option_spec *table, const char *word)
{
	u32 best = strlen(word) / 3 + 2;
	const char *nearest = NULL;

	for (; table->name; table++) {
		u32 distance = text_distance(word, table->name);

		if (distance < best) {
			best = distance;
			nearest = table->name;
		}
	}
	return nearest;
}

static int set_choice(const struct option_spec *spec, const char *text, u32 *field,
		      struct error *error)
{
	const char *word = spec->arg;

	for (u32 index = 0; *word; index++) {
		size_t length = strcspn(word, "|");

		if (length == strlen(text) && !strncasecmp(word, text, length)) {
			*field = index;
			return 0;
		}
		word += length + !!word[length];
	}
	return error_set(error, -EINVAL, "'%.80s' is not one of %s", text, spec->arg);
}

static int set_quantity(const struct option_spec *spec, const char *text, u64 *field,
			struct error *error)
{
	bool is_time = spec->type == OPTION_TYPE_DURATION;
	int err = is_time ? parse_duration(text, field, error) : parse_size(text, field, error);
	const char *side;
	u64 bound;

	if (err || (*field >= spec->min && (!spec->max || *field <= spec->max)))
		return err;
	side = *field < spec->min ? "below the minimum" : "above the maximum";
	bound = *field < spec->min ? spec->min : spec->max;
	if (is_time)
		return error_set(error, -ERANGE, "%s is %s, %s", text, side, duration_text(bound));
	return error_set(error, -ERANGE, "%s is %s, %llu bytes", text, side, bound);
}

static int set_field(const struct option_spec *spec, const char *text, void *field,
		     struct error *error)
{
	if (!*text && spec->type != OPTION_TYPE_LIST)
		return error_set(error, -EINVAL, "the value is empty");
	switch (spec->type) {
	case OPTION_TYPE_FLAG:
		return parse_bool(text, field, error);
	case OPTION_TYPE_UINT:
		return parse_uint(text, spec->min, spec->max ? spec->max : ~0ULL, field, error);
	case OPTION_TYPE_DURATION:
	case OPTION_TYPE_SIZE:
		return set_quantity(spec, text, field, error);
	case OPTION_TYPE_CHOICE:
		return set_choice(spec, text, field, error);
	case OPTION_TYPE_STRING:
		free(*(char **)field);
		*(char **)field = xstrdup(text);
		break;
	case OPTION_TYPE_LIST:
		parse_list(text, field);
		break;
	case OPTION_TYPE_REPEATED:
		string_list_add(field, text);
		break;
	}
	return 0;
}

int option_source_set(struct option_source *source, const struct option_spec *spec,
		      const char *value, const char *origin, struct error *error)
{
	const char **first = &source->origins[spec - source->table];
	void *field = (char *)source->values + spec->offset;
	int err;

	if (!*first) {
		*first = origin;
		if (option_is_list(spec))
			string_list_free(field);
	}
	err = set_field(spec, value, field, error);
	return err || !spec->check ? err : spec->check(value, error);
}

int options_preset(const struct option_spec *table, void *values, struct error *error)
{
	for (const struct option_spec *spec = table; spec->name; spec++) {
		assert(spec - table < OPTIONS_MAX);
		if (spec->preset &&
		    set_field(spec, spec->preset, (char *)values + spec->offset, error))
			return error_set(error, -EINVAL, "default of %s: %s", spec->name,
					 error->text);
	}
	return 0;
}

static int refuse_key(const struct option_spec *table, const struct config_entry *entry,
		      struct error *error)
{
	const char *nearest = options_nearest(table, entry->key);

	error_format(error, "%s: unknown key '%s'", entry->origin, entry->key);
	if (nearest)
		error_format(error, "%s; did you mean '%s'?", error->text, nearest);
	return -EINVAL;
}

int option_source_read(struct option_source *source, const struct config_section *section,
		       struct config_section *rest, struct error *error)
{
	for (u32 i = 0; i < section->nr_entries; i++) {
		const struct config_entry *entry = &section->entries[i];
		const struct option_spec *spec = source->table;
		const char *first;
		int err;

		while (spec->name && strcmp(spec->name, entry->key))
			spec++;
		if (!spec->name) {
			if (!rest)
				return refuse_key(source->table, entry, error);
			config_section_add(rest, entry->key, entry->value, entry->origin);
			continue;
		}
		first = source->origins[spec - source->table];
		if (first && !option_is_list(spec))
			return error_set(error, -EINVAL, "%s: '%s' is already set at %s",
					 entry->origin, entry->key, first);
		err = option_source_set(source, spec, entry->value, entry->origin, error);
		if (err)
			return error_set(error, err, "%s: %s: %s", entry->origin, entry->key,
					 error->text);
	}
	return 0;
}

int options_apply(const struct option_spec *table, const struct config_section *section,
		  void *values, struct config_section *rest, struct error *error)
{
	struct option_source source = { .table = table, .values = values };
	int err = options_preset(table, values, error);

	return err ? err : option_source_read(&source, section, rest, error);
}

void options_release(const struct option_spec *table, void *values)
{
	for (; table->name; table++) {
		void *field = (char *)values + table->offset;

		if (option_is_list(table)) {
			string_list_free(field);
		} else if (table->type == OPTION_TYPE_STRING) {
			free(*(char **)field);
			*(char **)field = NULL;
		}
	}
}
