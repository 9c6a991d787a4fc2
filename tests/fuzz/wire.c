// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "wire.h"

#include <event2/event.h>
#include <unistd.h>

struct step step_take(struct input *input)
{
	struct step step = { .flags = input_byte(input) };
	size_t size = input_byte(input);

	size |= input_byte(input) << 8;
	step.bytes = input_take(input, size);
	return step;
}

struct frame *step_frame(struct step step)
{
	size_t size = MAX(roundup(step.bytes.size, 8), sizeof(struct frame));
	struct frame *frame = memcpy(xzalloc(size), step.bytes.data, step.bytes.size);

	frame->size = size - sizeof(*frame);
	return frame;
}

void seed_action(struct buffer *seed, u8 flags)
{
	buffer_add(seed, (u8[]){ flags, 0, 0 }, 3);
}

void seed_frame(struct buffer *seed, u8 flags, struct frame frame, const void *payload)
{
	size_t size = sizeof(frame) + frame.size;

	buffer_add(seed, (u8[]){ flags, size, size >> 8 }, 3);
	buffer_add(seed, &frame, sizeof(frame));
	buffer_add(seed, payload, frame.size);
}

void seed_hello(struct buffer *seed, u8 flags, enum role role, bool has_key)
{
	struct wire_hello hello = { PROTOCOL_MAGIC, PROTOCOL_VERSION, role, .has_key = has_key };

	seed_frame(seed, flags, (struct frame){ .size = sizeof(hello), .type = FRAME_HELLO },
		   &hello);
}

int wire_open(struct wire *wire, struct event_base *base)
{
	/* The least there is, so that the near end meets a full socket. */
	int fds[2], room = 1;

	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds));
	setsockopt(fds[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
	*wire = (struct wire){ .base = base, .fd = fds[0] };
	return fds[1];
}

void wire_close(struct wire *wire)
{
	close(wire->fd);
	buffer_free(&wire->received);
}

void wire_turn(struct event_base *base)
{
	/* One to read, one for the timers that this sets, and one to write. */
	for (int i = 0; i < 3; i++)
		event_base_loop(base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

void wire_send(struct wire *wire, struct step step, const struct frame *frame)
{
	struct input bytes = { (const u8 *)frame, sizeof(*frame) + frame->size };

	if (step.flags & STEP_RAW)
		bytes = step.bytes;
	if (step.flags & STEP_SPLIT) {
		struct input first = input_take(&bytes, bytes.size / 3);

		send(wire->fd, first.data, first.size, MSG_NOSIGNAL);
		wire_turn(wire->base);
	}
	send(wire->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
}

static const struct frame *wire_next(struct wire *wire)
{
	size_t left = wire->received.size - wire->nr_taken;
	const struct frame *frame;

	if (left < sizeof(*frame))
		return NULL;
	frame = (const void *)(wire->received.data + wire->nr_taken);
	require(frame->size % 8 == 0 && frame->size <= FRAME_MAX_REPLY && frame->type);
	if (left < sizeof(*frame) + frame->size)
		return NULL;
	wire->nr_taken += sizeof(*frame) + frame->size;
	return frame;
}

const struct frame *wire_receive(struct wire *wire)
{
	const struct frame *frame;
	ssize_t got;

	while (!(frame = wire_next(wire)) &&
	       (got = recv(wire->fd, buffer_room(&wire->received, 4096), 4096, 0)) > 0)
		wire->received.size += got;
	return frame;
}
