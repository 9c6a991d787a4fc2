// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Times plain SQL on the database that "store_ingest -r 10000" leaves: 10 million rows of 1,000
 * nodes. Each query runs on a new connection, and its least CPU time of three counts, so the
 * file is in the page cache but not in SQLite's.
 *
 *	store_query FILE
 */
#include <sqlite3.h>
#include <stdio.h>

#include "lib/clock.h"

#define HOUR "node = 'node00500' AND time BETWEEN 1700003000 AND 1700006599"
#define FROM "SELECT time, node, metric1, metric191 FROM "

static const struct {
	const char *name;
	const char *sql;
	int nr_rows;
} queries[] = {
	{ "node_hour", FROM "sim WHERE " HOUR, 3600 },
	{ "node_hour_rate", FROM "sim_rate WHERE " HOUR, 3600 },
	{ "instant", FROM "sim WHERE time = 1700005000", 1000 },
	{ "instant_rate", FROM "sim_rate WHERE time = 1700005000", 1000 },
	{ "latest", FROM "sim WHERE time = (SELECT max(time) FROM sim)", 1000 },
	{ "job_64_nodes_30_minutes", FROM "sim WHERE job_id = 2003", 64 * 1800 },
	{ "job_64_nodes_30_minutes_rate", FROM "sim_rate WHERE job_id = 2003", 64 * 1800 },
};

static int count_row(void *count, int nr_columns, char **values, char **names)
{
	(void)nr_columns, (void)values, (void)names;
	++*(int *)count;
	return 0;
}

static u64 time_query(const char *path, const char *sql, int expected)
{
	u64 start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	int count = 0;
	sqlite3 *db;

	if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) ||
	    sqlite3_exec(db, sql, count_row, &count, NULL) || count != expected) {
		fprintf(stderr, "store_query: %s: %d rows, not %d: %s\n", sql, count, expected,
			sqlite3_errmsg(db));
		exit(1);
	}
	sqlite3_close(db);
	return clock_read(CLOCK_PROCESS_CPUTIME_ID) - start;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: store_query FILE\n", stderr);
		return 2;
	}
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		u64 best = ~0ULL;

		for (int run = 0; run < 3; run++) {
			u64 ns = time_query(argv[1], queries[i].sql, queries[i].nr_rows);

			best = MIN(best, ns);
		}
		printf("sql_%s\t%.4f\ts\n", queries[i].name, (double)best / NSEC_PER_SEC);
	}
	return 0;
}
