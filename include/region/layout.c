// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <region/layout.h>

/* Readers need time to notice a change, however short a ring's span is. */
#define MIN_LINGER_NS	5000000000ULL
#define MAX_INTERVAL_NS (1ULL << 43)
#define MIN_SLOTS	2

struct layout_schema {
	struct layout_schema *next;
	u64 id;
	u64 offset;
	u64 size;
	u32 nr_users;
};

static struct kmetric_region_header *layout_header(const struct layout *layout)
{
	return (void *)layout->base;
}

static u64 mark_offset(u32 index)
{
	return sizeof(struct kmetric_region_header) + (u64)index * sizeof(struct kmetric_mark);
}

static struct kmetric_mark *layout_mark(const struct layout *layout, u32 index)
{
	return (void *)(layout->base + mark_offset(index));
}

static u64 layout_desc_offset(const struct layout *layout, u32 index)
{
	return layout->descs_offset + (u64)index * sizeof(struct kmetric_ring_desc);
}

int layout_init(struct layout *layout, void *base, u64 size, u32 max_rings)
{
	struct kmetric_region_header header = {
		.version = KMETRIC_REGION_VERSION,
		.size = size,
		.descs_offset = heap_round(mark_offset(max_rings)),
		.max_rings = max_rings,
	};

	memset(layout, 0, sizeof(*layout));
	layout->base = base;
	layout->size = size;
	layout->descs_offset = header.descs_offset;
	layout->max_rings = max_rings;
	layout->next_expiry = LAYOUT_NEVER;
	layout->used = layout_desc_offset(layout, max_rings);
	if (!max_rings || max_rings > KMETRIC_MAX_RINGS || layout->used > size)
		return -EINVAL;
	if (heap_init(&layout->heap, layout->used, size))
		return -ENOMEM;

	header.used = layout->used;
	header.checksum = header_checksum(&header);
	header.magic = KMETRIC_MAGIC;
	memcpy(base, &header, sizeof(header));
	return 0;
}

void layout_destroy(struct layout *layout)
{
	u32 i;

	env_store(layout_header(layout)->flags,
		  env_load(layout_header(layout)->flags) | KMETRIC_REGION_CLOSED);
	for (i = 0; i < layout->nr_rings; i++)
		env_free(layout->entries[i]);
	env_free(layout->entries);
	for (i = 0; i < LAYOUT_SCHEMA_CHAINS; i++) {
		while (layout->schemas[i]) {
			struct layout_schema *schema = layout->schemas[i];

			layout->schemas[i] = schema->next;
			env_free(schema);
		}
	}
	heap_destroy(&layout->heap);
}

static int layout_back(struct layout *layout, u64 offset, u64 size)
{
	return layout->back ? layout->back(layout, offset, size) : 0;
}

static int layout_take(struct layout *layout, u64 size, u64 *offset)
{
	int err = heap_take(&layout->heap, size, offset);

	if (err || *offset + size <= layout->used)
		return err;
	err = layout_back(layout, *offset, heap_round(size));
	if (err) {
		heap_give(&layout->heap, *offset, size);
		return err;
	}
	layout->used = *offset + heap_round(size);
	env_store(layout_header(layout)->used, layout->used);
	return 0;
}

/* Free room is zero, so that no old sample can pass for one of the next ring's. */
static void layout_give(struct layout *layout, u64 offset, u64 size)
{
	memset(layout->base + offset, 0, size);
	heap_give(&layout->heap, offset, size);
}

static struct layout_schema **layout_schema_chain(struct layout *layout, u64 id)
{
	return &layout->schemas[id % LAYOUT_SCHEMA_CHAINS];
}

static int layout_get_schema(struct layout *layout, struct layout_entry *entry,
			     const struct kmetric_metric_desc *metrics)
{
	u64 size = entry->desc.nr_metrics * sizeof(*metrics);
	struct layout_schema **chain = layout_schema_chain(layout, entry->desc.schema_id);
	struct layout_schema *schema = *chain;
	int err;

	while (schema && (schema->id != entry->desc.schema_id || schema->size != size))
		schema = schema->next;
	if (!schema) {
		schema = env_zalloc(sizeof(*schema));
		if (!schema)
			return -ENOMEM;
		err = layout_take(layout, size, &schema->offset);
		if (err) {
			env_free(schema);
			return err;
		}
		memcpy(layout->base + schema->offset, metrics, size);
		schema->id = entry->desc.schema_id;
		schema->size = size;
		schema->next = *chain;
		*chain = schema;
	}
	schema->nr_users++;
	entry->schema = schema;
	entry->desc.schema_offset = schema->offset;
	return 0;
}

static void layout_put_schema(struct layout *layout, struct layout_schema *schema)
{
	struct layout_schema **link = layout_schema_chain(layout, schema->id);

	if (--schema->nr_users)
		return;
	while (*link != schema)
		link = &(*link)->next;
	*link = schema->next;
	layout_give(layout, schema->offset, schema->size);
	env_free(schema);
}

