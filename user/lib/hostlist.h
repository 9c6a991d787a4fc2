/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Lists of hosts with ranges, separated by commas or blanks:
 *
 *	node[001-512]:10411  127.0.0.1:[9000-9099]  a[1-3,7]b[1-2]  [::1]:[9000-9001]
 *
 * A range keeps the width of its first number. Brackets that hold a colon are an IPv6 address.
 */
#ifndef KMETRIC_LIB_HOSTLIST_H
#define KMETRIC_LIB_HOSTLIST_H

#include "lib/parse.h"

#ifndef HOSTLIST_MAX_NAMES /* fuzzers lower it */
#define HOSTLIST_MAX_NAMES 1000000
#endif
#define HOSTLIST_MAX_LENGTH 300 /* of one name, with its port */

/* Checks the syntax and both limits, without expanding. It fits option_spec.check. */
int hostlist_check(const char *text, struct error *error);
/* Appends the names in their order, repeats included. On failure it appends none. */
int hostlist_expand(const char *text, struct string_list *names, struct error *error);

/* A list to choose names by, in which * and ? are wildcards. */
struct hostlist;

int hostlist_new(const char *text, struct hostlist **out, struct error *error);
/* A binary search, plus one match for each name that has a wildcard. Safe in any thread. */
bool hostlist_contains(const struct hostlist *list, const char *name);
void hostlist_free(struct hostlist *list);

/* Sorts names with their numbers in numeric order: n2 before n10. */
void hostlist_sort(const char **names, size_t count);
/* Folds sorted names into a list that expands to them again. The caller frees it. */
char *hostlist_fold(const char *const *names, size_t count);

#endif
