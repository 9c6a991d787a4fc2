/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What ls and top share: which region or daemon to read, and which of its sets. */
#ifndef KMETRIC_CLI_SELECTION_H
#define KMETRIC_CLI_SELECTION_H

#include "lib/hostlist.h"
#include "lib/options.h"
#include "lib/reader/source.h"

struct selection {
	char *region;
	char *host;
	char *key;
	char *nodes;
	u64 timeout_ns;

	const struct string_list *patterns; /* of SET or NODE/SET; NULL or empty for all */
	struct hostlist *node_list;
	struct source source;
};

/* Rows for the table of a struct that has a member "selection". */
/* clang-format off */
#define SELECTION_OPTIONS(owner) \
	{ "region", OPTION_STRING(owner, selection.region), .arg = "PATH", \
	  .help = "read this region (default: this machine's collector, module or aggregator)" }, \
	{ "host", OPTION_STRING(owner, selection.host), .arg = "HOST:PORT", \
	  .help = "ask a collector or an aggregator instead" }, \
	{ "key", OPTION_STRING(owner, selection.key), .arg = "FILE", \
	  .help = "the key that --host needs beyond loopback" }, \
	{ "timeout", OPTION_DURATION(owner, selection.timeout_ns), .preset = "10s", \
	  .min = NSEC_PER_MSEC, .help = "how long --host may be silent" }, \
	{ "nodes", OPTION_STRING(owner, selection.nodes), .arg = "LIST", .check = hostlist_check, \
	  .help = "only these nodes, as in 'node[001-016],login*'" }
/* clang-format on */

/* Opens selection->source with its catalog. Logs a failure, and returns an exit code. */
int selection_open(struct selection *selection, const struct string_list *patterns);
void selection_close(struct selection *selection);

bool selection_has(const struct selection *selection, const struct kmetric_ring_desc *desc);
bool pattern_matches(const char *pattern, const struct kmetric_ring_desc *desc);

#endif
