/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a metric is called in Prometheus, and its values in Prometheus's base units. */
#ifndef KMETRIC_AGGREGATOR_PROMETHEUS_FAMILY_H
#define KMETRIC_AGGREGATOR_PROMETHEUS_FAMILY_H

#include "lib/schema.h"
#include "store/buffer.h"

/* Each byte of a name may gain an underscore. */
#define PROM_NAME_SIZE (2 * (KMETRIC_SET_SIZE + KMETRIC_METRIC_SIZE) + 80)

/* Equal on all nodes that have the metric. Hashed as bytes. */
struct prom_key {
	char set[KMETRIC_SET_SIZE];
	char metric[KMETRIC_METRIC_SIZE];
	char unit[KMETRIC_UNIT_SIZE];
	u32 nth; /* of the metrics with this name in one schema */
	bool is_counter;
	bool is_text;
};

struct prom_family {
	struct prom_key key;
	const struct prom_unit *unit; /* NULL for one that needs no conversion or is unknown */
	char name[PROM_NAME_SIZE];
};

/* Fills in the rest from the key. A name that is @hashed differs from that of any other key. */
void prom_family_name(struct prom_family *family, bool hashed);
/* The HELP and TYPE lines. */
void prom_family_describe(const struct prom_family *family, struct buffer *out);
/* Needs NUMBER_ROOM bytes at @p, and returns the end. */
char *prom_family_value(const struct prom_family *family, char *p, u8 type, u64 bits);

/* Adds @before, then up to @size bytes of @text, quoted as the value of a label. */
void prom_add_label(struct buffer *out, const char *before, const char *text, size_t size);

#endif
