// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/picker.h"

#include <math.h>

#include "lib/xalloc.h"

/* Batches grow to this many samples, and end sooner if the index has little that is wanted. */
#define BATCH_SAMPLES 8192
#define BATCH_STEPS   (1 << 18)

struct file_node {
	u32 wanted; /* the first id from this one on that is in the roster, or nr_ids */
	u32 index;  /* in the roster */
};

struct batch {
	const struct picker *picker;
	struct db *db;
	picker_fn *take;
	void *context;
	u32 nr_samples;
	u32 nr_steps;
};

bool picker_init(struct picker *picker, struct db *db, u32 set, const struct roster *roster)
{
	u32 count = db_run(db, 0, "SELECT max(id) + 1 FROM nodes");

	*picker = (struct picker){ .set = set, .nr_ids = count };
	picker->nodes = xzalloc((count + 1UL) * sizeof(*picker->nodes));
	for (u32 i = 0; i < roster->count; i++) {
		u64 id = db_run(db, 0, "SELECT id FROM nodes WHERE node = ?",
				DB_TEXT(roster->names[i]));

		if (id && id < count)
			picker->nodes[id] = (struct file_node){ id, i };
	}
	for (u32 id = count + 1, wanted = count; id--;)
		wanted = picker->nodes[id].wanted = picker->nodes[id].wanted ?: wanted;
	return picker->nodes[0].wanted < count;
}

void picker_free(struct picker *picker)
{
	free(picker->nodes);
}

static bool is_full(const struct batch *batch)
{
	return batch->nr_samples >= batch->picker->goal || batch->nr_steps >= BATCH_STEPS;
}

static sqlite3_stmt *query_index(const struct batch *batch, double time, u32 node, double until)
{
	/* The second form would step through the tick's nodes, up to the one that is asked for. */
	if (node)
		return db_query(
			batch->db, batch->picker->set,
			"SELECT time, node, id FROM _samples_# WHERE time = ?1 AND node >= ?2 "
			"ORDER BY node, id",
			DB_REAL(time), DB_INT(node));
	return db_query(batch->db, batch->picker->set,
			"SELECT time, node, id FROM _samples_# WHERE time BETWEEN ? AND ? "
			"ORDER BY time, node, id",
			DB_REAL(time), DB_REAL(until));
}

/*
 * Takes the roster's samples, and jumps over the stretches of other nodes. Returns the
 * first tick that it has left for the next batch, or NAN.
 */
static double pick_forward(struct batch *batch, double since, double until)
{
	const struct picker *picker = batch->picker;
	sqlite3_stmt *stmt = query_index(batch, since, 0, until);
	bool is_within_tick = false;
	double tick = NAN;
	u32 nr_passed = 0;

	for (;; batch->nr_steps++) {
		u32 id = picker->nr_ids, wanted;

		if (db_next(batch->db, stmt)) {
			double time = sqlite3_column_double(stmt, 0);

			if (time != tick && !isnan(tick) && is_full(batch)) {
				sqlite3_reset(stmt);
				return time;
			}
			nr_passed = time == tick ? nr_passed : 0;
			tick = time;
			id = MIN((u64)sqlite3_column_int64(stmt, 1), picker->nr_ids);
		} else if (is_within_tick) {
			nr_passed = PICKER_NEAR;
		} else {
			return NAN;
		}
		wanted = picker->nodes[id].wanted;
		if (wanted == id && id < picker->nr_ids) {
			batch->take(sqlite3_column_int64(stmt, 2), tick, picker->nodes[id].index,
				    batch->context);
			batch->nr_samples++;
		} else if (nr_passed++ >= PICKER_NEAR &&
			   (wanted - id > PICKER_NEAR || wanted == picker->nr_ids)) {
			sqlite3_reset(stmt);
			is_within_tick = wanted < picker->nr_ids;
			stmt = is_within_tick ?
				       query_index(batch, tick, wanted, tick) :
				       query_index(batch, nextafter(tick, INFINITY), 0, until);
		}
	}
}

static double pick_backward(struct batch *batch, double since, double until)
{
	sqlite3_stmt *ticks =
		db_query(batch->db, batch->picker->set,
			 "SELECT time FROM _ticks_# WHERE time BETWEEN ? AND ? ORDER BY time DESC",
			 DB_REAL(since), DB_REAL(until));

	for (; db_next(batch->db, ticks); batch->nr_steps += PICKER_NEAR) {
		double tick = sqlite3_column_double(ticks, 0);

		if (is_full(batch)) {
			sqlite3_reset(ticks);
			return tick;
		}
		pick_forward(batch, tick, tick);
	}
	return NAN;
}

double picker_run(struct picker *picker, struct db *db, double from, double to, bool is_backward,
		  picker_fn *take, void *context)
{
	struct batch batch = { picker, db, take, .context = context };

	/* Whoever wants only the first samples should not wait for many. */
	picker->goal = MIN(2 * picker->goal + 1, BATCH_SAMPLES);
	return is_backward ? pick_backward(&batch, to, from) : pick_forward(&batch, from, to);
}
