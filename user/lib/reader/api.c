// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libkmetric: opening a source, and finding sets in it. */
#include "lib/reader/api.h"

#include <search.h>
#include <unistd.h>

/* How often, at most, a read makes system calls to look for the owner or a successor. */
#define CHECK_PERIOD_NS (50 * NSEC_PER_MSEC)

_Static_assert(sizeof(struct kmetric_set_name) == KMETRIC_NODE_SIZE + KMETRIC_SET_SIZE, "ABI");

__thread struct error api_error;

const char *kmetric_last_error(void)
{
	return api_error.text;
}

struct kmetric *api_new(void)
{
	struct kmetric *km = aligned_alloc(_Alignof(struct kmetric), sizeof(*km));

	if (!km) {
		error_format(&api_error, "out of memory");
		return NULL;
	}
	*km = (struct kmetric){ .epoch = 1, .lock = PTHREAD_MUTEX_INITIALIZER };
	gethostname(km->host, sizeof(km->host) - 1);
	return km;
}

int api_finish_open(struct kmetric *km, int err, struct kmetric **out)
{
	if (err)
		free(km);
	*out = err ? NULL : km;
	return err;
}

int kmetric_open(const char *path, struct kmetric **out)
{
	struct kmetric *km = api_new();

	return api_finish_open(km, km ? source_open(&km->source, path, &api_error) : -ENOMEM, out);
}

static void set_free(void *node)
{
	struct kmetric_set *set = node;

	tdestroy(set->metrics, free);
	free(set);
}

void kmetric_close(struct kmetric *km)
{
	if (!km)
		return;
	tdestroy(km->sets, set_free);
	reading_free(&km->scratch);
	source_close(&km->source);
	pthread_mutex_destroy(&km->lock);
	free(km);
}

static int refresh(struct kmetric *km, struct error *error)
{
	struct source *source = &km->source;
	bool was_live[CATALOG_MAX_REGIONS];
	u64 epoch = source->epoch;
	int err;

	memcpy(was_live, source->is_live, sizeof(was_live));
	/* A fetch maps nothing anew, and must not hold up the other threads' reads. */
	if (!source->fetch)
		api_begin_change(km);
	err = source_refresh(source, error);
	if (epoch != source->epoch || memcmp(was_live, source->is_live, sizeof(was_live)) != 0)
		env_store(km->epoch, km->epoch + 1);
	if (!source->fetch)
		api_end_change(km);
	if (source->is_live[0])
		env_store(km->checked_ns, clock_read(CLOCK_REALTIME_COARSE));
	km->next_check_ns = clock_read(CLOCK_MONOTONIC_COARSE) + CHECK_PERIOD_NS;
	return err;
}

int kmetric_refresh(struct kmetric *km)
{
	int err;

	pthread_mutex_lock(&km->lock);
	err = refresh(km, &api_error);
	pthread_mutex_unlock(&km->lock);
	return err;
}

static int update(struct kmetric *km)
{
	struct error ignored;

	if (!km->source.fetch && clock_read(CLOCK_MONOTONIC_COARSE) >= km->next_check_ns)
		refresh(km, &ignored);
	return source_update(&km->source);
}

/* Never a guess: a default search can end at an aggregator that holds only other nodes. */
static const struct catalog_set *find_own(const struct kmetric *km, const char *name)
{
	const struct source *source = &km->source;
	const struct catalog *catalog = &source->catalog;
	const struct catalog_set *set = NULL;
	char host[KMETRIC_NODE_SIZE];
	const char *only;

	if (!source_is_mirror(source)) {
		for (u32 i = 0; !set && i < catalog->nr_sets; i++)
			if (!strcmp(catalog_desc(&catalog->sets[i])->name, name))
				set = &catalog->sets[i];
		return set;
	}
	if (!catalog->nr_sets)
		return NULL;
	only = catalog_desc(catalog->sets)->node;
	if (!source->is_default &&
	    !strcmp(only, catalog_desc(&catalog->sets[catalog->nr_sets - 1])->node))
		return catalog_find(catalog, only, name);
	set = catalog_find(catalog, km->host, name);
	memcpy(host, km->host, sizeof(host));
	*strchrnul(host, '.') = '\0';
	return set ? set : catalog_find(catalog, host, name);
}