static int layout_grow_entries(struct layout *layout)
{
	u32 old = layout->capacity;
	u32 capacity = old ? old + (old < 4096 ? old : 4096) : 16;
	struct layout_entry **entries;
	int err;

	if (capacity > layout->max_rings)
		capacity = layout->max_rings;
	if (capacity == old)
		return -ENFILE;
	err = layout_back(layout, mark_offset(old), mark_offset(capacity) - mark_offset(old));
	if (!err)
		err = layout_back(layout, layout_desc_offset(layout, old),
				  (capacity - old) * sizeof(struct kmetric_ring_desc));
	if (err)
		return err;
	entries = env_zalloc(capacity * sizeof(void *));
	if (!entries)
		return -ENOMEM;
	if (old)
		memcpy(entries, layout->entries, old * sizeof(void *));
	env_free(layout->entries);
	layout->entries = entries;
	layout->capacity = capacity;
	return 0;
}

/* Makes first_free a free index. */
static int layout_find_free(struct layout *layout)
{
	while (layout->first_free < layout->nr_rings && layout->entries[layout->first_free])
		layout->first_free++;
	return layout->first_free < layout->capacity ? 0 : layout_grow_entries(layout);
}

/* Checks a wanted descriptor and works out what follows from its schema. */
static int desc_complete(struct kmetric_ring_desc *desc, const struct kmetric_metric_desc *metrics)
{
	int nr_texts = metrics_check(metrics, desc->nr_metrics, desc->label_size);
	struct row_shape shape;
	u64 size;

	if (nr_texts < 0 || !name_is_valid(desc->node, sizeof(desc->node)) ||
	    !name_is_valid(desc->name, sizeof(desc->name)))
		return -EINVAL;
	if (!desc->max_rows || (!desc->label_size && desc->max_rows != 1) ||
	    desc->nr_slots > KMETRIC_MAX_SLOTS)
		return -EINVAL;
	if (desc->nr_slots < MIN_SLOTS)
		desc->nr_slots = MIN_SLOTS;
	desc->nr_texts = nr_texts;
	shape = desc_shape(desc);
	size = sample_size(&shape, desc->max_rows);
	if (size > KMETRIC_MAX_SAMPLE_SIZE)
		return -E2BIG;
	desc->slot_size = heap_round(size);
	desc->schema_id = metrics_id(metrics, desc->nr_metrics, desc->label_size);
	return 0;
}

static u64 desc_slots_size(const struct kmetric_ring_desc *desc)
{
	return (u64)desc->nr_slots * desc->slot_size;
}

static int layout_take_slots(struct layout *layout, struct kmetric_ring_desc *desc)
{
	for (;;) {
		int err = layout_take(layout, desc_slots_size(desc), &desc->slots_offset);

		if (err != -ENOSPC || desc->nr_slots == MIN_SLOTS)
			return err;
		desc->nr_slots = (desc->nr_slots + 1) / 2;
	}
}

void layout_publish(struct layout *layout, u32 index)
{
	struct kmetric_region_header *header = layout_header(layout);
	struct kmetric_ring_desc *desc = &layout->entries[index]->desc;

	desc->stamp = ++layout->generation;
	desc->checksum = desc_checksum(desc);
	memcpy(layout->base + layout_desc_offset(layout, index), desc, sizeof(*desc));
	/* The descriptor, schema and head before the stamp. Pairs with region_stamp(). */
	env_wmb();
	env_store(layout_mark(layout, index)->stamp, desc->stamp);
	env_store(header->nr_rings, layout->nr_rings);
	/* The entry before the generation that covers it. Pairs with region_generation(). */
	env_wmb();
	env_store(header->generation, layout->generation);
}

