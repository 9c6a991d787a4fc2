// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Slurm's accounting records, from sacct: parsable, as CSV, or in columns of fixed width. */
#include <math.h>
#include <stdio.h>

#include "cli/import/import.h"
#include "cli/import/value.h"
#include "lib/clock.h"
#include "lib/hostlist.h"

#define NO_COLUMN   (~0U)
#define MAX_COLUMNS 256
/* A smaller number is a spreadsheet's count of days. */
#define MIN_TIME_NS (100000 * NSEC_PER_SEC)
#define DIGITS	    "0123456789"

enum key {
	KEY_ID,
	KEY_RAW_ID,
	KEY_NAME,
	KEY_USER,
	KEY_UID,
	KEY_ACCOUNT,
	KEY_PARTITION,
	KEY_STATE,
	KEY_EXIT_CODE,
	KEY_SUBMIT,
	KEY_START,
	KEY_END,
	KEY_ELAPSED,
	KEY_NR_NODES,
	KEY_NR_CPUS,
	KEY_NODE_LIST,
	NR_KEYS
};

static const char *const key_names[NR_KEYS][2] = {
	{ "JobID" },
	{ "JobIDRaw" },
	{ "JobName" },
	{ "User" },
	{ "UID" },
	{ "Account" },
	{ "Partition" },
	{ "State" },
	{ "ExitCode" },
	{ "Submit" },
	{ "Start" },
	{ "End" },
	{ "ElapsedRaw", "Elapsed" },
	{ "NNodes", "AllocNodes" },
	{ "NCPUS", "AllocCPUS" },
	{ "NodeList" },
};

/* Users write these, and sacct does not quote them, so they may hold its separator. */
static const char *const free_texts[] = { "JobName", "Constraints",  "Comment", "SubmitLine",
					  "WorkDir", "AdminComment", "Extra" };

struct sacct {
	struct import *import;
	u32 nr_columns;
	u32 keys[NR_KEYS];
	u32 free_columns[ARRAY_SIZE(free_texts)];
	u32 widths[MAX_COLUMNS]; /* if the first is not 0 */

	struct buffer cells;
	char *values[NR_KEYS]; /* NULL if absent, unknown or cut */
	struct history_job job;
	struct string_list nodes;
	u32 uid;
};

static u32 column_of(const struct input *input, const char *name)
{
	for (u32 i = 0; name && i < input->nr_fields; i++)
		if (input_name_is(input->fields[i], name))
			return i;
	return NO_COLUMN;
}

bool sacct_is_header(const struct input *input)
{
	u32 nr_known = 0;

	for (enum key key = 0; key < NR_KEYS; key++)
		nr_known += column_of(input, key_names[key][0]) != NO_COLUMN ||
			    column_of(input, key_names[key][1]) != NO_COLUMN;
	return nr_known > 1 && input->nr_fields <= MAX_COLUMNS &&
	       (column_of(input, "JobID") != NO_COLUMN ||
		column_of(input, "JobIDRaw") != NO_COLUMN);
}

