/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The text that goes before and after each value of a schema: its name, its unit and so on. That
 * is the same for every row and node, so kmetric ls makes it once.
 */
#ifndef KMETRIC_CLI_LS_FRAME_H
#define KMETRIC_CLI_LS_FRAME_H

#include "lib/schema.h"
#include "store/buffer.h"

#define LS_NR_FRAMES 256

struct ls_frame {
	struct schema *schema;
	struct buffer text;
	size_t *starts; /* in the text: two for each metric, and the end */
};

/* Starts zeroed, and is used with one function and context. */
struct ls_frames {
	struct ls_frame slots[LS_NR_FRAMES];
};

typedef void ls_frame_fn(struct buffer *out, const struct schema *schema, u32 metric, bool is_after,
			 const void *context);

const struct ls_frame *ls_frame_find(struct ls_frames *frames, struct schema *schema,
				     ls_frame_fn *add, const void *context);
void ls_frames_free(struct ls_frames *frames);

static inline void ls_frame_add(struct buffer *out, const struct ls_frame *frame, u32 metric,
				bool is_after)
{
	const size_t *start = &frame->starts[2 * metric + is_after];

	buffer_add(out, frame->text.data + start[0], start[1] - start[0]);
}

#endif
