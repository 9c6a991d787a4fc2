// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "collector/apps/quota.h"

#include "lib/xalloc.h"

struct refund {
	STAILQ_ENTRY(refund) link;
	struct usage amount;
	u64 when;
};

/* A node has few users at a time, and only those who hold something have one. */
struct account {
	LIST_ENTRY(account) link;
	u32 uid;
	struct usage used;
	STAILQ_HEAD(, refund) refunds;
};

static const char *const resource_names[NR_RESOURCES] = {
	[QUOTA_CONNECTIONS] = "connections",
	[QUOTA_SETS] = "sets",
	[QUOTA_BYTES] = "bytes",
	[QUOTA_VALUES] = "values",
};

static struct account *account_get(struct quota *quota, u32 uid)
{
	struct account *account;

	LIST_FOREACH(account, &quota->accounts, link)
		if (account->uid == uid)
			return account;
	account = xzalloc(sizeof(*account));
	account->uid = uid;
	STAILQ_INIT(&account->refunds);
	LIST_INSERT_HEAD(&quota->accounts, account, link);
	return account;
}

static void account_give(struct quota *quota, struct account *account, const struct usage *amount)
{
	for (int r = 0; r < NR_RESOURCES; r++) {
		account->used.of[r] -= amount->of[r];
		quota->used.of[r] -= amount->of[r];
	}
}

static void account_settle(struct quota *quota, struct account *account, u64 now)
{
	struct refund *refund;

	while ((refund = STAILQ_FIRST(&account->refunds)) && refund->when <= now) {
		STAILQ_REMOVE_HEAD(&account->refunds, link);
		account_give(quota, account, &refund->amount);
		free(refund);
	}
}

static void quota_settle(struct quota *quota, u64 now)
{
	static const struct usage nothing;

	for (struct account *account = LIST_FIRST(&quota->accounts), *next; account;
	     account = next) {
		next = LIST_NEXT(account, link);
		account_settle(quota, account, now);
		if (!memcmp(&account->used, &nothing, sizeof(nothing))) {
			LIST_REMOVE(account, link);
			free(account);
		}
	}
}

int quota_take(struct quota *quota, u32 uid, const struct usage *amount, u64 now,
	       struct error *error)
{
	struct account *account;

	quota_settle(quota, now);
	account = account_get(quota, uid);
	for (int r = 0; r < NR_RESOURCES; r++) {
		if (account->used.of[r] + amount->of[r] > quota->user_limit.of[r])
			return error_set(error, -EDQUOT, "a user may have %llu %s (max-%s)",
					 quota->user_limit.of[r], resource_names[r],
					 resource_names[r]);
		if (quota->used.of[r] + amount->of[r] > quota->node_limit.of[r])
			return error_set(error, -EDQUOT, "all users together may have %llu %s",
					 quota->node_limit.of[r], resource_names[r]);
	}
	for (int r = 0; r < NR_RESOURCES; r++) {
		account->used.of[r] += amount->of[r];
		quota->used.of[r] += amount->of[r];
	}
	return 0;
}

void quota_give(struct quota *quota, u32 uid, const struct usage *amount)
{
	account_give(quota, account_get(quota, uid), amount);
}

void quota_give_later(struct quota *quota, u32 uid, const struct usage *amount, u64 when)
{
	struct account *account = account_get(quota, uid);
	struct refund *refund = xzalloc(sizeof(*refund));

	refund->amount = *amount;
	refund->when = when;
	STAILQ_INSERT_TAIL(&account->refunds, refund, link);
}

void quota_destroy(struct quota *quota)
{
	for (struct account *account = LIST_FIRST(&quota->accounts), *next; account;
	     account = next) {
		next = LIST_NEXT(account, link);
		account_settle(quota, account, ~0ULL);
		free(account);
	}
	LIST_INIT(&quota->accounts);
}
