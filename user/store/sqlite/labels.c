// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/labels.h"

#include "lib/xalloc.h"
#include "store/names.h"
#include "store/sqlite/catalog.h"

static XXH128_hash_t hash_labels(const struct schema *schema, const struct kmetric_sample *sample,
				 bool is_app)
{
	const struct row_shape *shape = &schema->shape;
	u64 head[2] = { sample->nr_rows, is_app };
	XXH3_state_t state;

	if (!shape->label_size && !is_app)
		return XXH3_128bits(head, sizeof(head));
	XXH3_128bits_reset(&state);
	XXH3_128bits_update(&state, head, sizeof(head));
	/* Not the schema's id: users choose these bytes, and could make 64 bits collide. */
	if (is_app)
		XXH3_128bits_update(&state, schema->metrics,
				    shape->nr_metrics * sizeof(schema->metrics[0]));
	for (u32 row = 0; row < sample->nr_rows; row++)
		XXH3_128bits_update(&state, sample_row(shape, sample, row), shape->label_size);
	return XXH3_128bits_digest(&state);
}

static void insert_labels(struct db *db, s64 id, const struct schema *schema,
			  const struct kmetric_sample *sample, bool is_app)
{
	const struct row_shape *shape = &schema->shape;
	u32 *rows = names_count_repeats(sample_row(shape, sample, 0), shape->size,
					shape->label_size, sample->nr_rows);
	u32 per_row = is_app ? shape->nr_metrics : 1;
	u32 *metrics = names_count_repeats(schema->metrics[0].name, sizeof(schema->metrics[0]),
					   KMETRIC_METRIC_SIZE, per_row);
	s64 position = 0;

	for (u32 row = 0; row < sample->nr_rows; row++) {
		struct db_value label = db_field(sample_row(shape, sample, row), shape->label_size);

		for (u32 m = 0; m < per_row; m++) {
			const struct kmetric_metric_desc *metric = &schema->metrics[m];

			db_run(db, 0, "INSERT INTO _labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			       DB_INT(id), label, DB_TEXT(is_app ? metric->name : ""),
			       DB_INT((s64)rows[row] * KMETRIC_MAX_METRICS + metrics[m]),
			       DB_INT(position++), is_app ? DB_TEXT(metric->unit) : DB_NULL,
			       is_app ? DB_TEXT(metric_kind_name(metric)) : DB_NULL,
			       is_app ? metric_top(metric) : DB_NULL);
		}
	}
	free(metrics);
	free(rows);
}

void labels_update(struct db *db, struct labels *layout, const struct schema *schema,
		   const struct kmetric_sample *sample, bool is_app)
{
	XXH128_hash_t hash = hash_labels(schema, sample, is_app);
	struct db_value key = DB_BLOB(&hash, sizeof(hash));

	if (layout->id && XXH128_isEqual(hash, layout->hash) &&
	    sample->tick_ns - layout->leased_ns < LAYOUT_LEASE_NS)
		return;
	layout->hash = hash;
	layout->leased_ns = sample->tick_ns;
	layout->id = db_run(db, 0, "SELECT id FROM _layouts WHERE hash = ?", key);
	if (layout->id) {
		db_run(db, 0, "UPDATE _layouts SET last_time = ?2 WHERE id = ?1 AND last_time < ?2",
		       DB_INT(layout->id), DB_TIME(sample->tick_ns));
		return;
	}
	db_run(db, 0, "INSERT INTO _layouts (hash, last_time) VALUES (?, ?)", key,
	       DB_TIME(sample->tick_ns));
	layout->id = sqlite3_last_insert_rowid(db->sql);
	insert_labels(db, layout->id, schema, sample, is_app);
}
