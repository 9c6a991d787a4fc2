// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The lines of LDMS's CSV store, and of kmetric's. */
#include <stdio.h>

#include "cli/import/rowset.h"
#include "cli/import/value.h"
#include "lib/clock.h"
#include "lib/log.h"

#define NO_COLUMN   (~0U)
#define MAX_COLUMNS 65536

enum key {
	KEY_TIME,
	KEY_MSEC,
	KEY_USEC,
	KEY_NODE,
	KEY_COMPONENT,
	KEY_JOB,
	KEY_APP,
	NR_KEYS
};

/* The second names are those of LDMS 2 and 3. */
static const char *const key_names[NR_KEYS][2] = {
	{ "Time", "timestamp" },
	{ "Time_msec" },
	{ "Time_usec" },
	{ "ProducerName", "producer" },
	{ "component_id", "CompId" },
	{ "job_id", "jobid" },
	{ "app_id" },
};

struct ldms {
	struct import *import;
	struct buffer header; /* its names, to know it again */
	u32 nr_columns;
	u32 keys[NR_KEYS];
	struct rowset **rowsets;
	u32 nr_rowsets;
	bool has_lists;	    /* then a sample has a line for each entry */
	struct origin last; /* of the last line that was taken */
	bool has_jitter;
	size_t last_length; /* of the last field of the line before */
};

static u32 key_column(const struct input *input, enum key key)
{
	for (u32 i = 0; i < input->nr_fields; i++)
		if (input_name_is(input->fields[i], key_names[key][0]) ||
		    (key_names[key][1] && input_name_is(input->fields[i], key_names[key][1])))
			return i;
	return NO_COLUMN;
}

bool ldms_is_header(const struct input *input)
{
	return (key_column(input, KEY_TIME) != NO_COLUMN ||
		key_column(input, KEY_MSEC) != NO_COLUMN) &&
	       (key_column(input, KEY_NODE) != NO_COLUMN ||
		key_column(input, KEY_COMPONENT) != NO_COLUMN);
}

/* With an @err it only frees. */
static int ldms_end_rowsets(struct ldms *ldms, int err, struct error *error)
{
	for (u32 i = 0; i < ldms->nr_rowsets; i++) {
		err = err ?: rowset_flush(ldms->rowsets[i], error);
		rowset_free(ldms->rowsets[i]);
	}
	ldms->nr_rowsets = 0;
	ldms->has_lists = false;
	ldms->last.node[0] = '\0';
	return err;
}

static bool names_end_with(char *const *names, u32 count, const char *before_value)
{
	return count >= 3 && names[count - 1] && !strcmp(names[count - 1], "value") &&
	       names[count - 2] && !strcmp(names[count - 2], before_value);
}

/* Blanks the names of the keys, and of the columns that have none. */
static int ldms_find_keys(struct ldms *ldms, char **names, struct error *error)
{
	struct input *input = &ldms->import->input;
	u32 count = ldms->nr_columns, nr_metrics = 0;

	for (u32 i = 0; i < count; i++) {
		names[i] = rowset_unescape(input->fields[i]);
		names[i] = *names[i] ? names[i] : NULL;
	}
	for (enum key key = 0; key < NR_KEYS; key++) {
		ldms->keys[key] = key_column(input, key);
		if (ldms->keys[key] != NO_COLUMN)
			names[ldms->keys[key]] = NULL;
	}
	/* Where even the keys are written as words, so are the other names. */
	if (ldms->keys[KEY_NODE] != NO_COLUMN &&
	    strchr(input_trim(input->fields[ldms->keys[KEY_NODE]]), ' '))
		for (u32 i = 0; i < count; i++)
			for (char *blank = names[i]; blank && (blank = strchr(blank, ' '));)
				*blank = '_';
	for (u32 i = 0; i < count; i++)
		nr_metrics += names[i] != NULL;
	if (names_end_with(names, count, "metric") && nr_metrics == 5)
		return error_set(error, -ENOTSUP, "applications' sets cannot be imported");
	if (names_end_with(names, count, "instance") && nr_metrics == 2 &&
	    !ldms->import->settings->set)
		return error_set(error, -ENOTSUP,
				 "a flat store's file has only part of a set: give --set");
	/* A set cannot be without metrics, and its samples still tell when each node was up. */
	if (!nr_metrics && ldms->keys[KEY_COMPONENT] != NO_COLUMN)
		names[ldms->keys[KEY_COMPONENT]] = "component";
	else if (!nr_metrics)
		return error_set(error, -EINVAL, "the header names no metric");
	return 0;
}

