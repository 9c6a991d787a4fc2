// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Samplers that are defined by configuration alone, for files of one value or of lines with a
 * name and a value. The definitions for Cray machines are such configurations, built in.
 */
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "collector/mset.h"
#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"
#include "lib/parse.h"

#define FILES_LABEL_SIZE 32
#define MAX_FILES	 16384
#define WILDCARDS	 "*?[{"
#define BYTE_ORDER_MARK	 "\xef\xbb\xbf"
/* A double holds every whole number up to this one. */
#define MAX_EXACT (1ULL << 53)

enum {
	KEY_FILES,
	KEY_METRICS,
	KEY_COUNTERS,
	KEY_UNITS,
	KEY_ROWS,
	KEY_PRIVATE,
	NR_KEYS
};

static const struct sampler_option keys[NR_KEYS + 1] = {
	{ "files", "paths, with wildcards; a folder that a wildcard matches names a row" },
	{ "metrics", "patterns of the names to keep (default: all)" },
	{ "counters", "patterns of the names that are counters; the others are gauges" },
	{ "units", "PATTERN=UNIT, for values that no unit follows in their file" },
	{ "rows", "no puts all values in one row (default: yes)" },
	{ "private", "yes keeps the set from the node's other users (default: no)" },
};

static const struct definition {
	const struct sampler_ops *ops;
	const char *values[NR_KEYS];
} definitions[] = {
	{ &gpcdr_sampler,
	  {
		  [KEY_FILES] = "/sys/devices/virtual/gni/gpcdr0/metricsets/*/metrics",
		  [KEY_METRICS] = "!timestamp *",
		  [KEY_COUNTERS] = "!*linkstatus* *",
		  [KEY_ROWS] = "no",
	  } },
	{ &slingshot_sampler,
	  {
		  /* Of the more than a thousand files of a NIC: traffic, congestion and errors. */
		  [KEY_FILES] = "/sys/class/cxi/cxi*/device/telemetry/"
				"{hni_sts_?x_{ok,bad}_octets,hni_?x_paused_[01],"
				"hni_pkts_{sent,recv}_by_tc_[01],hni_pcs_{,un}corrected_cw,"
				"pct_{spt,sct}_timeouts}",
		  [KEY_COUNTERS] = "*",
		  [KEY_UNITS] = "*_octets=B",
	  } },
	{ &pm_counters_sampler,
	  {
		  [KEY_FILES] =
			  "/sys/cray/pm_counters/{*energy,*power,*power_cap,*_temp,freshness}",
		  [KEY_COUNTERS] = "*energy freshness",
	  } },
};

struct input {
	char label[NAME_MAX + 1];
	const char *path;
	struct sampler_file *file;
};

struct files {
	struct string_list words[KEY_ROWS]; /* of the keys that are lists */
	bool has_rows;
	bool is_private;
	VECTOR(struct input) inputs;
};

static const char *files_value(const struct sampler *sampler, u32 key)
{
	const char *value = sampler_option(sampler, keys[key].name);

	for (size_t i = 0; !value && i < ARRAY_SIZE(definitions); i++)
		if (!strcmp(definitions[i].ops->name, sampler_name(sampler)))
			value = definitions[i].values[key];
	return value;
}

/* Blanks and commas separate words, but not within braces. */
static void split_words(const char *text, struct string_list *words)
{
	char *copy = xstrdup(text), *word = copy;
	bool ended = false;
	int depth = 0;

	for (char *p = copy; !ended; p++) {
		depth += (*p == '{') - (*p == '}');
		ended = !*p;
		if (!ended && (depth > 0 || (scan_in_word(*p) && *p != ',')))
			continue;
		*p = 0;
		if (*word)
			string_list_add(words, word);
		word = p + 1;
	}
	free(copy);
}

static bool has_wild_folder(const char *pattern)
{
	return pattern + strcspn(pattern, WILDCARDS) < path_leaf(pattern);
}

