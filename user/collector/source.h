/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The collector's side of the files that samplers read. */
#ifndef KMETRIC_COLLECTOR_SOURCE_H
#define KMETRIC_COLLECTOR_SOURCE_H

#include "collector/sampler.h"

#define SOURCE_MAX_SIZE (64U << 20)

/* Descriptors from this number on are not kept open between ticks. Call it before any thread. */
void source_limit_descriptors(int limit);
void source_close_all(struct sampler *sampler);
/* Gives this thread's buffer back if a large file has grown it. */
void source_trim_buffer(void);
/* Copies the path of the file that a running task is in, or "". For any thread. */
void sampler_describe_read(const struct sampler *sampler, char *path, size_t size);

#endif