static int ldms_make_rowsets(struct ldms *ldms, const char *path, struct error *error)
{
	const struct import_settings *settings = ldms->import->settings;
	u32 count = ldms->nr_columns;
	struct place *places = xzalloc(count * sizeof(*places));
	char **names = xrealloc(NULL, count, sizeof(char *));
	char set[KMETRIC_SET_SIZE] = "";
	int err = ldms_find_keys(ldms, names, error);

	if (strcmp(path, "stdin"))
		names_of_file(path, set);
	err = err ?: names_place(settings, settings->set ?: set, names, count, places, error);
	ldms->rowsets = xrealloc((void *)ldms->rowsets, count, sizeof(struct rowset *));
	for (u32 i = 0; i < count && !err; i++) {
		if (!places[i].role)
			continue;
		err = rowset_new(ldms->import, places, i, count, &ldms->rowsets[ldms->nr_rowsets],
				 error);
		if (!err)
			ldms->has_lists |= rowset_is_list(ldms->rowsets[ldms->nr_rowsets++]);
	}
	free((void *)names);
	free(places);
	return err;
}

/* A header comes again whenever the store is restarted, and then may have other columns. */
static int ldms_take_header(struct ldms *ldms, struct error *error)
{
	struct input *input = &ldms->import->input;
	int err;

	if (ldms->header.data && ldms->header.size == input->cells.size &&
	    !memcmp(ldms->header.data, input->cells.data, input->cells.size))
		return 0;
	ldms->header.size = 0;
	buffer_add(&ldms->header, input->cells.data, input->cells.size);
	err = ldms_end_rowsets(ldms, 0, error);
	if (err)
		return err;
	ldms->nr_columns = input->nr_fields;
	while (!*input_trim(input->fields[ldms->nr_columns - 1]))
		ldms->nr_columns--;
	if (ldms->nr_columns > MAX_COLUMNS)
		err = error_set(error, -E2BIG, "it has more than %d columns", MAX_COLUMNS);
	else
		err = ldms_make_rowsets(ldms, input->path, error);
	return err ? error_set(error, err, "%s:%llu: %s", input->path,
			       (unsigned long long)input->number, error->text) :
		     0;
}

/* Leaves @number as it is if the column is absent or empty. */
static bool key_number(const struct ldms *ldms, enum key key, u64 *number, struct error *error)
{
	struct value value = { .type = VALUE_MISSING };

	if (ldms->keys[key] != NO_COLUMN)
		value = value_parse(ldms->import->input.fields[ldms->keys[key]], true);
	if (value.type == KMETRIC_U64)
		*number = value.bits;
	else if (value.type != VALUE_MISSING)
		return error_set(error, false, "%s is \"%.80s\", which is not a count",
				 key_names[key][0], value.text);
	return true;
}

/* Time_usec repeats the fraction of Time, and still has it where a spreadsheet has rounded Time. */
static bool ldms_time(const struct ldms *ldms, u64 *ns, struct error *error)
{
	u64 usec = ~0ULL, msec = ~0ULL, slack = NSEC_PER_SEC, exact;
	struct moment moment;
	const char *text;

	if (!key_number(ldms, KEY_USEC, &usec, error) || !key_number(ldms, KEY_MSEC, &msec, error))
		return false;
	if (ldms->keys[KEY_TIME] == NO_COLUMN) {
		*ns = msec * NSEC_PER_MSEC + (usec < 1000 ? usec * NSEC_PER_USEC : 0);
		return msec < INT64_MAX / NSEC_PER_MSEC ||
		       error_set(error, false, "Time_msec is not a time");
	}
	text = input_trim(ldms->import->input.fields[ldms->keys[KEY_TIME]]);
	if (!moment_parse(text, &moment))
		return error_set(error, false, "Time is \"%.80s\", which is not Unix seconds",
				 text);
	*ns = moment.early_ns;
	if (usec >= 1000000)
		return true;
	for (u32 i = 0; i < moment.nr_decimals && i < 9; i++)
		slack /= 10;
	exact = *ns - *ns % NSEC_PER_SEC + usec * NSEC_PER_USEC;
	if (exact >= *ns + slack && exact >= NSEC_PER_SEC)
		exact -= NSEC_PER_SEC;
	if (exact + slack > *ns && exact < *ns + slack)
		*ns = exact;
	return true;
}

