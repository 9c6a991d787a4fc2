// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/reader/source.h"

#include <stdio.h>

/* How often to start again when a descriptor changes during a read. */
#define MAX_TRIES 8

static int follow(struct source *source, u32 which, const char *path, struct error *error)
{
	struct mapping *mapping = &source->mappings[which];
	int result = mapping_open(mapping, path, error);
	const struct region *region = mapping->region.base ? &mapping->region : NULL;

	if (result > 0 || region != source->regions[which]) {
		source->epoch++;
		catalog_clear(&source->catalog);
	}
	source->regions[which] = region;
	source->is_live[which] = mapping_is_live(mapping);
	return MIN(result, 0);
}

static int follow_main(struct source *source, struct error *error)
{
	char found[PATH_MAX];
	int err = source->is_default ? paths_find_region(found, error) : 0;

	if (!err)
		err = follow(source, 0, source->is_default ? found : source->path, error);
	if (!err && source->is_default)
		memcpy(source->path, found, strlen(found) + 1);
	return err;
}

/* Most users may not open it, and many daemons have none. */
static void follow_private(struct source *source)
{
	char path[PATH_MAX + sizeof(PATHS_PRIVATE_SUFFIX)];
	struct error ignored;

	snprintf(path, sizeof(path), "%s" PATHS_PRIVATE_SUFFIX,
		 source->mappings[0].is_device ? PATHS_SYSTEM_DIR "/" ROLE_COLLECTOR ".region" :
						 source->path);
	follow(source, 1, path, &ignored);
}

int source_refresh(struct source *source, struct error *error)
{
	int err = 0;

	if (source->fetch)
		return source->fetch(source, error);
	for (u32 i = 0; i < CATALOG_MAX_REGIONS; i++)
		source->is_live[i] = mapping_is_live(&source->mappings[i]);
	if (!source->is_live[0])
		err = follow_main(source, error);
	if (!err && !source->is_live[1])
		follow_private(source);
	return err;
}

int source_open(struct source *source, const char *path, struct error *error)
{
	int err;

	*source = (struct source){ .is_default = !path };
	if (path && name_copy(source->path, sizeof(source->path), path))
		return error_set(error, -ENAMETOOLONG, "the region's path is too long");
	err = source_refresh(source, error);
	if (err)
		source_close(source);
	return err;
}

void source_close(struct source *source)
{
	if (source->hang_up)
		source->hang_up(source);
	catalog_clear(&source->catalog);
	for (u32 i = 0; i < CATALOG_MAX_REGIONS; i++)
		mapping_destroy(&source->mappings[i]);
	for (u32 i = 0; i < SOURCE_NR_SCHEMAS; i++)
		schema_put(source->schemas[i]);
}

bool source_is_mirror(const struct source *source)
{
	return source->fetch ||
	       (source->regions[0] &&
		env_load(region_header(source->regions[0])->flags) & KMETRIC_REGION_MIRROR);
}

/* Gives @reading the schema of its view, and room for a sample. */
static int prepare(struct source *source, struct reading *reading)
{
	const struct kmetric_ring_desc *desc = &reading->view.desc;
	struct schema **cached = &source->schemas[desc->schema_id % SOURCE_NR_SCHEMAS];

	if (!*cached || !schema_matches(*cached, desc)) {
		struct schema *schema;
		int err = region_schema(reading->region, &reading->view, &schema);

		if (err)
			return ring_view_is_current(&reading->view) ? err : -ESTALE;
		schema_put(*cached);
		*cached = schema;
	}
	schema_put(reading->schema);
	reading->schema = schema_get(*cached);
	if (reading->capacity < desc->slot_size) {
		free(reading->sample);
		reading->sample = malloc(desc->slot_size);
		reading->capacity = reading->sample ? desc->slot_size : 0;
	}
	return reading->sample ? 0 : -ENOMEM;
}

/* Generation 0 is the newest. */
static int read_view(struct source *source, u64 generation, struct reading *reading)
{
	const struct ring_view *view = &reading->view;
	int err = prepare(source, reading);

	if (!err)
		err = generation ? ring_view_copy(view, generation, reading->sample) :
				   ring_view_copy_latest(view, reading->sample);
	if (!err && !sample_is_intact(reading->sample, view->desc.slot_size, &view->desc))
		return -EBADMSG;
	return err == -ENOENT ? -ENODATA : err;
}

/* The catalog may be a moment old, so the descriptor is read again if it has changed. */
static int read_ring(struct source *source, const struct catalog_ring *ring, u64 generation,
		     struct reading *reading)
{
	const struct kmetric_ring_desc *desc = &reading->view.desc;
	const struct region *region = source->regions[ring->region];
	int err = -ESTALE;

	reading->region = region;
	reading->view = ring->view;
	for (int try = 0; err == -ESTALE && try < MAX_TRIES; try++) {
		if (try) {
			err = region_view(region, ring->view.mark - region_mark(region, 0),
					  &reading->view);
			if (err)
				return err;
			if (desc->incarnation != ring->view.desc.incarnation ||
			    strcmp(desc->name, ring->view.desc.name))
				return -ENOENT;
		}
		err = read_view(source, generation, reading);
	}
	return err == -ESTALE ? -EAGAIN : err;
}

static int read_set(struct source *source, const struct catalog_set *set, u64 incarnation,
		    u64 generation, struct reading *reading)
{
	int err = -ENODATA;

	for (u32 i = 0; err == -ENODATA && i < set->nr_rings; i++)
		if (!generation || set->rings[i]->view.desc.incarnation == incarnation)
			err = read_ring(source, set->rings[i], generation, reading);
	return err;
}

static bool is_stale(const struct source *source, const struct catalog_set *set,
		     const struct reading *reading)
{
	const struct kmetric_ring_desc *desc = catalog_desc(set);

	if (!source->is_live[set->rings[0]->region] || region_is_closed(reading->region) ||
	    desc->flags & (KMETRIC_RING_STALE | KMETRIC_RING_RETIRED) ||
	    desc->incarnation != reading->view.desc.incarnation)
		return true;
	return source_judges_by_age(source, desc) &&
	       is_overdue(reading->sample->wall_ns, desc_max_age(desc));
}

int source_read(struct source *source, const struct catalog_set *set, u64 back,
		struct reading *reading)
{
	int err = read_set(source, set, 0, 0, reading);

	if (err)
		return err;
	reading->is_stale = is_stale(source, set, reading);
	if (!back)
		return 0;
	if (back >= reading->sample->generation)
		return -ENODATA;
	return read_set(source, set, reading->view.desc.incarnation,
			reading->sample->generation - back, reading);
}
