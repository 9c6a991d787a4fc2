// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/noise/record.h"

#include <math.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "cli/noise/causes.h"
#include "lib/text.h"
#include "lib/xalloc.h"

#define RECORD_FORMAT "kmetric-noise"
/* 1: the first. */
#define RECORD_VERSION 1

#define MAX_RECORD_SIZE (256 << 20)
/* Disturbances that are kept one by one: of a run, but at least so many of each CPU. */
#define KEPT_OF_RUN 8000
#define KEPT_OF_CPU 100

static json_t *summary_json(const struct trace *traces, u32 count)
{
	static const struct {
		const char *key;
		double fraction;
	} percentiles[] = { { "min_ns", 0 },	{ "p50_ns", 0.5 },     { "p90_ns", 0.9 },
			    { "p99_ns", 0.99 }, { "p99.9_ns", 0.999 }, { "p99.99_ns", 0.9999 },
			    { "max_ns", 1 } };
	json_int_t quanta = 0, elapsed = 0, ideal = 0, disturbed = 0, disturbances = 0;
	json_t *summary;

	for (const struct trace *trace = traces; trace < traces + count; trace++) {
		quanta += trace->nr_quanta;
		elapsed += trace->elapsed;
		ideal += MAX(trace->quanta[0], 1) * trace->nr_quanta;
		disturbed += trace->disturbed;
		disturbances += trace->nr_disturbances;
	}
	summary = json_pack("{sI sI sf sf sI}", "quanta", quanta, "elapsed_ns", elapsed, "slowdown",
			    (double)elapsed / ideal - 1, "disturbed", (double)disturbed / elapsed,
			    "disturbances", disturbances);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		json_object_set_new(summary, percentiles[i].key,
				    json_integer(traces_percentile(traces, count,
								   percentiles[i].fraction)));
	return summary;
}

/* Of how much longer quanta took than their CPU's median. Empty bins are left out. */
static json_t *histogram_json(const struct trace *traces, u32 count)
{
	json_t *bins = json_array();
	json_int_t from = 0, counted = 0, total = 0;

	for (u32 i = 0; i < count; i++)
		total += traces[i].nr_quanta;
	for (u32 bin = 0; counted < total; bin++) {
		json_int_t to = llround(FIRST_BIN_NS * exp2(bin / 4.0)), below = 0;

		for (const struct trace *trace = traces; trace < traces + count; trace++)
			below += trace_count_below(trace,
						   trace->quanta[(trace->nr_quanta - 1) / 2] + to);
		if (below > counted)
			json_array_append_new(bins,
					      json_pack("{sI sI sI}", "from_ns", from, "to_ns", to,
							"count", below - counted));
		counted = below;
		from = to;
	}
	return bins;
}

static json_t *trains_json(const struct trace *trace)
{
	json_t *trains = json_array();

	for (const struct train *train = trace->trains; train < trace->trains + trace->nr_trains;
	     train++)
		json_array_append_new(trains,
				      json_pack("{sI sI si sf}", "period_ns",
						llround(train->period), "length_ns",
						(json_int_t)train->length, "count", train->count,
						"share", (double)train->total / trace->elapsed));
	return trains;
}

static int longest_first(const void *a, const void *b)
{
	const struct disturbance *one = a, *other = b;

	return (one->length < other->length) - (one->length > other->length);
}

static json_t *longest_json(const struct trace *trace, u32 limit)
{
	struct disturbance *sorted = xrealloc(NULL, trace->nr_disturbances + 1, sizeof(*sorted));
	json_t *longest = json_array();

	for (u32 i = 0; i < trace->nr_disturbances; i++)
		sorted[i] = trace->disturbances[i];
	qsort(sorted, trace->nr_disturbances, sizeof(*sorted), longest_first);
	for (u32 i = 0; i < MIN(trace->nr_disturbances, limit); i++)
		json_array_append_new(longest,
				      json_pack("[I I i]", (json_int_t)sorted[i].time,
						(json_int_t)sorted[i].length, sorted[i].train));
	free(sorted);
	return longest;
}

