// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs as text for a terminal. */
#include <math.h>
#include <stdio.h>

#include "cli/noise/record.h"
#include "cli/show.h"
#include "lib/hostlist.h"
#include "lib/xalloc.h"

#define NR_OCTAVES 32
#define TEXT_SIZE  32

static const char *const percentiles[] = { "min", "p50", "p90", "p99", "p99.9", "p99.99", "max" };

static const char *format_time(char out[TEXT_SIZE], double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	for (; fabs(ns) >= 999.95 && unit + 1 < ARRAY_SIZE(units); unit++)
		ns /= 1000;
	snprintf(out, TEXT_SIZE, "%.4g%s", ns, units[unit]);
	return out;
}

#define time_text(ns)	     format_time((char[TEXT_SIZE]){ 0 }, ns)
#define time_at(object, key) time_text(number_at(object, key))

static void print_heading(const struct record *record)
{
	const json_t *run = record->json;
	size_t nr_cpus = json_array_size(json_object_get(run, "cpus"));
	char *line = xasprintf("%s%s%s, Linux %s: quanta of %s for %s on %zu CPU%s", record->label,
			       record->label[0] ? ": " : "",
			       json_string_value(json_object_get(run, "node")),
			       json_string_value(json_object_get(run, "kernel")),
			       time_at(run, "quantum_ns"), time_at(run, "duration_ns"), nr_cpus,
			       nr_cpus == 1 ? "" : "s");

	show_line(line);
	free(line);
}

static void print_summary_heading(const char *first)
{
	printf("\n%-7s %9s %9s", first, "SLOWDOWN", "DISTURBED");
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		printf(" %8s", percentiles[i]);
	putchar('\n');
}

static void print_summary(const char *name, const json_t *summary)
{
	printf("%-7s %8.3f%% %8.3f%%", name, 100 * number_at(summary, "slowdown"),
	       100 * number_at(summary, "disturbed"));
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
		char key[TEXT_SIZE];

		snprintf(key, sizeof(key), "%s_ns", percentiles[i]);
		printf(" %8s", time_at(summary, key));
	}
	putchar('\n');
}

static void print_cpus(const json_t *run)
{
	const json_t *cpus = json_object_get(run, "cpus"), *cpu;
	char name[TEXT_SIZE];
	size_t i;

	print_summary_heading("CPU");
	json_array_foreach(cpus, i, cpu) {
		snprintf(name, sizeof(name), "%.0f", number_at(cpu, "cpu"));
		print_summary(name, cpu);
	}
	if (json_array_size(cpus) > 1)
		print_summary("all", json_object_get(run, "all"));
}

/* Returns how many octaves are in use. */
static u32 count_octaves(const json_t *run, double counts[NR_OCTAVES])
{
	const json_t *bin;
	u32 used = 0;
	size_t i;

	json_array_foreach(json_object_get(run, "histogram"), i, bin) {
		double from = number_at(bin, "from_ns") / FIRST_BIN_NS;
		u32 octave = from < 1 ? 0 : MIN(ilogb(from) + 1, NR_OCTAVES - 1);

		counts[octave] += number_at(bin, "count");
		used = MAX(used, octave + 1);
	}
	return used;
}

static void print_histogram(const struct record *records, u32 count)
{
	static const char bar[] = "########################################";
	double counts[2][NR_OCTAVES] = { 0 };
	u32 used = 0;

	for (u32 run = 0; run < count; run++) {
		u32 octaves = count_octaves(records[run].json, counts[run]);

		used = MAX(used, octaves);
	}
	printf("\n%-15s %10s%s\n", "LATE BY", count == 1 ? "QUANTA" : "FIRST",
	       count == 1 ? "" : "     SECOND");
	for (u32 octave = 0; octave < used; octave++) {
		double quanta = counts[0][octave];

		printf("%-5s %-9s %10.0f", octave ? "from" : "under",
		       time_text(ldexp(FIRST_BIN_NS, octave ? octave - 1 : 0)), quanta);
		if (count > 1)
			printf(" %10.0f", counts[1][octave]);
		else if (quanta >= 1)
			printf(" %.*s", 1 + (int)(5 * log10(quanta)), bar);
		putchar('\n');
	}
}

