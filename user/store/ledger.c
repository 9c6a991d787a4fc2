// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/ledger.h"

#include <uthash.h>

#include "lib/clock.h"
#include "store/journal.h"

/*
 * A commit lists moves. Series are numbered from 1 as they first appear in the journal: the
 * number is then 0, and the series' key follows the move.
 */
enum {
	RECORD_COMMIT = 1,
	RECORD_INTENT = 2
};

struct move {
	u32 number;
	u64 generation;
	u64 tick_ns;
} __attribute__((packed));

/* A key is the incarnation, the node and the set, each name with its NUL. */
#define MAX_KEY_SIZE (sizeof(u64) + KMETRIC_NODE_SIZE + KMETRIC_SET_SIZE)

/* The journal starts over when it has grown by this much, and to four times its fresh size. */
#define MIN_GROWTH (1 << 20)

struct position {
	u64 generation;
	u64 tick_ns;
};

struct entry {
	struct position committed;
	struct position noted;
	u32 number;
	bool is_noted;
	bool is_in_use;
	UT_hash_handle hh;
	char key[];
};

struct entries {
	struct entry **items;
	u32 count;
	u32 capacity;
};

struct ledger {
	bool has_journal;
	bool is_behind; /* the journal lacks a commit */
	struct journal journal;
	u64 growth; /* since it last started over */
	u64 fresh_size;
	struct entry *by_key;
	struct entries by_number; /* only while the journal is read */
	u32 last_number;
	struct entries noted;
	struct buffer record;
	struct buffer intent;
	u64 size_before_intent;
};

static void entries_add(struct entries *entries, struct entry *entry)
{
	if (entries->count == entries->capacity)
		entries->items = xgrow(entries->items, &entries->capacity, entries->count + 1,
				       sizeof(*entries->items));
	entries->items[entries->count++] = entry;
}

static const char *entry_node(const struct entry *entry)
{
	return entry->key + sizeof(u64);
}

static const char *entry_set(const struct entry *entry)
{
	return entry_node(entry) + strlen(entry_node(entry)) + 1;
}

static struct entry *find_entry(struct ledger *ledger, const char *key, size_t size)
{
	struct entry *entry;

	HASH_FIND(hh, ledger->by_key, key, size, entry);
	if (!entry) {
		entry = xzalloc(sizeof(*entry) + size);
		memcpy(entry->key, key, size);
		HASH_ADD_KEYPTR(hh, ledger->by_key, entry->key, size, entry);
	}
	return entry;
}

static const char *skip_name(const char *name, const char *end, size_t size)
{
	const char *nul = name && name < end ? memchr(name, 0, MIN(size, (size_t)(end - name))) :
					       NULL;

	return nul ? nul + 1 : NULL;
}

static bool replay_commit(struct ledger *ledger, const char *p, const char *end)
{
	struct move move;

	while ((size_t)(end - p) >= sizeof(move)) {
		memcpy(&move, p, sizeof(move));
		p += sizeof(move);
		if (!move.number && (size_t)(end - p) > sizeof(u64)) {
			const char *key = p;

			p = skip_name(skip_name(key + sizeof(u64), end, KMETRIC_NODE_SIZE), end,
				      KMETRIC_SET_SIZE);
			if (!p)
				return false;
			entries_add(&ledger->by_number, find_entry(ledger, key, p - key));
			move.number = ledger->last_number = ledger->by_number.count;
			ledger->by_number.items[move.number - 1]->number = move.number;
		}
		if (!move.number || move.number > ledger->by_number.count)
			return false;
		ledger->by_number.items[move.number - 1]->committed =
			(struct position){ move.generation, move.tick_ns };
	}
	return p == end;
}

static bool replay(u32 type, const char *payload, size_t size, void *context)
{
	struct ledger *ledger = context;

	ledger->intent.size = 0;
	if (type == RECORD_COMMIT)
		return replay_commit(ledger, payload, payload + size);
	ledger->size_before_intent = ledger->journal.size;
	buffer_add(&ledger->intent, payload, size);
	return true;
}

int ledger_open(const char *folder, struct ledger **out, struct error *error)
{
	struct ledger *ledger = xzalloc(sizeof(*ledger));
	int err = folder ? journal_open(&ledger->journal, folder, replay, ledger, error) : 0;

	ledger->has_journal = folder;
	ledger->growth = ledger->journal.size;
	free(ledger->by_number.items);
	if (err)
		ledger_close(ledger);
	else
		*out = ledger;
	return err;
}

void ledger_close(struct ledger *ledger)
{
	struct entry *entry = ledger->by_key, *next;

	HASH_CLEAR(hh, ledger->by_key);
	for (; entry; entry = next) {
		next = entry->hh.next;
		free(entry);
	}
	if (ledger->has_journal)
		journal_close(&ledger->journal);
	buffer_free(&ledger->intent);
	buffer_free(&ledger->record);
	free(ledger->noted.items);
	free(ledger);
}

void ledger_report(const struct ledger *ledger, store_cursor_fn *report, void *context)
{
	for (const struct entry *entry = ledger->by_key; entry; entry = entry->hh.next) {
		struct store_cursor cursor = { .node = entry_node(entry),
					       .set = entry_set(entry),
					       .generation = entry->committed.generation,
					       .tick_ns = entry->committed.tick_ns };

		memcpy(&cursor.incarnation, entry->key, sizeof(u64));
		if (cursor.generation)
			report(&cursor, context);
	}
}

static void add_move(struct buffer *record, const struct entry *entry, u32 number,
		     const struct position *to)
{
	struct move move = { number, to->generation, to->tick_ns };

	buffer_add(record, &move, sizeof(move));
	if (!number)
		buffer_add(record, entry->key, entry->hh.keylen);
}

