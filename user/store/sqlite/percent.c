// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/sqlite/percent.h"

#include "store/sqlite/catalog.h"

/* The first eight add up to all of a CPU's time. The kernel counts guests in user and nice too. */
static const char *const cpu_states[] = { "user", "nice",    "system", "idle",	"iowait",
					  "irq",  "softirq", "steal",  "guest", "guest_nice" };
#define NR_DISJOINT_STATES 8

/* Whether the set's first view has a metric of this kind, in a column of its own name. */
static bool has(struct db *db, const char *set, const char *metric, const char *kind)
{
	return db_run(
		db, 0,
		"SELECT 1 FROM metrics JOIN views USING (set_name, view_name) WHERE part = 0 "
		"AND set_name = ?1 AND metric = ?2 AND column_name = ?2 AND metrics.kind = ?3",
		DB_TEXT(set), DB_TEXT(metric), DB_TEXT(kind));
}

static bool has_instances(struct db *db, const char *set)
{
	return db_run(db, 0, "SELECT has_instances FROM _sets WHERE name = ?", DB_TEXT(set));
}

/* Shares of the time that was counted, not of the clock's, so that they add up to 100. */
static void add_cpu(struct db *db, sqlite3_str *sql, const char *rate)
{
	sqlite3_str *total = sqlite3_str_new(db->sql);

	for (size_t i = 0; i < ARRAY_SIZE(cpu_states); i++) {
		const char *state = cpu_states[i];

		if (!has(db, "cpu", state, "counter"))
			continue;
		sqlite3_str_appendf(sql, ",\n  100 * %s / total AS %s", state, state);
		if (i >= NR_DISJOINT_STATES)
			continue;
		/* Without these three, the others' shares would be wrong. */
		if (!strcmp(state, "user") || !strcmp(state, "system") || !strcmp(state, "idle"))
			sqlite3_str_appendf(total, " + %s", state);
		else
			sqlite3_str_appendf(total, " + ifnull(%s, 0)", state);
	}
	sqlite3_str_appendf(sql,
			    ",\n  max(100 - 100 * (idle%s) / total, 0.0) AS busy, seconds\n"
			    "FROM (SELECT *, 0%z AS total FROM \"%w\")",
			    has(db, "cpu", "iowait", "counter") ? " + ifnull(iowait, 0)" : "",
			    db_str_finish(db, total), rate);
}

static bool cpu_fits(struct db *db, const char *set)
{
	return has(db, set, "user", "counter") && has(db, set, "system", "counter") &&
	       has(db, set, "idle", "counter");
}

static bool link_fits(struct db *db, const char *set)
{
	return has(db, set, "port_xmit_data", "counter") &&
	       has(db, set, "port_rcv_data", "counter") && has(db, set, "rate", "gauge");
}

/* The counters are in bytes, and the link's rate in Gb/s. */
static void add_link(struct db *db, sqlite3_str *sql, const char *rate)
{
	(void)db;
	sqlite3_str_appendf(
		sql,
		",\n  port_xmit_data * 8e-7 / rate AS xmit, port_rcv_data * 8e-7 / rate AS rcv,"
		" rate, seconds\nFROM \"%w\"",
		rate);
}

static const struct percent {
	const char *set;
	bool (*fits)(struct db *db, const char *set);
	/* Adds the columns after the keys, and the rest of the query. */
	void (*add)(struct db *db, sqlite3_str *sql, const char *rate);
} percents[] = {
	{ "cpu", cpu_fits, add_cpu },
	{ "infiniband", link_fits, add_link },
	{ "switchport", link_fits, add_link },
};

void percent_build(struct db *db, const char *set)
{
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		char *view, *rate;
		sqlite3_str *sql;

		if (strcmp(percents[i].set, set) || !percents[i].fits(db, set))
			continue;
		view = catalog_view(db, set, "percent", 0);
		rate = catalog_view(db, set, "rate", 0);
		sql = sqlite3_str_new(db->sql);
		sqlite3_str_appendf(sql,
				    "CREATE VIEW \"%w\" AS SELECT time, node, job_id, generation%s",
				    view, has_instances(db, set) ? ", instance" : "");
		percents[i].add(db, sql, rate);
		catalog_define_view(db, view, sql);
		free(rate);
		free(view);
	}
}
