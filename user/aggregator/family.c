// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/family.h"

#include "lib/xalloc.h"

struct family *family_get(struct aggregator *aggregator, const char *node, const char *set)
{
	struct family *family;
	struct family_key key;

	name_copy(key.node, sizeof(key.node), node);
	name_copy(key.set, sizeof(key.set), set);
	HASH_FIND(hh, aggregator->families, &key, sizeof(key), family);
	if (!family) {
		family = xzalloc(sizeof(*family));
		family->key = key;
		HASH_ADD(hh, aggregator->families, key, sizeof(key), family);
	}
	return family;
}

void family_put(struct aggregator *aggregator, struct family *family)
{
	if (!LIST_EMPTY(&family->sets) || !LIST_EMPTY(&family->tracks))
		return;
	HASH_DEL(aggregator->families, family);
	free(family);
}
