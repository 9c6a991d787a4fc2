// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/spool.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/prefetch.h"
#include "lib/thread.h"
#include "lib/timer.h"
#include "lib/xalloc.h"

#define BLOCK_SIZE     (256 << 10)
#define PREFETCH_BYTES 2048U
/* A tick's samples arrive over some time, and should share a transaction. */
#define GATHER_NS    (200 * NSEC_PER_MSEC)
#define GATHER_BYTES (8 << 20)
#define BATCH_BYTES  (32 << 20)
#define MIN_RETRY_NS (50 * NSEC_PER_MSEC)
#define MAX_RETRY_NS NSEC_PER_SEC

enum record_type {
	RECORD_SAMPLE,
	RECORD_GAP_AND_SAMPLE,
	RECORD_RELEASE
};

/* Followed by the gap and the sample that its type has. */
struct record {
	u32 size;
	u32 type;
	struct series *series;
	const struct schema *schema;
};

struct block {
	STAILQ_ENTRY(block) node;
	u32 size; /* mapped */
	u32 used; /* this header included */
	u32 nr_samples;
	u32 nr_gaps;
	u64 nr_releases;
};

STAILQ_HEAD(blocks, block);

struct spool {
	/* The main thread's. */
	struct block *current; /* the last of "gathering" */
	struct blocks gathering;
	u64 gathered_bytes;
	u64 queued_bytes; /* in all blocks but the spare ones */
	u64 limit;
	struct blocks spare;
	u32 nr_spare;
	u32 nr_idle; /* the fewest spare blocks since the last trim */
	struct timer gather;
	struct event *committed;
	void (*drained)(void *context);
	void *context;

	/* The store's thread's, once it runs. */
	pthread_t thread;
	struct store *store;
	char *name;
	int event_fd;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t wake;
	struct blocks ready;
	struct blocks written;
	struct spool_stats stats;
	bool stopping;
};

#define block_for_each_record(record, block)                               \
	for (const struct record *record = (const void *)((block) + 1);    \
	     (const char *)record < (const char *)(block) + (block)->used; \
	     record = (const void *)((const char *)record + record->size))

static int write_record(struct store *store, const struct record *record, struct error *error)
{
	const struct store_gap *gap = (const void *)(record + 1);
	const void *sample = record + 1;

	if (record->type == RECORD_RELEASE)
		return 0;
	if (record->type == RECORD_GAP_AND_SAMPLE) {
		int err = store->ops->gap(store, record->series, gap, error);

		if (err)
			return err;
		sample = gap + 1;
	}
	return store->ops->put(store, record->series, record->schema, sample, error);
}

/*
 * A record has been queued for long enough to have left the cache, with its series. So each is
 * fetched in two steps, while the two before it are written.
 */
static void prefetch_after(const struct record *record, const struct block *block)
{
	const char *end = (const char *)block + block->used;
	const struct record *next = (const void *)((const char *)record + record->size);

	if ((const char *)next == end || !next->series)
		return;
	prefetch_range(next->series->priv, 2 * CACHE_LINE);
	prefetch_range(next, MIN(next->size, PREFETCH_BYTES));
	next = (const void *)((const char *)next + next->size);
	if ((const char *)next != end) {
		prefetch_range(next->series, sizeof(*next->series));
		__builtin_prefetch((const char *)next + next->size);
	}
}

static int write_batch(struct store *store, const struct blocks *batch, struct error *error)
{
	int err = store->ops->begin(store, error);
	const struct block *block;

	STAILQ_FOREACH(block, batch, node) {
		block_for_each_record(record, block) {
			if (err)
				goto err_abort;
			prefetch_after(record, block);
			err = write_record(store, record, error);
		}
	}
	if (!err)
		err = store->ops->commit(store, error);
	if (!err)
		return 0;
err_abort:
	store->ops->abort(store);
	return err;
}

static void release_batch(struct store *store, const struct blocks *batch)
{
	const struct block *block;

	STAILQ_FOREACH(block, batch, node) {
		if (!block->nr_releases)
			continue;
		block_for_each_record(record, block) {
			if (record->type != RECORD_RELEASE)
				continue;
			if (record->series && record->series->priv)
				store->ops->forget(store, record->series);
			free(record->series);
			schema_put((struct schema *)record->schema);
		}
	}
}

/* With the lock held. Returns false when there is nothing more to wait for. */
static bool spool_take_batch(struct spool *spool, struct blocks *batch)
{
	struct block *block;
	u64 size = 0;

	while (STAILQ_EMPTY(&spool->ready) && !spool->stopping)
		pthread_cond_wait(&spool->wake, &spool->lock);
	while (size < BATCH_BYTES && (block = STAILQ_FIRST(&spool->ready))) {
		STAILQ_REMOVE_HEAD(&spool->ready, node);
		STAILQ_INSERT_TAIL(batch, block, node);
		size += block->used;
	}
	return size;
}

