// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A link's copy of the exporter's directory, and the schemas that all links share. */
#include <uthash.h>

#include "lib/link_private.h"
#include "lib/log.h"
#include "lib/xalloc.h"

struct known_schema {
	struct schema *schema;
	UT_hash_handle hh;
};

static struct known_schema *puller_find_schema(const struct puller *puller, u64 id)
{
	struct known_schema *known;

	HASH_FIND(hh, puller->schemas, &id, sizeof(id), known);
	return known;
}

/* Takes the reference. */
static void puller_add_schema(struct puller *puller, struct schema *schema)
{
	struct known_schema *known;

	if (puller_find_schema(puller, schema->id)) {
		schema_put(schema);
		return;
	}
	known = xzalloc(sizeof(*known));
	known->schema = schema;
	HASH_ADD_KEYPTR(hh, puller->schemas, &schema->id, sizeof(schema->id), known);
}

void puller_trim(struct puller *puller)
{
	struct known_schema *known = puller->schemas, *next;

	HASH_CLEAR(hh, puller->schemas);
	for (; known; known = next) {
		next = known->hh.next;
		if (__atomic_load_n(&known->schema->refs, __ATOMIC_ACQUIRE) > 1)
			puller_add_schema(puller, known->schema);
		else
			schema_put(known->schema);
		free(known);
	}
}

void link_directory_init(struct link_directory *directory)
{
	TAILQ_INIT(&directory->queues[QUEUE_UNRESOLVED]);
	TAILQ_INIT(&directory->queues[QUEUE_RESOLVED]);
}

/* Queue 0 is none. */
static void directory_enqueue(struct link_directory *directory, struct link_ring *ring, u8 queue)
{
	if (ring->queue)
		TAILQ_REMOVE(&directory->queues[ring->queue], ring, node);
	ring->queue = queue;
	if (queue)
		TAILQ_INSERT_TAIL(&directory->queues[queue], ring, node);
}

static void directory_remove(struct link *link, struct link_directory *directory, u32 index)
{
	struct link_ring *ring = directory->rings[index];

	if (!ring)
		return;
	if (ring->announced)
		link->ops->ring_gone(link->context, ring);
	directory_enqueue(directory, ring, 0);
	directory->rings[index] = NULL;
	schema_put(ring->schema);
	free(ring);
}

void link_directory_destroy(struct link *link, u32 region)
{
	struct link_directory *directory = &link->directories[region];

	for (u32 i = 0; i < directory->capacity; i++)
		directory_remove(link, directory, i);
	free(directory->rings);
}

/* Whether they differ only in what may change during a ring's life, apart from its names. */
static bool is_same_ring(const struct kmetric_ring_desc *old, const struct kmetric_ring_desc *new)
{
	struct kmetric_ring_desc patched = *old;

	patched.checksum = new->checksum;
	patched.stamp = new->stamp;
	patched.last_generation = new->last_generation;
	patched.interval_ns = new->interval_ns;
	patched.flags = new->flags;
	patched.source = new->source;
	return !memcmp(&patched, new, sizeof(patched));
}

void link_directory_set(struct link *link, u32 id, const struct kmetric_ring_desc *desc, u64 head)
{
	struct link_directory *directory = &link->directories[RING_REGION(id)];
	struct link_ring *ring = link_find_ring(link, id);

	directory->changed = true;
	if (ring && (!desc || !is_same_ring(&ring->desc, desc))) {
		directory_remove(link, directory, RING_INDEX(id));
		ring = NULL;
	}
	if (!desc)
		return;
	if (!ring) {
		ring = xzalloc(sizeof(*ring));
		ring->id = id;
		directory->rings = xgrow(directory->rings, &directory->capacity, RING_INDEX(id) + 1,
					 sizeof(void *));
		directory->rings[RING_INDEX(id)] = ring;
	}
	ring->desc = *desc;
	ring->head = head;
	directory_enqueue(directory, ring, QUEUE_UNRESOLVED);
}

/* Returns false if a schema has had to be asked for. */
static bool directory_resolve(struct link *link, struct link_directory *directory)
{
	struct link_ring *ring;

	while ((ring = TAILQ_FIRST(&directory->queues[QUEUE_UNRESOLVED]))) {
		struct known_schema *known = puller_find_schema(link->puller, ring->desc.schema_id);

		if (!ring->schema && known && schema_matches(known->schema, &ring->desc))
			ring->schema = schema_get(known->schema);
		if (!ring->schema && ring->nr_tries++ < LINK_MAX_TRIES) {
			directory->asking = true;
			link_ask_schema(link, ring->id);
			return false;
		}
		if (!ring->schema)
			log_warn_limited("set %s of %s is left out: its schema is damaged",
					 ring->desc.name, ring->desc.node);
		ring->nr_tries = 0;
		directory_enqueue(directory, ring, ring->schema ? QUEUE_RESOLVED : 0);
	}
	return true;
}

void link_directory_settle(struct link *link, u32 region)
{
	struct link_directory *directory = &link->directories[region];
	struct link_ring *ring;

	if (!directory->changed || directory->asking || !directory_resolve(link, directory))
		return;
	directory->changed = false;
	while ((ring = TAILQ_FIRST(&directory->queues[QUEUE_RESOLVED]))) {
		directory_enqueue(directory, ring, 0);
		ring->announced = true;
		link->ops->ring(link->context, ring);
	}
	if (link->ops->synced)
		link->ops->synced(link->context);
	link_retime(link);
}

void link_directory_on_schema(struct link *link, u32 id, const void *metrics, size_t size)
{
	const struct link_ring *ring = link_find_ring(link, id);
	struct schema *schema;

	if (ring && !ring->schema &&
	    size == ring->desc.nr_metrics * sizeof(struct kmetric_metric_desc) &&
	    !schema_new(metrics, ring->desc.nr_metrics, ring->desc.label_size, &schema)) {
		if (schema_matches(schema, &ring->desc))
			puller_add_schema(link->puller, schema);
		else
			schema_put(schema);
	}
	link->directories[RING_REGION(id)].asking = false;
	link_directory_settle(link, RING_REGION(id));
}
