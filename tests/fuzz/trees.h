/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The files that each file sampler reads, with texts to start from. */
#ifndef KMETRIC_TESTS_FUZZ_TREES_H
#define KMETRIC_TESTS_FUZZ_TREES_H

#include "collector/samplers.h"

#define TREE_MAX_FILES 12

struct tree_case {
	const struct sampler_ops *ops;
	struct {
		const char *path, *text;
	} files[TREE_MAX_FILES];
	const char *key, *value; /* an option, if it needs one */
};

extern const struct tree_case tree_cases[];
extern const u32 nr_tree_cases;

#endif