/* With the lock held. */
static void spool_note_result(struct spool *spool, int err, const struct error *error)
{
	struct spool_stats *stats = &spool->stats;

	if (err && (!stats->failing || strcmp(stats->error.text, error->text) != 0))
		log_warn_limited("store %s: %s; trying again", spool->name, error->text);
	if (!err && stats->failing)
		log_info_limited("store %s works again", spool->name);
	stats->failing = err;
	if (err)
		stats->error = *error;
}

/* With the lock held. Gives up only if the aggregator is stopping. */
static bool spool_write(struct spool *spool, const struct blocks *batch)
{
	for (u64 wait = MIN_RETRY_NS;; wait = MIN(2 * wait, MAX_RETRY_NS)) {
		struct timespec until;
		struct error error;
		int err;

		pthread_mutex_unlock(&spool->lock);
		err = write_batch(spool->store, batch, &error);
		pthread_mutex_lock(&spool->lock);
		spool_note_result(spool, err, &error);
		if (!err || spool->stopping)
			return !err;
		until = timespec_of(clock_mono() + wait);
		while (!spool->stopping &&
		       !pthread_cond_clockwait(&spool->wake, &spool->lock, CLOCK_MONOTONIC, &until))
			;
	}
}

static void *spool_thread(void *context)
{
	struct blocks batch = STAILQ_HEAD_INITIALIZER(batch);
	struct spool *spool = context;
	const struct block *block;
	bool working = true;

	pthread_mutex_lock(&spool->lock);
	while (spool_take_batch(spool, &batch)) {
		/* After a batch is given up, a later one would move the cursors past it. */
		working = working && spool_write(spool, &batch);
		pthread_mutex_unlock(&spool->lock);
		release_batch(spool->store, &batch);
		pthread_mutex_lock(&spool->lock);
		STAILQ_FOREACH(block, &batch, node) {
			spool->stats.nr_stored += block->nr_samples;
			spool->stats.nr_gaps += block->nr_gaps;
		}
		STAILQ_CONCAT(&spool->written, &batch);
		eventfd_write(spool->event_fd, 1);
	}
	pthread_mutex_unlock(&spool->lock);
	if (!working)
		log_warn("store %s is closed with samples unwritten; a restart pulls them again",
			 spool->name);
	return NULL;
}

static void spool_hand_over(void *context)
{
	struct spool *spool = context;

	timer_stop(&spool->gather);
	pthread_mutex_lock(&spool->lock);
	STAILQ_CONCAT(&spool->ready, &spool->gathering);
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->wake);
	spool->current = NULL;
	spool->gathered_bytes = 0;
}

static void spool_reclaim(struct spool *spool)
{
	struct blocks written = STAILQ_HEAD_INITIALIZER(written);
	struct block *block;

	pthread_mutex_lock(&spool->lock);
	STAILQ_CONCAT(&written, &spool->written);
	pthread_mutex_unlock(&spool->lock);
	while ((block = STAILQ_FIRST(&written))) {
		STAILQ_REMOVE_HEAD(&written, node);
		spool->queued_bytes -= block->size;
		if (block->size == BLOCK_SIZE) {
			STAILQ_INSERT_HEAD(&spool->spare, block, node);
			spool->nr_spare++;
		} else {
			munmap(block, block->size);
		}
	}
}

static void spool_on_commit(evutil_socket_t fd, short what, void *context)
{
	struct spool *spool = context;
	eventfd_t count;

	(void)what;
	eventfd_read(fd, &count);
	spool_reclaim(spool);
	spool->drained(spool->context);
}

static struct block *spool_take_spare(struct spool *spool)
{
	struct block *block = STAILQ_FIRST(&spool->spare);

	STAILQ_REMOVE_HEAD(&spool->spare, node);
	spool->nr_spare--;
	spool->nr_idle = MIN(spool->nr_idle, spool->nr_spare);
	return block;
}

void spool_trim(struct spool *spool)
{
	for (u32 count = spool->nr_idle; count; count--)
		munmap(spool_take_spare(spool), BLOCK_SIZE);
	spool->nr_idle = spool->nr_spare;
}