static int find(struct kmetric *km, const struct kmetric_set_name *id,
		const struct catalog_set **set)
{
	int err = update(km);

	if (err)
		return err;
	*set = *id->node ? catalog_find(&km->source.catalog, id->node, id->name) :
			   find_own(km, id->name);
	return *set ? 0 : -ENOENT;
}

int api_read(struct kmetric_set *set, u64 back, struct reading *reading)
{
	const struct catalog_set *found;
	int err = find(set->km, &set->id, &found);

	if (!err)
		err = source_read(&set->km->source, found, back, reading);
	return err ? err : reading->is_stale ? KMETRIC_STALE : 0;
}

struct trust api_trust(const struct kmetric *km, const struct reading *reading, int result)
{
	const struct kmetric_ring_desc *desc = &reading->view.desc;

	if (result || desc->flags & (KMETRIC_RING_STALE | KMETRIC_RING_RETIRED))
		return (struct trust){ 0 };
	return (struct trust){
		.epoch = km->epoch,
		.header = region_header(reading->region),
		.max_age = km->source.fetch ? INT64_MAX : desc_max_age(desc),
		.owner_vouches = !source_judges_by_age(&km->source, desc),
	};
}

static int compare_sets(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct kmetric_set_name));
}

void *api_intern(void **tree, const void *wanted, size_t size,
		 int (*compare)(const void *, const void *))
{
	void **known = tfind(wanted, tree, compare), *handle;

	if (known)
		return *known;
	handle = malloc(size);
	if (handle && tsearch(memcpy(handle, wanted, size), tree, compare))
		return handle;
	free(handle);
	error_format(&api_error, "out of memory");
	return NULL;
}

int kmetric_get_node_set(struct kmetric *km, const char *node, const char *name,
			 struct kmetric_set **set)
{
	const struct catalog_set *found;
	struct kmetric_set wanted = { .km = km };
	struct kmetric_set_name *id = &wanted.id;
	int err = -ENOENT;

	*set = NULL;
	pthread_mutex_lock(&km->lock);
	if (!name_copy(id->node, sizeof(id->node), node ? node : "") &&
	    !name_copy(id->name, sizeof(id->name), name))
		err = find(km, id, &found);
	if (!err && !(*set = api_intern(&km->sets, &wanted, sizeof(wanted), compare_sets)))
		err = -ENOMEM;
	if (err == -ENOENT)
		error_format(&api_error, "%s has no set '%s' of %s", km->source.path, name,
			     node ? node : "this node");
	else if (err)
		error_format(&api_error, "%s", strerror(-err));
	pthread_mutex_unlock(&km->lock);
	return err;
}

int kmetric_get_set(struct kmetric *km, const char *name, struct kmetric_set **set)
{
	return kmetric_get_node_set(km, NULL, name, set);
}

int kmetric_list_sets(struct kmetric *km, struct kmetric_set_name **out)
{
	const struct catalog *catalog = &km->source.catalog;
	struct kmetric_set_name *names;
	int count = 0;

	pthread_mutex_lock(&km->lock);
	names = update(km) ? NULL : calloc(catalog->nr_sets + 1, sizeof(*names));
	for (u32 i = 0; names && i < catalog->nr_sets; i++) {
		const struct kmetric_ring_desc *desc = catalog_desc(&catalog->sets[i]);

		name_copy(names[count].node, sizeof(names->node), desc->node);
		name_copy(names[count].name, sizeof(names->name), desc->name);
		count += !count || compare_sets(&names[count - 1], &names[count]);
	}
	pthread_mutex_unlock(&km->lock);
	*out = names;
	return names ? count : -ENOMEM;
}

int kmetric_get_age(struct kmetric_set *set, uint64_t *age_ns)
{
	struct kmetric *km = set->km;
	int result;

	pthread_mutex_lock(&km->lock);
	result = api_read(set, 0, &km->scratch);
	if (result >= 0) {
		u64 now = clock_wall();

		*age_ns = now - MIN(now, km->scratch.sample->wall_ns);
	}
	pthread_mutex_unlock(&km->lock);
	return result;
}
