/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Cursors for a store that has no place of its own for them. It owns series->priv.
 *
 * A batch is ledger_begin(), ledger_note() for each sample, and ledger_commit() or
 * ledger_abort(). Before it touches anything that a crash would leave half done, the store says
 * what with ledger_intend(). An intent that no commit followed is there to read after a restart.
 */
#ifndef KMETRIC_STORE_LEDGER_H
#define KMETRIC_STORE_LEDGER_H

#include "store/buffer.h"
#include "store/store.h"

struct ledger;

/* With no @folder, the cursors last only as long as the process. */
int ledger_open(const char *folder, struct ledger **out, struct error *error);
void ledger_close(struct ledger *ledger);
void ledger_report(const struct ledger *ledger, store_cursor_fn *report, void *context);

int ledger_begin(struct ledger *ledger, struct error *error);
/* Returns false, and notes nothing, if the series' cursor is already that far. */
bool ledger_note(struct ledger *ledger, struct series *series, const struct kmetric_sample *sample);
int ledger_commit(struct ledger *ledger, struct error *error);
/* For samples that cannot be taken back. If the journal fails, the next begin writes it anew. */
void ledger_commit_anyway(struct ledger *ledger);
void ledger_abort(struct ledger *ledger);
void ledger_forget(struct series *series);

int ledger_intend(struct ledger *ledger, const struct buffer *intent, bool sync,
		  struct error *error);
/* Empty if there is no such intent. */
const struct buffer *ledger_unfinished(const struct ledger *ledger);
/* What the intent announced has been undone. */
void ledger_undone(struct ledger *ledger);

#endif
