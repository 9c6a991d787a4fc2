/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A run as JSON, from which all output is made. Documentation/noise.md gives the format. */
#ifndef KMETRIC_CLI_NOISE_RECORD_H
#define KMETRIC_CLI_NOISE_RECORD_H

#include <jansson.h>

#include "cli/noise/measure.h"
#include "store/buffer.h"

/* The histogram's first bin ends here, and each later one is a quarter of an octave. */
#define FIRST_BIN_NS 1000

struct record {
	const char *label;
	json_t *json;
};

json_t *record_new(const struct measurement *measurement, const char *region);
int record_load(const char *path, json_t **json, struct error *error);
void record_dump(const json_t *json, struct buffer *text);

/* What the second run has that the first has not. */
json_t *records_compare(const struct record records[2]);
/* The periodic disturbances of all CPUs, those alike joined, the costliest first. */
json_t *record_periodic(const json_t *json);

/* 0 if there is none. */
static inline double number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* text.c and plot.c: one run, or two side by side. */
void records_print(const struct record *records, u32 count);
/* The image has the format that suits @path. */
int records_plot(const struct record *records, u32 count, const char *path, struct buffer *image,
		 struct error *error);
int records_check_plot(const char *path, struct error *error);

#endif