static void sacct_take_header(struct sacct *sacct)
{
	struct input *input = &sacct->import->input;

	sacct->nr_columns = input->nr_fields;
	for (enum key key = 0; key < NR_KEYS; key++) {
		sacct->keys[key] = column_of(input, key_names[key][0]);
		if (sacct->keys[key] == NO_COLUMN)
			sacct->keys[key] = column_of(input, key_names[key][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(free_texts); i++)
		sacct->free_columns[i] = column_of(input, free_texts[i]);
	input->has_quotes = input->separator != INPUT_BLANKS &&
			    (input->separator != '|' || strchr(input->line, '"'));
}

/* Under its header, the fixed format has a run of dashes as wide as each column. */
static bool sacct_take_widths(struct sacct *sacct)
{
	const struct input *input = &sacct->import->input;

	if (input->line[strspn(input->line, "- ")] || input->nr_fields != sacct->nr_columns)
		return false;
	for (u32 i = 0; i < input->nr_fields; i++)
		sacct->widths[i] = strlen(input->fields[i]);
	return true;
}

static void cell_add(struct sacct *sacct, size_t *starts, u32 column, const char *text,
		     size_t length)
{
	starts[column] = sacct->cells.size;
	buffer_add(&sacct->cells, text, length);
	buffer_add(&sacct->cells, "", 1);
}

static bool is_unknown(const char *text)
{
	return !strcasecmp(text, "Unknown") || !strcasecmp(text, "None") ||
	       !strcasecmp(text, "None assigned") || !strcasecmp(text, "INVALID") ||
	       !strcasecmp(text, "N/A") || !strcasecmp(text, "NA") || !strcasecmp(text, "NULL");
}

/* Fills sacct->values. Fields beyond the header's number are taken to be part of column @wide. */
static void sacct_cut(struct sacct *sacct, u32 wide)
{
	const struct input *input = &sacct->import->input;
	size_t starts[MAX_COLUMNS] = { 0 }, at = 0;

	sacct->cells.size = 0;
	for (u32 i = 0, field = 0; i < sacct->nr_columns; i++) {
		if (sacct->widths[0]) {
			cell_add(sacct, starts, i, input->line + at,
				 MIN(sacct->widths[i], input->length - at));
			at = MIN(at + sacct->widths[i] + 1, input->length);
			continue;
		}
		cell_add(sacct, starts, i, input->fields[field], strlen(input->fields[field]));
		for (field++; i == wide && input->nr_fields - field >= sacct->nr_columns - i;
		     field++) {
			sacct->cells.data[sacct->cells.size - 1] = input->separator;
			buffer_add(&sacct->cells, input->fields[field],
				   strlen(input->fields[field]) + 1);
		}
	}
	for (enum key key = 0; key < NR_KEYS; key++) {
		u32 column = sacct->keys[key];
		char *text = column == NO_COLUMN ? "" :
						   input_trim(sacct->cells.data + starts[column]);

		sacct->values[key] = !*text || (key > KEY_PARTITION && is_unknown(text)) ? NULL :
											   text;
	}
}

/* The fixed format ends a value that does not fit with a plus. */
static bool is_cut(const struct sacct *sacct, enum key key)
{
	const char *text = sacct->values[key];

	return text && sacct->widths[0] && strlen(text) == sacct->widths[sacct->keys[key]] &&
	       text[strlen(text) - 1] == '+';
}

static bool refuse(const struct sacct *sacct, enum key key, const char *what, struct error *error)
{
	return error_set(error, false, "%s is \"%.80s\", which is %s", key_names[key][0],
			 sacct->values[key] ?: "",
			 is_cut(sacct, key) ? "cut short: run sacct with -P" : what);
}

/*
 * Samples carry the id that JobIDRaw shows. Without that, 7_3 and 7+1 get a negative id, which the
 * store gives up when a later import brings the real one. The range 7_[1-3,9] is job 7's record.
 */
static bool sacct_id(struct sacct *sacct, struct error *error)
{
	enum key key = sacct->values[KEY_RAW_ID] ? KEY_RAW_ID : KEY_ID;
	const char *text = sacct->values[key] ?: "";
	char *end;
	u64 id = strtoull(text, &end, 10), part;

	sacct->job.job_id = id;
	sacct->job.label = is_cut(sacct, KEY_ID) ? NULL : sacct->values[KEY_ID];
	if (!id || id > UINT32_MAX || !strspn(text, DIGITS))
		return refuse(sacct, key, "not a job's id", error);
	if (!*end || !strncmp(end, "_[", 2) || !strcmp(end, "+0"))
		return true;
	if (!strchr("_+", *end) || !end[1] || end[1 + strspn(end + 1, DIGITS)])
		return refuse(sacct, key, "not a job's id", error);
	part = strtoull(end + 1, NULL, 10);
	sacct->job.job_id = -(id << 24 | part);
	return part < 1 << 24 || refuse(sacct, key, "not a job's id", error);
}

/* sacct writes 2048 as 2K. */
static bool sacct_count(const struct sacct *sacct, enum key key, u32 *count, struct error *error)
{
	char *text = sacct->values[key], *end;
	struct value value;
	double number;

	if (!text)
		return true;
	number = strtod(text, &end);
	if (end > text && (!strcmp(end, "K") || !strcmp(end, "M"))) {
		number *= *end == 'K' ? 1 << 10 : 1 << 20;
	} else {
		value = value_parse(text, true);
		number = value.type == KMETRIC_U64 ? (double)value.bits : -1;
	}
	if (!(number >= 0 && number <= UINT32_MAX))
		return refuse(sacct, key, "not a count", error);
	*count = lround(number);
	return true;
}

/* Seconds, or [DAYS-][HOURS:]MINUTES:SECONDS. */
static bool elapsed_parse(const char *text, u64 *ns)
{
	u64 days = 0, seconds = 0;

	for (char *end; strspn(text, DIGITS); text = end + 1) {
		u64 number = strtoul(text, &end, 10);

		if (*end == '-')
			days = number;
		else
			seconds = seconds * 60 + number;
		*ns = (days * 86400 + seconds) * NSEC_PER_SEC;
		if (*end != '-' && *end != ':')
			return !*end || *end == '.';
	}
	return false;
}

static bool sacct_times(struct sacct *sacct, struct error *error)
{
	struct moment moments[KEY_END + 1] = { 0 };
	const struct moment *start = &moments[KEY_START], *end = &moments[KEY_END];
	const char *state = sacct->job.state;
	struct history_job *job = &sacct->job;
	u64 elapsed = 0;

	for (enum key key = KEY_SUBMIT; key <= KEY_END; key++)
		if (sacct->values[key] && (!moment_parse(sacct->values[key], &moments[key]) ||
					   moments[key].early_ns < MIN_TIME_NS))
			return refuse(sacct, key, "not YYYY-MM-DDTHH:MM:SS in this time zone",
				      error);
	if (sacct->values[KEY_ELAPSED] && !elapsed_parse(sacct->values[KEY_ELAPSED], &elapsed))
		return refuse(sacct, KEY_ELAPSED, "not a duration", error);
	/* In the hour that repeats, the time elapsed tells which of the two it was. */
	job->submit_ns = moments[KEY_SUBMIT].early_ns;
	job->start_ns = start->early_ns;
	if (start->early_ns + elapsed != end->early_ns && start->late_ns + elapsed == end->late_ns)
		job->start_ns = start->late_ns;
	job->end_ns = end->early_ns;
	if (job->start_ns + elapsed == end->late_ns || job->end_ns < job->start_ns)
		job->end_ns = end->late_ns;
	if (sacct->keys[KEY_END] == NO_COLUMN && job->start_ns && sacct->values[KEY_ELAPSED] &&
	    state && strcmp(state, "RUNNING") && strcmp(state, "SUSPENDED"))
		job->end_ns = job->start_ns + elapsed;
	return true;
}

static bool sacct_nodes(struct sacct *sacct, struct error *error)
{
	struct history_job *job = &sacct->job;

	string_list_free(&sacct->nodes);
	if (!sacct->values[KEY_NODE_LIST] || is_cut(sacct, KEY_NODE_LIST) ||
	    !strncmp(sacct->values[KEY_NODE_LIST], "None ", strlen("None ")))
		return true;
	job->node_list = sacct->values[KEY_NODE_LIST];
	if (hostlist_expand(job->node_list, &sacct->nodes, error))
		return error_set(error, false, "NodeList: %s", error->text);
	job->nodes = sacct->nodes.items;
	job->nr_nodes = job->nr_listed = sacct->nodes.count;
	return true;
}

static const char *sacct_state(struct sacct *sacct)
{
	static const char *const long_states[] = { "CANCELLED", "OUT_OF_MEMORY", "CONFIGURING" };
	char *state = sacct->values[KEY_STATE];

	for (size_t i = 0; i < ARRAY_SIZE(long_states) && is_cut(sacct, KEY_STATE); i++)
		if (!strncmp(state, long_states[i], MIN(strlen(state) - 1, strlen(long_states[i]))))
			return long_states[i];
	/* CANCELLED by 1000 */
	if (state)
		state[strcspn(state, " ")] = '\0';
	return state;
}

/* A spreadsheet's row of totals has the sum of the ids, and counts. */
static bool sacct_has_substance(const struct sacct *sacct, struct error *error)
{
	static const enum key keys[] = { KEY_STATE, KEY_SUBMIT, KEY_START, KEY_USER,
					 KEY_NODE_LIST };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (sacct->values[keys[i]])
			return true;
	return (sacct->keys[KEY_STATE] == NO_COLUMN && sacct->keys[KEY_SUBMIT] == NO_COLUMN) ||
	       error_set(error, false, "it is no job: it has no state, time, user or node");
}

static bool sacct_parse(struct sacct *sacct, struct error *error)
{
	char *const *values = sacct->values;

	sacct->job = (struct history_job){
		.name = values[KEY_NAME],
		.user = values[KEY_USER],
		.account = values[KEY_ACCOUNT],
		.partition = values[KEY_PARTITION],
		.state = sacct_state(sacct),
		.exit_code = values[KEY_EXIT_CODE],
		.uid = values[KEY_UID] ? &sacct->uid : NULL,
	};
	return sacct_id(sacct, error) && sacct_has_substance(sacct, error) &&
	       sacct_times(sacct, error) && sacct_count(sacct, KEY_UID, &sacct->uid, error) &&
	       sacct_count(sacct, KEY_NR_NODES, &sacct->job.nr_nodes, error) &&
	       sacct_count(sacct, KEY_NR_CPUS, &sacct->job.nr_cpus, error) &&
	       sacct_nodes(sacct, error);
}

/* 7.batch, 7_3.0, and 12345678.ba+ in the fixed format. */
static bool sacct_is_step(const struct sacct *sacct)
{
	const char *id = sacct->values[KEY_ID] ?: sacct->values[KEY_RAW_ID];

	return id && strspn(id, DIGITS) && strchr(id, '.');
}

static bool sacct_is_free(const struct sacct *sacct, u32 column)
{
	for (size_t i = 0; i < ARRAY_SIZE(free_texts); i++)
		if (sacct->free_columns[i] == column)
			return true;
	return false;
}

/* Returns 1 for a job, 0 for a step, and -EINVAL for a bad row. */
static int sacct_take_row(struct sacct *sacct, struct error *error)
{
	struct input *input = &sacct->import->input;
	struct error later;
	bool has_failed = false;

	while (!sacct->widths[0] && input->nr_fields < sacct->nr_columns &&
	       sacct_is_free(sacct, input->nr_fields - 1) && input_extend(input))
		;
	while (input->has_quotes && input->nr_fields > sacct->nr_columns &&
	       !*input->fields[input->nr_fields - 1])
		input->nr_fields--;
	if (sacct->widths[0] || input->nr_fields == sacct->nr_columns) {
		sacct_cut(sacct, NO_COLUMN);
		return sacct_is_step(sacct) ? 0 : sacct_parse(sacct, error) ? 1 : -EINVAL;
	}
	error_format(error, "it has %u fields, and the header %u", input->nr_fields,
		     sacct->nr_columns);
	if (input->nr_fields < sacct->nr_columns || input->separator != '|' || input->has_quotes)
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(free_texts); i++) {
		if (sacct->free_columns[i] == NO_COLUMN)
			continue;
		sacct_cut(sacct, sacct->free_columns[i]);
		if (sacct_is_step(sacct))
			return 0;
		if (sacct_parse(sacct, has_failed ? &later : error))
			return 1;
		has_failed = true;
	}
	return -EINVAL;
}

int sacct_read(struct import *import, struct error *error)
{
	struct sacct sacct = { .import = import };
	struct input *input = &import->input;
	int result = 0;

	sacct_take_header(&sacct);
	while (result >= 0 && input_row(input)) {
		if (!strspn(input->fields[0], DIGITS) && sacct_is_header(input)) {
			sacct_take_header(&sacct);
			continue;
		}
		if ((input->separator == INPUT_BLANKS && sacct_take_widths(&sacct)) ||
		    (input->line[0] == '#' && input->nr_fields < sacct.nr_columns))
			continue;
		result = sacct_take_row(&sacct, error);
		if (result < 0) {
			input_reject(input, "%s", error->text);
			result = 0;
		} else if (result) {
			result = history_add_job(import->history, &sacct.job, error);
			import->nr_read++;
			import->nr_new += result > 0;
		}
	}
	string_list_free(&sacct.nodes);
	buffer_free(&sacct.cells);
	return MIN(result, 0);
}
