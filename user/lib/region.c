// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/region.h"

#include <sched.h>

/* Enough to outlast a writer in mid-change, and to give up soon on a dead one. */
#define MAX_TRIES 16

static bool range_is_inside(u64 offset, u64 length, u64 size)
{
	return offset % 8 == 0 && offset <= size && length <= size - offset;
}

int header_check(const struct kmetric_region_header *header)
{
	u64 marks_end = sizeof(*header) + (u64)header->max_rings * sizeof(struct kmetric_mark);

	if (header->magic != KMETRIC_MAGIC)
		return -ENOEXEC;
	if (header->version != KMETRIC_REGION_VERSION)
		return -EPROTONOSUPPORT;
	if (header->checksum != header_checksum(header) || header->max_rings > KMETRIC_MAX_RINGS ||
	    header->descs_offset < marks_end ||
	    !range_is_inside(header->descs_offset,
			     header->max_rings * sizeof(struct kmetric_ring_desc), header->size))
		return -EBADMSG;
	return 0;
}

bool desc_is_intact(const struct kmetric_ring_desc *desc, u64 region_size)
{
	struct row_shape shape;

	if (desc->checksum != desc_checksum(desc) || !desc->first_generation ||
	    !name_is_valid(desc->node, sizeof(desc->node)) ||
	    !name_is_valid(desc->name, sizeof(desc->name)))
		return false;
	if (!desc->nr_metrics || desc->nr_metrics > KMETRIC_MAX_METRICS ||
	    desc->nr_texts > desc->nr_metrics || desc->label_size % 8 ||
	    desc->label_size > KMETRIC_MAX_LABEL_SIZE)
		return false;
	if (!desc->nr_slots || desc->nr_slots > KMETRIC_MAX_SLOTS || !desc->max_rows ||
	    (!desc->label_size && desc->max_rows != 1))
		return false;
	shape = desc_shape(desc);
	return desc->slot_size % 8 == 0 && desc->slot_size <= KMETRIC_MAX_SAMPLE_SIZE &&
	       sample_size(&shape, desc->max_rows) <= desc->slot_size &&
	       range_is_inside(desc->slots_offset, (u64)desc->nr_slots * desc->slot_size,
			       region_size) &&
	       range_is_inside(desc->schema_offset,
			       desc->nr_metrics * sizeof(struct kmetric_metric_desc), region_size);
}

static bool sample_fits(const struct kmetric_sample *sample, const struct kmetric_ring_desc *desc,
			const struct row_shape *shape)
{
	return sample->nr_rows <= desc->max_rows &&
	       sample->size == sample_size(shape, sample->nr_rows) &&
	       sample->meta_generation == desc->meta_generation;
}

bool sample_is_intact(const struct kmetric_sample *sample, size_t size,
		      const struct kmetric_ring_desc *desc)
{
	struct row_shape shape = desc_shape(desc);

	return size >= sizeof(*sample) && sample->size <= size &&
	       sample->generation >= desc->first_generation && sample_fits(sample, desc, &shape) &&
	       sample->checksum ==
		       sample_checksum(sample, sample->size, desc->incarnation, sample->generation);
}

int region_init(struct region *region, const void *base, u64 size)
{
	struct kmetric_region_header header;
	int err;

	if (size < sizeof(header))
		return -ENOEXEC;
	memcpy(&header, base, sizeof(header));
	err = header_check(&header);
	if (err)
		return err;
	if (header.size > size)
		return -EBADMSG;
	*region = (struct region){
		.base = base,
		.size = header.size,
		.descs_offset = header.descs_offset,
		.max_rings = header.max_rings,
	};
	return 0;
}

int region_view(const struct region *region, u32 index, struct ring_view *view)
{
	const char *source = region->base + region->descs_offset + index * sizeof(view->desc);

	for (int try = 0; try < MAX_TRIES; try++) {
		u64 stamp = region_stamp(region, index);

		if (!stamp)
			return -ENOENT;
		memcpy(&view->desc, source, sizeof(view->desc));
		if (view->desc.stamp == stamp && desc_is_intact(&view->desc, region->size)) {
			view->mark = region_mark(region, index);
			view->slots = region->base + view->desc.slots_offset;
			view->shape = desc_shape(&view->desc);
			return 0;
		}
		if (try >= MAX_TRIES - 2)
			sched_yield();
	}
	return -EBADMSG;
}

int region_schema(const struct region *region, const struct ring_view *view, struct schema **out)
{
	const struct kmetric_ring_desc *desc = &view->desc;
	struct schema *schema;
	int err = schema_new((const void *)(region->base + desc->schema_offset), desc->nr_metrics,
			     desc->label_size, &schema);

	if (err)
		return err == -EINVAL ? -EBADMSG : err;
	if (!schema_matches(schema, desc)) {
		schema_put(schema);
		return -EBADMSG;
	}
	*out = schema;
	return 0;
}

int ring_view_copy(const struct ring_view *view, u64 generation, struct kmetric_sample *out)
{
	const struct kmetric_sample *slot = ring_view_slot(view, generation);

	if (slot) {
		bool fits;

		memcpy(out, slot, sizeof(*out));
		fits = sample_fits(out, &view->desc, &view->shape);
		if (fits)
			memcpy(out + 1, slot + 1, out->size - sizeof(*out));
		if (ring_view_holds(view, slot, generation))
			return fits ? 0 : -EBADMSG;
	}
	return ring_view_is_current(view) ? -ENOENT : -ESTALE;
}

int ring_view_copy_latest(const struct ring_view *view, struct kmetric_sample *out)
{
	int err = -ENOENT;

	for (int try = 0; err == -ENOENT && try < MAX_TRIES; try++)
		err = ring_view_copy(view, ring_view_head(view), out);
	return err;
}
