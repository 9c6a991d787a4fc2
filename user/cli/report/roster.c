// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/report/roster.h"

#include <uthash.h>

#include "lib/hostlist.h"
#include "lib/xalloc.h"

struct roster_entry {
	UT_hash_handle hh;
};

void roster_init(struct roster *roster, const struct string_list *names)
{
	*roster = (struct roster){
		.names = xzalloc(names->count * sizeof(*roster->names)),
		.entries = xzalloc(names->count * sizeof(*roster->entries)),
	};
	for (u32 i = 0; i < names->count; i++)
		roster->names[i] = names->items[i];
	hostlist_sort((const char **)roster->names, names->count);
	for (u32 i = 0; i < names->count; i++) {
		struct roster_entry *entry = &roster->entries[roster->count];
		char *name;

		if (roster_find(roster, roster->names[i]) >= 0)
			continue;
		name = xstrdup(roster->names[i]);
		roster->names[roster->count++] = name;
		HASH_ADD_KEYPTR_BYHASHVALUE(hh, roster->by_name, name, strlen(name),
					    (u32)XXH3_64bits(name, strlen(name)), entry);
	}
}

int roster_load(struct roster *roster, struct db *db, const char *hostlist, struct error *error)
{
	sqlite3_stmt *stmt = db_query(db, 0, "SELECT node FROM nodes");
	struct string_list names = { 0 };
	struct hostlist *list = NULL;
	int err = hostlist ? hostlist_new(hostlist, &list, error) : 0;

	if (err)
		return err;
	while (db_next(db, stmt)) {
		const char *name = db_column_text(stmt, 0);

		/* A name with a comma or a bracket in it is no list, and still means that node. */
		if (!list || !strcmp(name, hostlist) || hostlist_contains(list, name))
			string_list_add(&names, name);
	}
	roster_init(roster, &names);
	string_list_free(&names);
	if (list)
		hostlist_free(list);
	return 0;
}

int roster_find(const struct roster *roster, const char *name)
{
	size_t length = strlen(name);
	struct roster_entry *entry;

	HASH_FIND_BYHASHVALUE(hh, roster->by_name, name, length, (u32)XXH3_64bits(name, length),
			      entry);
	return entry ? entry - roster->entries : -1;
}

void roster_free(struct roster *roster)
{
	HASH_CLEAR(hh, roster->by_name);
	for (u32 i = 0; i < roster->count; i++)
		free(roster->names[i]);
	free(roster->names);
	free(roster->entries);
}