static int compare_names(const struct entry *a, const struct entry *b)
{
	return strcmp(entry_node(a), entry_node(b)) ?: strcmp(entry_set(a), entry_set(b));
}

static int compare_newest_first(const struct entry *a, const struct entry *b)
{
	u64 left = a->committed.tick_ns, right = b->committed.tick_ns;

	return compare_names(a, b) ?: (left < right) - (left > right);
}

static bool is_outdated(const struct entry *entry, u64 now)
{
	return now - MIN(now, entry->committed.tick_ns) > STORE_CURSOR_KEEP_NS;
}

static void prune(struct ledger *ledger)
{
	struct entry *entry = ledger->by_key, *newest = NULL, *next;

	while (entry && entry->is_in_use)
		entry = entry->hh.next;
	if (!entry)
		return;
	HASH_SORT(ledger->by_key, compare_newest_first);
	for (entry = ledger->by_key; entry; entry = next) {
		bool is_app = set_name_is_app(entry_set(entry));

		next = entry->hh.next;
		if (!is_app && (!newest || compare_names(newest, entry))) {
			newest = entry;
		} else if (!entry->is_in_use &&
			   is_outdated(entry, is_app ? clock_wall() : newest->committed.tick_ns)) {
			HASH_DEL(ledger->by_key, entry);
			free(entry);
		}
	}
}

static int start_over(struct ledger *ledger, struct error *error)
{
	struct entry *entry;
	int err = 0;

	prune(ledger);
	ledger->record.size = 0;
	for (entry = ledger->by_key; entry; entry = entry->hh.next)
		add_move(&ledger->record, entry, 0, &entry->committed);
	ledger->growth = 0;
	ledger->fresh_size = ledger->record.size;
	if (ledger->has_journal)
		err = journal_replace(&ledger->journal, RECORD_COMMIT, &ledger->record, error);
	if (err)
		return err;
	ledger->is_behind = false;
	ledger->last_number = 0;
	for (entry = ledger->by_key; entry; entry = entry->hh.next)
		entry->number = ++ledger->last_number;
	return 0;
}

int ledger_begin(struct ledger *ledger, struct error *error)
{
	if (ledger->is_behind || (ledger->has_journal && journal_is_gone(&ledger->journal)))
		return start_over(ledger, error);
	return 0;
}

bool ledger_note(struct ledger *ledger, struct series *series, const struct kmetric_sample *sample)
{
	struct entry *entry = series->priv;

	if (!entry) {
		char key[MAX_KEY_SIZE];
		char *end = mempcpy(key, &series->incarnation, sizeof(u64));

		end = stpcpy(stpcpy(end, series->node) + 1, series->set) + 1;
		entry = series->priv = find_entry(ledger, key, end - key);
		entry->is_in_use = true;
	}
	if (sample->generation <= entry->committed.generation)
		return false;
	if (!entry->is_noted)
		entries_add(&ledger->noted, entry);
	entry->is_noted = true;
	entry->noted = (struct position){ sample->generation, sample->tick_ns };
	return true;
}

static int record_moves(struct ledger *ledger, struct error *error)
{
	const struct entries *noted = &ledger->noted;

	ledger->record.size = 0;
	for (u32 i = 0; i < noted->count; i++)
		add_move(&ledger->record, noted->items[i], noted->items[i]->number,
			 &noted->items[i]->noted);
	if (!ledger->has_journal || ledger->is_behind || (!noted->count && !ledger->intent.size))
		return 0;
	return journal_append(&ledger->journal, RECORD_COMMIT, &ledger->record, false, error);
}

static void apply_moves(struct ledger *ledger)
{
	struct error ignored;

	for (u32 i = 0; i < ledger->noted.count; i++) {
		struct entry *entry = ledger->noted.items[i];

		entry->committed = entry->noted;
		entry->number = entry->number ?: ++ledger->last_number;
		entry->is_noted = false;
	}
	ledger->noted.count = 0;
	ledger->growth += ledger->record.size + ledger->intent.size;
	ledger->intent.size = 0;
	/* If there is no room for that, the old journal goes on. */
	if (ledger->growth > MAX(MIN_GROWTH, 3 * ledger->fresh_size))
		start_over(ledger, &ignored);
}

int ledger_commit(struct ledger *ledger, struct error *error)
{
	int err = record_moves(ledger, error);

	if (!err)
		apply_moves(ledger);
	return err;
}

void ledger_commit_anyway(struct ledger *ledger)
{
	struct error ignored;

	if (record_moves(ledger, &ignored))
		ledger->is_behind = true;
	apply_moves(ledger);
}

void ledger_abort(struct ledger *ledger)
{
	while (ledger->noted.count)
		ledger->noted.items[--ledger->noted.count]->is_noted = false;
}

void ledger_forget(struct series *series)
{
	struct entry *entry = series->priv;

	if (entry)
		entry->is_in_use = false;
	series->priv = NULL;
}

int ledger_intend(struct ledger *ledger, const struct buffer *intent, bool sync,
		  struct error *error)
{
	int err;

	ledger->size_before_intent = ledger->journal.size;
	err = journal_append(&ledger->journal, RECORD_INTENT, intent, sync, error);
	if (!err)
		buffer_add(&ledger->intent, intent->data, intent->size);
	return err;
}

const struct buffer *ledger_unfinished(const struct ledger *ledger)
{
	return &ledger->intent;
}

void ledger_undone(struct ledger *ledger)
{
	if (ledger->intent.size && !journal_is_gone(&ledger->journal))
		journal_cut(&ledger->journal, ledger->size_before_intent);
	ledger->intent.size = 0;
}
