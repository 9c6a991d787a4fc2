/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Samples as Influx line protocol. */
#ifndef KMETRIC_STORE_PLUGINS_INFLUX_LINES_H
#define KMETRIC_STORE_PLUGINS_INFLUX_LINES_H

#include "store/buffer.h"
#include "store/kmetric_store.h"

/* Starts as zeros. */
struct lines {
	struct buffer text;
	bool job_is_tag;
	struct keys *keys;
};

void lines_add(struct lines *lines, const struct kmetric_store_sample *sample);
/* Frees what it has learnt about schemas. */
void lines_forget(struct lines *lines);

#endif
