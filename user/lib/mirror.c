// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/mirror.h"

#include "lib/clock.h"
#include "lib/xalloc.h"

/* A small mirror does not spend its size on an empty directory. */
#define BYTES_PER_RING 4096

int mirror_open(struct mirror *mirror, const char *path, u64 size, bool keeps_span,
		struct error *error)
{
	u32 max_rings = MIN(size / BYTES_PER_RING, KMETRIC_MAX_RINGS);
	char *private_path;
	int err;

	*mirror = (struct mirror){ .private.fd = -1, .keeps_span = keeps_span };
	err = region_file_create(&mirror->public, path, 0644, size, max_rings, error);
	if (!err)
		region_file_mark_mirror(&mirror->public);
	if (err || !path)
		return err;
	private_path = xasprintf("%s.private", path);
	err = region_file_create(&mirror->private, private_path, 0600, size, max_rings, error);
	free(private_path);
	if (err)
		region_file_destroy(&mirror->public);
	return err;
}

void mirror_close(struct mirror *mirror)
{
	region_file_destroy(&mirror->private);
	region_file_destroy(&mirror->public);
}

void mirror_expire(struct mirror *mirror)
{
	layout_expire(&mirror->public.layout, clock_mono());
	if (mirror->private.path)
		layout_expire(&mirror->private.layout, clock_mono());
}

void mirror_retire(struct mirror_set *set)
{
	if (set->layout)
		layout_retire(set->layout, set->ring.index, clock_mono());
	set->layout = NULL;
}

static int mirror_reshape(struct mirror *mirror, struct mirror_set *set,
			  struct kmetric_ring_desc *want, const struct schema *schema)
{
	bool private = want->flags & KMETRIC_RING_PRIVATE && mirror->private.path;
	struct layout *layout = private ? &mirror->private.layout : &mirror->public.layout;
	int err;

	mirror_retire(set);
	want->last_generation = 0;
	want->flags &= ~KMETRIC_RING_RETIRED;
	if (!mirror->keeps_span)
		want->nr_slots = 0;
	err = layout_add(layout, want, schema->metrics, &set->ring);
	if (err)
		return err;
	set->layout = layout;
	set->schema_id = schema->id;
	return 0;
}

int mirror_put(struct mirror *mirror, struct mirror_set *set, const struct kmetric_ring_desc *desc,
	       const struct schema *schema, const struct kmetric_sample *sample, u16 flags)
{
	if (sample->generation <= set->ring.generation)
		return 0;
	if (!set->layout || set->ring.meta_generation != sample->meta_generation ||
	    set->schema_id != schema->id || set->ring.slot_size < sample->size) {
		struct kmetric_ring_desc want = *desc;
		int err;

		want.first_generation = sample->generation;
		want.flags |= flags;
		err = mirror_reshape(mirror, set, &want, schema);
		if (err)
			return err;
	}
	ring_insert(&set->ring, sample);
	return 0;
}

void mirror_update(struct mirror_set *set, const struct kmetric_ring_desc *desc, u16 flags)
{
	struct kmetric_ring_desc *own, new;

	if (!set->layout)
		return;
	own = layout_desc(set->layout, set->ring.index);
	new = *own;
	new.flags = (own->flags & ~(KMETRIC_RING_STALE | (desc ? KMETRIC_RING_THINNED : 0))) |
		    flags;
	if (desc) {
		new.flags |= desc->flags &(KMETRIC_RING_STALE | KMETRIC_RING_THINNED);
		new.interval_ns = desc->interval_ns;
		new.component_id = desc->component_id;
		new.source = desc->source;
	}
	/* Its holes stay as they are, but from here on one would be a loss. */
	if (own->flags & ~new.flags & KMETRIC_RING_THINNED) {
		mirror_retire(set);
		return;
	}
	if (!memcmp(own, &new, sizeof(new)))
		return;
	*own = new;
	layout_publish(set->layout, set->ring.index);
}
