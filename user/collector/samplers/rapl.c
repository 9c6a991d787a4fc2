// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opt-in: the kernel keeps energy readings from users, because they leak what programs compute. */
#include <metrics/rapl.h>
#include <stdio.h>

#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"

#define ZONE_PATH "sys/class/powercap/intel-rapl:"
#define NAME_SIZE 32

struct zone {
	char label[2 * NAME_SIZE];
	struct sampler_file *file;
	u64 range; /* where the hardware's counter wraps, which takes only minutes */
	u64 last;
	u64 wrapped;
};

struct rapl {
	VECTOR(struct zone) zones;
};

/* Zone numbers are not package numbers, so the names come from the zones. */
static void zone_name(struct sampler *sampler, const char *id, int length, char name[NAME_SIZE])
{
	if (!scan_copy_line(name, NAME_SIZE,
			    sampler_read_path(sampler, ZONE_PATH "%.*s/name", length, id)))
		snprintf(name, NAME_SIZE, "zone-%.*s", length, id);
}

static int rapl_start(struct sampler *sampler, struct mset *set)
{
	struct rapl *rapl = sampler_state(sampler);

	(void)set;
	for (char *const *path = sampler_find(sampler, ZONE_PATH "*"); *path; path++) {
		const char *id = *path + strlen(ZONE_PATH), *colon = strchr(id, ':'), *text;
		struct zone *zone = vector_add(&rapl->zones);
		char name[NAME_SIZE], parent[NAME_SIZE] = "";

		zone_name(sampler, id, strlen(id), name);
		if (colon)
			zone_name(sampler, id, colon - id, parent);
		snprintf(zone->label, sizeof(zone->label), "%s%s%s", parent, colon ? "/" : "",
			 name);
		text = sampler_read_path(sampler, "%s/max_energy_range_uj", *path);
		if (!text || !scan_u64(&text, &zone->range))
			zone->range = 0;
		zone->file = sampler_file(sampler, SAMPLER_READ_WHOLE, "%s/energy_uj", *path);
	}
	return rapl->zones.count ? 0 : sampler_fail(sampler, -ENOENT, "no /" ZONE_PATH "*");
}

static int rapl_sample(struct sampler *sampler, struct mset *set)
{
	struct rapl *rapl = sampler_state(sampler);

	vector_each(zone, &rapl->zones) {
		const char *text = sampler_read(zone->file);
		u64 energy;

		mset_row(set, zone->label, strlen(zone->label));
		if (!text || !scan_u64(&text, &energy))
			continue;
		if (energy < zone->last)
			zone->wrapped += MAX(zone->range, zone->last);
		zone->last = energy;
		mset_put(set, RAPL_ENERGY, zone->wrapped + energy);
	}
	return 0;
}

static void rapl_stop(struct sampler *sampler)
{
	struct rapl *rapl = sampler_state(sampler);

	free(rapl->zones.items);
}

const struct sampler_ops rapl_sampler = {
	.name = "rapl",
	.origin = "/" ZONE_PATH "*",
	.flags = SAMPLER_OPT_IN,
	.state_size = sizeof(struct rapl),
	.set = MSET_SPEC(rapl_metrics, RAPL_LABEL_SIZE),
	.start = rapl_start,
	.sample = rapl_sample,
	.stop = rapl_stop,
};
