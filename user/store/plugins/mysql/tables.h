/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Which table and column each metric has. Names are entered in the table "metrics" first, and the
 * columns made afterwards, so that a failure between the two is mended by the next attempt.
 */
#ifndef KMETRIC_STORE_PLUGINS_MYSQL_TABLES_H
#define KMETRIC_STORE_PLUGINS_MYSQL_TABLES_H

#include "store/kmetric_store.h"
#include "store/plugins/mysql/session.h"

/* What every row starts with. */
#define TABLES_KEY_COLUMNS \
	"time, node, job_id, generation, incarnation, row_nr, actual_time, monotonic_time, component_id, instance"

void tables_create_shared(struct session *session);

/*
 * Makes sure that the sample's set has a table with room for it, and appends "INSERT INTO table
 * (columns" to @insert. @has_column tells of each metric whether it is among those. The others
 * did not fit, and go in the table "extra".
 */
void tables_prepare(struct session *session, const struct kmetric_store_sample *sample,
		    struct buffer *insert, bool *has_column);

#endif