static int check_pattern(struct sampler *sampler, const char *pattern)
{
	int depth = 0;

	if (pattern[0] != '/')
		return sampler_fail(sampler, -EINVAL, "files: %s does not start with /", pattern);
	for (const char *p = pattern; *p && depth >= 0; p++)
		depth = *p == '/' && depth ? -1 : depth + (*p == '{') - (*p == '}');
	if (depth)
		return sampler_fail(sampler, -EINVAL,
				    "files: the braces in %s must pair up, and hold no /", pattern);
	return 0;
}

static int files_flag(struct sampler *sampler, u32 key, bool *flag)
{
	const char *value = files_value(sampler, key);
	struct error error;

	if (value && parse_bool(value, flag, &error))
		return sampler_fail(sampler, -EINVAL, "%s: %s", keys[key].name, error.text);
	return 0;
}

static int files_configure(struct sampler *sampler, struct files *files)
{
	const struct string_list *patterns = &files->words[KEY_FILES];
	const struct string_list *units = &files->words[KEY_UNITS];
	u32 nr_wild = 0;

	files->has_rows = true;
	if (files_flag(sampler, KEY_ROWS, &files->has_rows) ||
	    files_flag(sampler, KEY_PRIVATE, &files->is_private))
		return -EINVAL;
	for (u32 key = 0; key < KEY_ROWS; key++) {
		const char *value = files_value(sampler, key);

		split_words(value ? value : key == KEY_METRICS ? "*" : "", &files->words[key]);
	}
	if (!patterns->count)
		return sampler_fail(sampler, -EINVAL, "files: no path is given");
	for (u32 i = 0; i < patterns->count; i++) {
		if (check_pattern(sampler, patterns->items[i]))
			return -EINVAL;
		nr_wild += has_wild_folder(patterns->items[i]);
	}
	files->has_rows &= nr_wild > 0;
	if (files->has_rows && nr_wild < patterns->count)
		return sampler_fail(
			sampler, -EINVAL,
			"files: a wildcard folder names a row, so all paths need one, or none");
	for (u32 i = 0; i < units->count; i++) {
		const char *unit = strchr(units->items[i], '=');

		if (!unit || strlen(unit + 1) >= KMETRIC_UNIT_SIZE)
			return sampler_fail(
				sampler, -EINVAL,
				"units: %s is not PATTERN=UNIT, with a unit of up to %d bytes",
				units->items[i], KMETRIC_UNIT_SIZE - 1);
	}
	return 0;
}

static void files_free(struct files *files)
{
	for (u32 key = 0; key < KEY_ROWS; key++)
		string_list_free(&files->words[key]);
	free(files->inputs.items);
}

static int files_check(struct sampler *sampler)
{
	struct files files = { 0 };
	int err = files_configure(sampler, &files);

	files_free(&files);
	return err;
}

/* Joins the folders of @path that stand where @pattern has a wildcard. */
static void input_label(struct input *input, const char *pattern, const char *path)
{
	while (strchr(pattern, '/') && strchr(path, '/')) {
		size_t pattern_length = strcspn(pattern, "/"), length = strcspn(path, "/");
		size_t used = strlen(input->label);

		if (strcspn(pattern, WILDCARDS) < pattern_length)
			snprintf(input->label + used, sizeof(input->label) - used, "%s%.*s",
				 used ? "/" : "", (int)length, path);
		pattern += pattern_length + strspn(pattern + pattern_length, "/");
		path += length + strspn(path + length, "/");
	}
}

static int compare_inputs(const void *a, const void *b)
{
	const struct input *x = a, *y = b;
	int order = strverscmp(x->label, y->label);

	return order ? order : strverscmp(x->path, y->path);
}

static void files_add(struct sampler *sampler, const char *pattern, const char *path)
{
	struct files *files = sampler_state(sampler);
	char *full = xasprintf("%s%s", sampler_root(sampler), path);
	struct stat st;

	if (stat(full, &st) || !S_ISDIR(st.st_mode)) {
		struct input *input = vector_add(&files->inputs);

		input->path = path;
		input->file = sampler_file(sampler, SAMPLER_READ_TO_END, "%s", path);
		if (files->has_rows)
			input_label(input, pattern, path);
	}
	free(full);
}

