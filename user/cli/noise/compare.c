// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Matches periodic disturbances among CPUs, and between two runs. */
#include <math.h>

#include "cli/noise/record.h"

/* Bounds the work on a saved run, which may hold anything. */
#define MAX_KINDS 256

static json_t *find_alike(const json_t *trains, const json_t *train)
{
	json_t *other;
	size_t i;

	json_array_foreach(trains, i, other) {
		double period = number_at(other, "period_ns") / number_at(train, "period_ns");
		double length = number_at(other, "length_ns") / number_at(train, "length_ns");

		if (fabs(period - 1) < 0.02 && length > 0.5 && length < 2)
			return other;
	}
	return NULL;
}

static void add_to(json_t *object, const char *key, double more)
{
	json_object_set_new(object, key, json_real(number_at(object, key) + more));
}

static void join(json_t *kinds, const json_t *train, const json_t *cpu, size_t nr_cpus)
{
	json_t *kind = find_alike(kinds, train);

	if (!kind && json_array_size(kinds) < MAX_KINDS) {
		kind = json_pack("{sf sf s[]}", "period_ns", number_at(train, "period_ns"),
				 "length_ns", number_at(train, "length_ns"), "cpus");
		json_array_append_new(kinds, kind);
	}
	if (!kind)
		return;
	add_to(kind, "count", number_at(train, "count"));
	add_to(kind, "share", number_at(train, "share") / nr_cpus);
	json_array_append(json_object_get(kind, "cpus"), json_object_get(cpu, "cpu"));
}

json_t *record_periodic(const json_t *json)
{
	json_t *cpus = json_object_get(json, "cpus"), *cpu, *train;
	json_t *kinds = json_array(), *sorted = json_array();
	size_t i, j;

	json_array_foreach(cpus, i, cpu)
		json_array_foreach(json_object_get(cpu, "periodic"), j, train)
			join(kinds, train, cpu, json_array_size(cpus));
	json_array_foreach(kinds, i, train) {
		j = 0;
		while (j < i &&
		       number_at(json_array_get(sorted, j), "share") >= number_at(train, "share"))
			j++;
		json_array_insert(sorted, j, train);
	}
	json_decref(kinds);
	return sorted;
}

static json_t *only_in(const json_t *run, const json_t *other_run)
{
	json_t *trains = record_periodic(run), *others = record_periodic(other_run);

	for (size_t i = json_array_size(trains); i--;)
		if (find_alike(others, json_array_get(trains, i)))
			json_array_remove(trains, i);
	json_decref(others);
	return trains;
}

json_t *records_compare(const struct record records[2])
{
	json_t *first = json_object_get(records[0].json, "all");
	json_t *second = json_object_get(records[1].json, "all");
	json_t *change = json_object(), *value;
	const char *key;

	json_object_foreach(first, key, value)
		add_to(change, key, number_at(second, key) - json_number_value(value));
	return json_pack("{sO sO so so so}", "first", first, "second", second, "change", change,
			 "only_in_first", only_in(records[0].json, records[1].json),
			 "only_in_second", only_in(records[1].json, records[0].json));
}
