// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cli/ls_frame.h"

const struct ls_frame *ls_frame_find(struct ls_frames *frames, struct schema *schema,
				     ls_frame_fn *add, const void *context)
{
	struct ls_frame *frame = &frames->slots[schema->id % LS_NR_FRAMES];
	u32 count = 2 * schema->shape.nr_metrics;

	if (frame->schema == schema)
		return frame;
	schema_put(frame->schema);
	frame->schema = schema_get(schema);
	frame->starts = xrealloc(frame->starts, count + 1, sizeof(*frame->starts));
	frame->starts[0] = frame->text.size = 0;
	for (u32 i = 0; i < count; i++) {
		add(&frame->text, schema, i / 2, i % 2, context);
		frame->starts[i + 1] = frame->text.size;
	}
	return frame;
}

void ls_frames_free(struct ls_frames *frames)
{
	for (struct ls_frame *frame = frames->slots; frame < frames->slots + LS_NR_FRAMES;
	     frame++) {
		schema_put(frame->schema);
		buffer_free(&frame->text);
		free(frame->starts);
	}
}