static int files_start(struct sampler *sampler, struct mset *set)
{
	struct files *files = sampler_state(sampler);
	const struct string_list *patterns = &files->words[KEY_FILES];
	int err = files_configure(sampler, files);
	struct mset_spec spec = {
		.label_size = files->has_rows ? FILES_LABEL_SIZE : 0,
		.flags = files->is_private ? MSET_PRIVATE : 0,
	};

	/* The options give the set its shape, which only the first start changes. */
	if (!err && (set->label_size != spec.label_size || set->flags != spec.flags)) {
		mset_destroy(set);
		err = mset_init(set, sampler_name(sampler), &spec);
	}
	for (u32 i = 0; !err && i < patterns->count; i++) {
		const char *pattern = patterns->items[i] + strspn(patterns->items[i], "/");

		for (char *const *path = sampler_find(sampler, "%s", pattern); *path; path++) {
			if (files->inputs.count == MAX_FILES)
				return sampler_fail(sampler, -E2BIG, "more than %d files match",
						    MAX_FILES);
			files_add(sampler, pattern, *path);
		}
	}
	if (err)
		return err;
	if (!files->inputs.count)
		return sampler_fail(sampler, -ENOENT, "no file matches %s",
				    files_value(sampler, KEY_FILES));
	qsort(files->inputs.items, files->inputs.count, sizeof(struct input), compare_inputs);
	return 0;
}

/* The first pattern that matches decides, and one that starts with ! says no. */
static bool name_matches(const struct string_list *patterns, const char *name)
{
	for (u32 i = 0; i < patterns->count; i++) {
		bool negated = patterns->items[i][0] == '!';

		if (!fnmatch(patterns->items[i] + negated, name, 0))
			return !negated;
	}
	return false;
}

struct number {
	bool is_whole; /* and not negative */
	u64 whole;
	double real;
	const char *rest;
};

/* Slingshot puts "@" and a time after a value. */
static bool scan_number(const char *p, struct number *number)
{
	const char *start = scan_blanks(p);
	char *end;

	p = start;
	number->is_whole = scan_digits(&p, &number->whole) && (!scan_in_word(*p) || *p == '@');
	number->real = number->whole;
	if (!number->is_whole) {
		if (!scan_in_word(*start))
			return false;
		number->real = strtod(start, &end);
		p = end;
	}
	number->rest = scan_blanks(scan_word_end(p));
	return p > start && (!scan_in_word(*p) || *p == '@') && isfinite(number->real);
}

static void metric_choose_unit(struct kmetric_metric_desc *metric, const struct string_list *units,
			       const char *word)
{
	size_t length = scan_word_end(word) - word;

	if (length && length < sizeof(metric->unit) && !scan_is_digit(*word) && *word != '#') {
		memcpy(metric->unit, word, length);
		return;
	}
	for (u32 i = 0; i < units->count && !metric->unit[0]; i++) {
		char *pattern = xstrdup(units->items[i]), *unit = strchrnul(pattern, '=');

		*unit++ = 0;
		if (!fnmatch(pattern, metric->name, 0))
			name_copy(metric->unit, sizeof(metric->unit), unit);
		free(pattern);
	}
}

/* A gauge is a double, since a whole first value does not promise that the next one is. */
static int files_add_metric(const struct files *files, struct mset *set, const char *name,
			    size_t length, const struct number *first)
{
	struct kmetric_metric_desc metric = METRIC("", "", KMETRIC_F64, KMETRIC_GAUGE);

	if (length >= sizeof(metric.name))
		return -EINVAL;
	memcpy(metric.name, name, length);
	if (!name_matches(&files->words[KEY_METRICS], metric.name))
		return -ENOENT;
	if (name_matches(&files->words[KEY_COUNTERS], metric.name))
		metric.kind = KMETRIC_COUNTER;
	if (first->is_whole && (metric.kind == KMETRIC_COUNTER || first->whole > MAX_EXACT))
		metric.type = KMETRIC_U64;
	metric_choose_unit(&metric, &files->words[KEY_UNITS], first->rest);
	return mset_add(set, &metric);
}