static bool ldms_origin(struct ldms *ldms, struct origin *origin, struct error *error)
{
	u32 node_column = ldms->keys[ldms->keys[KEY_NODE] != NO_COLUMN ? KEY_NODE : KEY_COMPONENT];
	const char *node = rowset_unescape(ldms->import->input.fields[node_column]);

	*origin = (struct origin){ .job_id = KMETRIC_JOB_UNKNOWN };
	if (!ldms_time(ldms, &origin->wall_ns, error) ||
	    !key_number(ldms, KEY_COMPONENT, &origin->component_id, error) ||
	    !key_number(ldms, KEY_JOB, &origin->job_id, error))
		return false;
	if (!*node || name_copy(origin->node, sizeof(origin->node), node))
		return error_set(error, false, "a node's name has 1 to %d bytes, unlike \"%.100s\"",
				 KMETRIC_NODE_SIZE - 1, node);
	/* LDMS records when it woke, and kmetric the tick itself. */
	ldms->has_jitter |= origin->wall_ns % NSEC_PER_MSEC != 0;
	origin->tick_ns = origin->wall_ns;
	if (ldms->has_jitter)
		origin->tick_ns -= origin->wall_ns % ldms->import->settings->tick_ns;
	return true;
}

/* A writer that died, or is still at work, leaves a line with no end, whose last value may be cut. */
static bool ldms_is_torn(struct ldms *ldms)
{
	const struct input *input = &ldms->import->input;
	bool is_torn = input->lacks_end &&
		       (input->nr_fields < ldms->nr_columns ||
			strlen(input->fields[input->nr_fields - 1]) < ldms->last_length);

	ldms->last_length = strlen(input->fields[input->nr_fields - 1]);
	if (is_torn)
		log_warn("%s:%llu: the last line seems cut short, and is left out; "
			 "if it is whole, end it with a newline",
			 input->path, (unsigned long long)input->number);
	return is_torn;
}

/* The columns that are in no list are the same on each line of a sample. */
static bool ldms_has_news(const struct ldms *ldms, const struct origin *origin, u32 rowset)
{
	return !ldms->has_lists || rowset_is_list(ldms->rowsets[rowset]) ||
	       origin->wall_ns != ldms->last.wall_ns || strcmp(origin->node, ldms->last.node);
}

static bool ldms_parse(struct ldms *ldms, struct origin *origin, struct error *error)
{
	struct input *input = &ldms->import->input;
	u32 count = input->nr_fields;

	while (count > ldms->nr_columns && !*input_trim(input->fields[count - 1]))
		count--;
	if (count != ldms->nr_columns)
		return error_set(error, false, "it has %u fields, and the header %u", count,
				 ldms->nr_columns);
	if (!ldms_origin(ldms, origin, error))
		return false;
	for (u32 i = 0; i < ldms->nr_rowsets; i++)
		if (ldms_has_news(ldms, origin, i) &&
		    !rowset_parse(ldms->rowsets[i], input->fields, error))
			return false;
	return true;
}

static int ldms_take_line(struct ldms *ldms, struct error *error)
{
	struct input *input = &ldms->import->input;
	struct origin origin;
	int err = 0;

	if (!strchr("0123456789", input->fields[0][0]) && !input->lacks_end &&
	    ldms_is_header(input))
		return ldms_take_header(ldms, error);
	if ((input->fields[0][0] == '#' && input->nr_fields < ldms->nr_columns) ||
	    ldms_is_torn(ldms))
		return 0;
	if (!ldms_parse(ldms, &origin, error)) {
		input_reject(input, "%s", error->text);
		return 0;
	}
	for (u32 i = 0; i < ldms->nr_rowsets && !err; i++)
		if (ldms_has_news(ldms, &origin, i))
			err = rowset_add(ldms->rowsets[i], &origin, error);
	ldms->last = origin;
	return err;
}

int ldms_read(struct import *import, struct error *error)
{
	struct ldms ldms = { .import = import };
	int err = ldms_take_header(&ldms, error);

	import->input.has_quotes = true;
	while (!err && input_row(&import->input))
		err = ldms_take_line(&ldms, error);
	err = ldms_end_rowsets(&ldms, err, error);
	free((void *)ldms.rowsets);
	buffer_free(&ldms.header);
	return err;
}
