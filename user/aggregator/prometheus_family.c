// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/prometheus_family.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "lib/text.h"
#include "store/number.h"

/* A value in the base unit is the stored one times @times, divided by 10^@decimals. */
static const struct prom_unit {
	const char *stored;
	const char *base;
	u32 times;
	u32 decimals;
} units[] = {
	{ "B", "bytes", 1, 0 },
	{ "kB", "bytes", 1024, 0 },
	{ "s", "seconds", 1, 0 },
	{ "cs", "seconds", 1, 2 },
	{ "ms", "seconds", 1, 3 },
	{ "us", "seconds", 1, 6 },
	{ "ns", "seconds", 1, 9 },
	{ "J", "joules", 1, 0 },
	{ "uJ", "joules", 1, 6 },
	{ "W", "watts", 1, 0 },
	{ "V", "volts", 1, 0 },
	{ "A", "amperes", 1, 0 },
	{ "degC", "celsius", 1, 0 },
	{ "%", "ratio", 1, 2 },
	{ "Gb/s", "bytes_per_second", 125000000, 0 },
};

static bool has_suffix(const char *name, const char *end, const char *word)
{
	size_t length = strlen(word);

	return (size_t)(end - name) > length && *(end - length - 1) == '_' &&
	       !strncasecmp(end - length, word, length);
}

/* Appends "_" and @text in snake case: Active(anon) is active_anon, MemFree is mem_free. */
static char *add_words(char *p, const char *text)
{
	bool starts_word = true;
	char *start = p;

	for (const u8 *c = (const u8 *)text; *c; c++) {
		if (!isascii(*c) || !isalnum(*c)) {
			starts_word = true;
			continue;
		}
		/* As a word of its own, the start of SecPageTables would pass for seconds. */
		if ((starts_word || (isupper(*c) && islower(c[-1]))) &&
		    !has_suffix(start, p, "sec"))
			*p++ = '_';
		*p++ = tolower(*c);
		starts_word = false;
	}
	*p = '\0';
	return p == start ? stpcpy(p, "_x") : p;
}

static char *add_unit(const struct prom_family *family, char *metric, char *p)
{
	const char *unit = family->key.unit;
	char word[2 * KMETRIC_UNIT_SIZE + 16];

	/* A name must not claim a unit that its values no longer have. */
	if (family->unit && has_suffix(metric + 1, p, unit))
		p -= strlen(unit) + 1;
	*p = '\0';
	add_words(word, family->unit ? family->unit->base : unit);
	return strstr(metric, word) ? p : stpcpy(p, word);
}

void prom_family_name(struct prom_family *family, bool hashed)
{
	static const char *const reserved[] = { "total", "count", "sum", "bucket", "info" };
	const struct prom_key *key = &family->key;
	char *metric = add_words(stpcpy(family->name, "kmetric"), key->set);
	char *p = add_words(metric, key->metric);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(units[i].stored, key->unit))
			family->unit = &units[i];
	if (key->unit[0] && !key->is_text)
		p = add_unit(family, metric, p);
	/* No other name has two underscores in a row. */
	if (hashed)
		p += snprintf(p, NUMBER_ROOM, "__%012llx",
			      (unsigned long long)XXH3_64bits(key, sizeof(*key)) >> 16);
	if (key->is_text)
		p = stpcpy(p, "_info");
	else if (key->is_counter && !has_suffix(metric + 1, p, "total"))
		p = stpcpy(p, "_total");
	for (size_t i = 0; i < ARRAY_SIZE(reserved) && !key->is_text && !key->is_counter; i++)
		if (has_suffix(family->name, p, reserved[i]))
			p = stpcpy(p, "_value");
}

static void add_escaped(struct buffer *out, const char *text, size_t size, bool quotes)
{
	char printable[4 * KMETRIC_MAX_LABEL_SIZE + 1];
	size_t length = strnlen(text, size);
	char *p;

	if (!text_is_utf8(text, length)) {
		text = text_printable(printable, sizeof(printable), text, length);
		length = strlen(text);
	}
	p = buffer_room(out, 2 * length);
	for (const char *c = text; c < text + length; c++) {
		if (*c == '\\' || *c == '\n' || (*c == '"' && quotes))
			*p++ = '\\';
		*p++ = *c == '\n' ? 'n' : *c;
	}
	buffer_end(out, p);
}

void prom_add_label(struct buffer *out, const char *before, const char *text, size_t size)
{
	buffer_add_text(out, before);
	buffer_add_text(out, "=\"");
	add_escaped(out, text, size, true);
	buffer_add_text(out, "\"");
}

void prom_family_describe(const struct prom_family *family, struct buffer *out)
{
	const struct prom_key *key = &family->key;

	buffer_add_text(out, "# HELP ");
	buffer_add_text(out, family->name);
	buffer_add_text(out, " Metric ");
	add_escaped(out, key->metric, sizeof(key->metric), false);
	buffer_add_text(out, " of set ");
	add_escaped(out, key->set, sizeof(key->set), false);
	if (key->unit[0]) {
		buffer_add_text(out, ", in ");
		add_escaped(out, family->unit ? family->unit->base : key->unit, NUMBER_ROOM, false);
	}
	buffer_add_text(out, ".\n# TYPE ");
	buffer_add_text(out, family->name);
	buffer_add_text(out, key->is_counter ? " counter\n" : " gauge\n");
}

char *prom_family_value(const struct prom_family *family, char *p, u8 type, u64 bits)
{
	static const u32 tens[] = { 1,	    10,	     100,      1000,	  10000,
				    100000, 1000000, 10000000, 100000000, 1000000000 };
	u32 times = family->unit ? family->unit->times : 1;
	u32 decimals = family->unit ? family->unit->decimals : 0;
	double real;
	u64 whole;

	if (type == KMETRIC_U64 && !__builtin_mul_overflow(bits, times, &whole)) {
		char *point;

		if (!decimals)
			return number_u64(p, whole);
		/* The 1 in front keeps the fraction's zeros, and then makes way for the point. */
		point = number_u64(p, whole / tens[decimals]);
		p = number_u64(point, tens[decimals] + whole % tens[decimals]);
		*point = '.';
		return p;
	}
	memcpy(&real, &bits, sizeof(real));
	if (type != KMETRIC_F64)
		real = type == KMETRIC_S64 ? (double)(s64)bits : (double)bits;
	real = real * times / tens[decimals];
	if (!isfinite(real))
		return stpcpy(p, isnan(real) ? "NaN" : real > 0 ? "+Inf" : "-Inf");
	return number_f64(p, real);
}