/* Returns -EEXIST if the row has that metric already, which then keeps its first value. */
static int files_put(const struct files *files, struct mset *set, const char *name, size_t length,
		     const struct number *number)
{
	int metric = mset_find(set, name, length);

	if (metric < 0)
		metric = files_add_metric(files, set, name, length, number);
	if (metric < 0)
		return 0;
	if (set->present[metric])
		return -EEXIST;
	if (set->metrics[metric].type == KMETRIC_F64)
		mset_put_f64(set, metric, number->real);
	else if (number->is_whole)
		mset_put(set, metric, number->whole);
	return 0;
}

/* A file that starts with a number is one value, under the file's name. */
static int files_read_text(const struct files *files, struct mset *set, const char *file_name,
			   const char *text)
{
	bool found = false, repeated = false;
	struct number number;

	scan_prefix(&text, BYTE_ORDER_MARK);
	text += strspn(text, " \t\r\n");
	if (scan_number(text, &number))
		return files_put(files, set, file_name, strlen(file_name), &number);
	for (const char *p = text; *p; p = scan_line(p)) {
		const char *name = scan_blanks(p);
		size_t length = strcspn(name, " \t\r\n=,;");

		p = name + length;
		p += strspn(p, " \t:=,;");
		/* Aries has colons within its names. */
		if (length && name[length - 1] == ':')
			length--;
		if (*name == '#' || !length || !scan_number(p, &number))
			continue;
		found = true;
		repeated |= files_put(files, set, name, length, &number) == -EEXIST;
	}
	return repeated ? -EEXIST : found ? 0 : -EBADMSG;
}

static int files_parse(struct mset *set, const char *text)
{
	struct files files = { 0 };
	int err;

	string_list_add(&files.words[KEY_METRICS], "*");
	err = files_read_text(&files, set, "value", text);
	files_free(&files);
	return err;
}

static int files_sample(struct sampler *sampler, struct mset *set)
{
	struct files *files = sampler_state(sampler);
	u32 nr_read = 0;

	vector_each(input, &files->inputs) {
		const char *text = sampler_read(input->file);
		int err;

		if (input == files->inputs.items || strcmp(input->label, input[-1].label))
			mset_row(set, input->label, strlen(input->label));
		err = text ? files_read_text(files, set, path_leaf(input->path), text) : 0;
		nr_read += text && !err;
		if (err == -EEXIST)
			sampler_note(sampler, "/%s repeats a name; the first value stands",
				     input->path);
		else if (err)
			sampler_note(sampler, "found no value in /%s", input->path);
	}
	if (set->nr_numbers)
		return 0;
	/* A file that failed has left its own reason. */
	return nr_read < files->inputs.count ?
		       -ENODATA :
		       sampler_fail(sampler, -ENODATA, "no name matches the key \"metrics\"");
}

static void files_stop(struct sampler *sampler)
{
	files_free(sampler_state(sampler));
}

#define FILES_OPS(name_, origin_)                   \
	{                                           \
		.name = (name_),                    \
		.origin = (origin_),                \
		.state_size = sizeof(struct files), \
		.options = keys,                    \
		.check = files_check,               \
		.start = files_start,               \
		.sample = files_sample,             \
		.stop = files_stop,                 \
		.parse = files_parse,               \
	}

const struct sampler_ops files_sampler = FILES_OPS("files", "any files");
const struct sampler_ops gpcdr_sampler =
	FILES_OPS("gpcdr", "/sys/devices/virtual/gni/gpcdr0/metricsets (Cray Gemini and Aries)");
const struct sampler_ops slingshot_sampler = FILES_OPS("slingshot",
						       "/sys/class/cxi/cxi*/device/telemetry");
const struct sampler_ops pm_counters_sampler = FILES_OPS("pm_counters", "/sys/cray/pm_counters");