static void print_cpu_list(const json_t *cpus)
{
	struct string_list names = { 0 };
	const json_t *cpu;
	char *folded;
	size_t i;

	json_array_foreach(cpus, i, cpu) {
		char name[TEXT_SIZE];

		snprintf(name, sizeof(name), "cpu%.0f", json_number_value(cpu));
		if (!i || !json_equal(cpu, json_array_get(cpus, i - 1)))
			string_list_add(&names, name);
	}
	folded = hostlist_fold((const char **)names.items, names.count);
	puts(folded);
	free(folded);
	string_list_free(&names);
}

static void print_periodic(const char *title, const json_t *trains)
{
	const json_t *train;
	size_t i;

	printf("\n%s:%s\n", title, json_array_size(trains) ? "" : " none");
	if (json_array_size(trains))
		printf("%9s %9s %9s %9s  %s\n", "LENGTH", "EVERY", "COUNT", "TIME", "ON");
	json_array_foreach(trains, i, train) {
		printf("%9s %9s %9.0f %8.3f%%  ", time_at(train, "length_ns"),
		       time_at(train, "period_ns"), number_at(train, "count"),
		       100 * number_at(train, "share"));
		print_cpu_list(json_object_get(train, "cpus"));
	}
}

/* Prints nothing for a cause that is not known on any CPU. */
static void print_cause(const json_t *run, const char *key, const char *name)
{
	const json_t *cpus = json_object_get(run, "cpus"), *cpu;
	double share = 0, rate = 0, worst = -1, worst_cpu = 0;
	size_t i, known = 0;

	json_array_foreach(cpus, i, cpu) {
		const json_t *cause = json_object_get(json_object_get(cpu, "causes"), key);

		if (!cause)
			continue;
		known++;
		share += number_at(cause, "share");
		rate += number_at(cause, "per_second");
		if (number_at(cause, "share") > worst) {
			worst = number_at(cause, "share");
			worst_cpu = number_at(cpu, "cpu");
		}
	}
	if (!known)
		return;
	printf("  %-16s %7.3f%%", name, 100 * share / known);
	if (rate > 0)
		printf(", %.1f a second of %s each", rate / known, time_text(1e9 * share / rate));
	if (known > 1 && worst > 0)
		printf(", most on cpu%.0f (%.3f%%)", worst_cpu, 100 * worst);
	putchar('\n');
}

static void print_causes(const char *title, const json_t *run)
{
	const char *why = json_string_value(json_object_get(run, "why_no_noise_set"));

	printf("\n%s:\n", title);
	print_cause(run, "tasks", why ? "other tasks" : "other processes");
	print_cause(run, "kthread", "kernel threads");
	print_cause(run, "hardirq", "interrupts");
	print_cause(run, "softirq", "soft interrupts");
	if (why) {
		fputs("  The kernel's part is not known: ", stdout);
		show_line(why);
	}
}

static void print_one(const struct record *record)
{
	json_t *trains = record_periodic(record->json);

	print_cpus(record->json);
	print_histogram(record, 1);
	print_periodic("Periodic disturbances", trains);
	print_causes("What took the time", record->json);
	json_decref(trains);
}

static void print_two(const struct record *records)
{
	json_t *comparison = records_compare(records);

	print_summary_heading("RUN");
	print_summary("first", json_object_get(comparison, "first"));
	print_summary("second", json_object_get(comparison, "second"));
	print_summary("change", json_object_get(comparison, "change"));
	print_histogram(records, 2);
	print_periodic("Periodic only in the first", json_object_get(comparison, "only_in_first"));
	print_periodic("Periodic only in the second",
		       json_object_get(comparison, "only_in_second"));
	print_causes("What took the time in the first", records[0].json);
	print_causes("What took the time in the second", records[1].json);
	json_decref(comparison);
}

void records_print(const struct record *records, u32 count)
{
	for (u32 i = 0; i < count; i++)
		print_heading(&records[i]);
	if (count == 1)
		print_one(records);
	else
		print_two(records);
}
