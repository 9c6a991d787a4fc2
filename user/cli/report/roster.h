/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Nodes by number, in the order of their names: n2 before n10. */
#ifndef KMETRIC_CLI_REPORT_ROSTER_H
#define KMETRIC_CLI_REPORT_ROSTER_H

#include "lib/parse.h"
#include "store/sqlite/db.h"

struct roster {
	char **names;
	u32 count;
	struct roster_entry *entries, *by_name;
};

/* Copies the names, and drops repeats. */
void roster_init(struct roster *roster, const struct string_list *names);
/* Those of the database's nodes that are in the host list, or all if that is NULL. */
int roster_load(struct roster *roster, struct db *db, const char *hostlist, struct error *error);
/* Returns the node's number, or -1. */
int roster_find(const struct roster *roster, const char *name);
void roster_free(struct roster *roster);

#endif