static json_t *cpu_json(const struct trace *trace, const struct causes *causes, u32 nr_kept)
{
	json_t *cpu = json_pack("{si}", "cpu", trace->cpu);

	json_object_update_new(cpu, summary_json(trace, 1));
	json_object_update_new(cpu, json_pack("{so so so}", "periodic", trains_json(trace),
					      "causes", causes_json(causes, trace), "longest",
					      longest_json(trace, nr_kept)));
	return cpu;
}

static json_t *printable_json(const char *text)
{
	char printable[sizeof(struct error)];

	return json_string(text_printable(printable, sizeof(printable), text, strlen(text)));
}

json_t *record_new(const struct measurement *measurement, const char *region)
{
	const struct trace *traces = measurement->traces;
	u32 count = measurement->nr_traces;
	json_t *cpus = json_array(), *no_set = NULL;
	struct causes causes = { 0 };
	struct utsname system;
	struct error error;

	uname(&system);
	if (causes_open(&causes, region, traces, &error))
		no_set = printable_json(error.text);
	for (u32 i = 0; i < count; i++)
		json_array_append_new(cpus, cpu_json(&traces[i], &causes,
						     MAX(KEPT_OF_RUN / count, KEPT_OF_CPU)));
	causes_close(&causes);
	return xcheck(json_pack("{ss si so so sI sI sI sI so* so so so}", "format", RECORD_FORMAT,
				"version", RECORD_VERSION, "node", printable_json(system.nodename),
				"kernel", printable_json(system.release), "time",
				(json_int_t)(measurement->wall_ns / 1000000000), "quantum_ns",
				(json_int_t)measurement->quantum_ns, "duration_ns",
				(json_int_t)measurement->duration_ns, "threshold_ns",
				(json_int_t)measurement->threshold_ns, "why_no_noise_set", no_set,
				"all", summary_json(traces, count), "histogram",
				histogram_json(traces, count), "cpus", cpus));
}

void record_dump(const json_t *json, struct buffer *text)
{
	char *dump =
		xcheck(json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9)));

	buffer_add_text(text, dump);
	buffer_add_text(text, "\n");
	free(dump);
}

static int record_check(json_t *json, struct error *error)
{
	const char *format = json_string_value(json_object_get(json, "format"));
	json_error_t why;

	if (!format || strcmp(format, RECORD_FORMAT))
		return error_set(error, -EINVAL, "it is not a run saved by kmetric noise");
	if (number_at(json, "version") > RECORD_VERSION)
		return error_set(error, -EINVAL, "it was saved by a later version of kmetric");
	if (json_unpack_ex(json, &why, JSON_VALIDATE_ONLY,
			   "{ss ss sI sI sI s{sI sF sF} s[{}] s[{}]}", "node", "kernel",
			   "quantum_ns", "duration_ns", "threshold_ns", "all", "quanta", "slowdown",
			   "disturbed", "histogram", "cpus"))
		return error_set(error, -EINVAL, "it is damaged: %s", why.text);
	return 0;
}

struct reader {
	FILE *file;
	size_t total;
};

static size_t read_some(void *buffer, size_t size, void *context)
{
	struct reader *reader = context;
	size_t got = fread(buffer, 1, size, reader->file);

	/* An editor's byte order mark. */
	if (!reader->total && got >= 3 && !memcmp(buffer, "\xef\xbb\xbf", 3))
		memset(buffer, ' ', 3);
	reader->total += got;
	return reader->total > MAX_RECORD_SIZE ? 0 : got;
}

int record_load(const char *path, json_t **json, struct error *error)
{
	struct reader reader = { .file = fopen(path, "re") };
	json_error_t why;
	int err;

	if (!reader.file)
		return error_errno(error, "cannot open %s", path);
	*json = json_load_callback(read_some, &reader, 0, &why);
	if (ferror(reader.file))
		err = error_errno(error, "cannot read it");
	else if (reader.total > MAX_RECORD_SIZE)
		err = error_set(error, -EFBIG, "it is over %d MB", MAX_RECORD_SIZE >> 20);
	else if (!*json)
		err = error_set(error, -EINVAL, "line %d: %s (--save writes a run as JSON)",
				why.line, why.text);
	else
		err = record_check(*json, error);
	fclose(reader.file);
	return err ? error_set(error, err, "%s: %s", path, error->text) : 0;
}