/* Blocks are mapped, not allocated, so that a burst's memory really goes back to the system. */
static void spool_add_block(struct spool *spool, u32 record_size)
{
	u32 size = roundup(sizeof(struct block) + record_size, BLOCK_SIZE);
	struct block *block;

	if (spool->gathered_bytes >= MIN(GATHER_BYTES, spool->limit / 4))
		spool_hand_over(spool);
	if (size == BLOCK_SIZE && spool->nr_spare) {
		block = spool_take_spare(spool);
	} else {
		block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
		xcheck(block == MAP_FAILED ? NULL : block);
	}
	*block = (struct block){ .size = size, .used = sizeof(*block) };
	if (!spool->current)
		timer_set(&spool->gather, GATHER_NS);
	STAILQ_INSERT_TAIL(&spool->gathering, block, node);
	spool->current = block;
	spool->gathered_bytes += size;
	spool->queued_bytes += size;
}

static bool spool_has_room(const struct spool *spool, u32 size)
{
	return spool->current && spool->current->size - spool->current->used >= size;
}

/* Returns where the record's payload goes. */
static char *spool_append(struct spool *spool, struct record record)
{
	char *place;

	if (!spool_has_room(spool, record.size))
		spool_add_block(spool, record.size);
	place = (char *)spool->current + spool->current->used;
	spool->current->used += record.size;
	return mempcpy(place, &record, sizeof(record));
}

bool spool_put(struct spool *spool, struct series *series, const struct schema *schema,
	       const struct kmetric_sample *sample, const struct store_gap *gap)
{
	struct record record = {
		.size = sizeof(record) + (gap ? sizeof(*gap) : 0) + sample->size,
		.type = gap ? RECORD_GAP_AND_SAMPLE : RECORD_SAMPLE,
		.series = series,
		.schema = schema,
	};
	char *payload;

	if (spool->queued_bytes >= spool->limit && !spool_has_room(spool, record.size))
		return false;
	payload = spool_append(spool, record);
	if (gap)
		payload = mempcpy(payload, gap, sizeof(*gap));
	memcpy(payload, sample, sample->size);
	spool->current->nr_samples++;
	spool->current->nr_gaps += !!gap;
	return true;
}

void spool_release(struct spool *spool, struct series *series, struct schema *schema)
{
	if (!series && !schema)
		return;
	spool_append(spool,
		     (struct record){ sizeof(struct record), RECORD_RELEASE, series, schema });
	spool->current->nr_releases++;
}

u64 spool_queued(const struct spool *spool)
{
	return spool->queued_bytes;
}

void spool_stats(struct spool *spool, struct spool_stats *stats)
{
	pthread_mutex_lock(&spool->lock);
	*stats = spool->stats;
	pthread_mutex_unlock(&spool->lock);
	stats->queued_bytes = spool->queued_bytes;
}

static int spool_start(struct spool *spool)
{
	int err;

	spool->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (spool->event_fd < 0)
		return -errno;
	err = thread_start(&spool->thread, spool_thread, spool);
	if (err)
		close(spool->event_fd);
	return err;
}

int spool_new(struct event_base *base, struct store *store, const char *name, u64 limit,
	      void (*drained)(void *context), void *context, struct spool **out,
	      struct error *error)
{
	struct spool *spool = xzalloc(sizeof(*spool));
	int err;

	*spool = (struct spool){
		.gathering = STAILQ_HEAD_INITIALIZER(spool->gathering),
		.spare = STAILQ_HEAD_INITIALIZER(spool->spare),
		.ready = STAILQ_HEAD_INITIALIZER(spool->ready),
		.written = STAILQ_HEAD_INITIALIZER(spool->written),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.wake = PTHREAD_COND_INITIALIZER,
		.limit = limit,
		.drained = drained,
		.context = context,
		.store = store,
		.name = xstrdup(name),
	};
	err = spool_start(spool);
	if (err) {
		store->ops->close(store);
		free(spool->name);
		free(spool);
		return error_set(error, err, "cannot start a thread for %s: %s", name,
				 strerror(-err));
	}
	timer_init(&spool->gather, base, spool_hand_over, spool);
	spool->committed = xcheck(
		event_new(base, spool->event_fd, EV_READ | EV_PERSIST, spool_on_commit, spool));
	event_add(spool->committed, NULL);
	*out = spool;
	return 0;
}

void spool_free(struct spool *spool)
{
	spool_hand_over(spool);
	pthread_mutex_lock(&spool->lock);
	spool->stopping = true;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->wake);
	pthread_join(spool->thread, NULL);
	spool->store->ops->close(spool->store);

	spool_reclaim(spool);
	spool->nr_idle = spool->nr_spare;
	spool_trim(spool);
	event_free(spool->committed);
	close(spool->event_fd);
	free(spool->name);
	free(spool);
}