/* Builds an entry for a completed descriptor, unseen by readers as yet. Returns its index. */
static int layout_prepare(struct layout *layout, const struct kmetric_ring_desc *desc,
			  const struct kmetric_metric_desc *metrics)
{
	struct layout_entry *entry;
	int err = layout_find_free(layout);
	u32 index = layout->first_free;

	if (err)
		return err;
	entry = env_zalloc(sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	entry->desc = *desc;
	entry->expires = LAYOUT_NEVER;
	err = layout_get_schema(layout, entry, metrics);
	if (err)
		goto err_free_entry;
	err = layout_take_slots(layout, &entry->desc);
	if (err)
		goto err_put_schema;

	layout->entries[index] = entry;
	if (index == layout->nr_rings)
		layout->nr_rings++;
	env_store(layout_mark(layout, index)->head, desc->first_generation - 1);
	return index;

err_put_schema:
	layout_put_schema(layout, entry->schema);
err_free_entry:
	env_free(entry);
	return err;
}

static void layout_start(struct layout *layout, u32 index, struct ring *ring)
{
	layout_publish(layout, index);
	ring_attach(ring, layout->base, &layout->entries[index]->desc, index);
}

int layout_add(struct layout *layout, const struct kmetric_ring_desc *want,
	       const struct kmetric_metric_desc *metrics, struct ring *ring)
{
	struct kmetric_ring_desc desc = *want;
	int err = desc_complete(&desc, metrics);
	int index = err ? err : layout_prepare(layout, &desc, metrics);

	if (index < 0)
		return index;
	layout_start(layout, index, ring);
	return 0;
}

int layout_find(const struct layout *layout, const char *name)
{
	u32 i;

	for (i = 0; i < layout->nr_rings; i++) {
		const struct kmetric_ring_desc *desc = layout_desc(layout, i);

		if (desc && !(desc->flags & KMETRIC_RING_RETIRED) && !strcmp(desc->name, name))
			return i;
	}
	return -ENOENT;
}

int layout_open_set(struct layout *layout, const struct kmetric_ring_desc *want,
		    const struct kmetric_metric_desc *metrics, u64 now, struct ring *ring)
{
	struct kmetric_ring_desc desc = *want;
	int err = desc_complete(&desc, metrics);
	int old_index, index;

	if (err)
		return err;
	desc.meta_generation = 1;
	desc.first_generation = 1;
	old_index = layout_find(layout, desc.name);
	if (old_index >= 0) {
		struct layout_entry *old = layout->entries[old_index];

		if (old->desc.schema_id == desc.schema_id &&
		    old->desc.nr_metrics == desc.nr_metrics &&
		    old->desc.nr_texts == desc.nr_texts &&
		    old->desc.label_size == desc.label_size &&
		    old->desc.max_rows >= desc.max_rows) {
			old->desc.interval_ns = desc.interval_ns;
			old->desc.source = desc.source;
			old->desc.flags = desc.flags;
			old->expires = LAYOUT_NEVER;
			layout_start(layout, old_index, ring);
			return 0;
		}
		desc.incarnation = old->desc.incarnation;
		desc.meta_generation = old->desc.meta_generation + 1;
		desc.first_generation = env_load(layout_mark(layout, old_index)->head) + 1;
	}
	index = layout_prepare(layout, &desc, metrics);
	if (index < 0)
		return index;
	/* In this order, so that no reader sees two open rings of one set. */
	if (old_index >= 0)
		layout_retire(layout, old_index, now);
	layout_start(layout, index, ring);
	return 0;
}

void layout_set_stale(struct layout *layout, u32 index, bool stale)
{
	struct layout_entry *entry = layout->entries[index];

	if (!stale)
		entry->expires = LAYOUT_NEVER;
	if (stale == !!(entry->desc.flags & KMETRIC_RING_STALE))
		return;
	entry->desc.flags ^= KMETRIC_RING_STALE;
	layout_publish(layout, index);
}

void layout_release(struct layout *layout, u32 index, u64 now)
{
	struct layout_entry *entry = layout->entries[index];
	u64 interval = entry->desc.interval_ns;
	u64 span = entry->desc.nr_slots * (interval < MAX_INTERVAL_NS ? interval : MAX_INTERVAL_NS);

	entry->expires = now + (span > MIN_LINGER_NS ? span : MIN_LINGER_NS);
	if (entry->expires < layout->next_expiry)
		layout->next_expiry = entry->expires;
}

void layout_retire(struct layout *layout, u32 index, u64 now)
{
	struct kmetric_ring_desc *desc = &layout->entries[index]->desc;

	desc->last_generation = env_load(layout_mark(layout, index)->head);
	desc->flags |= KMETRIC_RING_RETIRED;
	layout_publish(layout, index);
	layout_release(layout, index, now);
}

static void layout_free(struct layout *layout, u32 index)
{
	struct layout_entry *entry = layout->entries[index];

	env_store(layout_mark(layout, index)->stamp, 0);
	/* The stamp before the wiping and reuse of the slots. Pairs with ring_view_holds(). */
	env_wmb();
	env_store(layout_header(layout)->generation, ++layout->generation);
	layout_give(layout, entry->desc.slots_offset, desc_slots_size(&entry->desc));
	layout_put_schema(layout, entry->schema);
	env_free(entry);
	layout->entries[index] = NULL;
	if (index < layout->first_free)
		layout->first_free = index;
}

void layout_expire(struct layout *layout, u64 now)
{
	u32 i;

	if (now < layout->next_expiry)
		return;
	layout->next_expiry = LAYOUT_NEVER;
	for (i = 0; i < layout->nr_rings; i++) {
		const struct layout_entry *entry = layout->entries[i];

		if (!entry)
			continue;
		if (entry->expires <= now)
			layout_free(layout, i);
		else if (entry->expires < layout->next_expiry)
			layout->next_expiry = entry->expires;
	}
}
