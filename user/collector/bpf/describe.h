/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The set that a BPF object makes, as its BTF tells it. See <uapi/kmetric_probe.h>. */
#ifndef KMETRIC_COLLECTOR_BPF_DESCRIBE_H
#define KMETRIC_COLLECTOR_BPF_DESCRIBE_H

#include <bpf/libbpf.h>
#include <metrics/fold.h>

#include "lib/error.h"

/*
 * For an object that is open and not yet loaded. Finds its array and sizes it for this machine.
 * Fills the shape in @fold, and @metrics, which the caller frees even after a failure.
 */
int describe_object(struct bpf_object *object, struct bpf_map **array, struct fold *fold,
		    struct kmetric_metric_desc **metrics, struct error *error);

#endif
