/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The far end of a real connection, on a socketpair. An input is a series of steps. */
#ifndef KMETRIC_TESTS_FUZZ_WIRE_H
#define KMETRIC_TESTS_FUZZ_WIRE_H

#include "fuzz.h"
#include "lib/conn.h"

#define MAX_STEPS 200

#define STEP_ACTION 0x0f /* 0 sends the bytes; the target gives the others a meaning */
#define STEP_RAW    0x10 /* with nothing repaired */
#define STEP_SPLIT  0x20 /* in two parts */
#define STEP_HURRY  0x40 /* the loop gets no turn before the next step */
#define STEP_OTHER  0x80 /* to the target's second connection or region */

/* In an input: the flags, two bytes of length, the bytes. */
struct step {
	u8 flags;
	struct input bytes;
};

struct wire {
	struct event_base *base;
	int fd;
	struct buffer received;
	size_t nr_taken;
};

struct step step_take(struct input *input);
/* The step's bytes, aligned and padded into a whole frame. The caller frees it. */
struct frame *step_frame(struct step step);

void seed_action(struct buffer *seed, u8 flags);
void seed_frame(struct buffer *seed, u8 flags, struct frame frame, const void *payload);
void seed_hello(struct buffer *seed, u8 flags, enum role role, bool has_key);

/* Returns the near end, for conn_new(). */
int wire_open(struct wire *wire, struct event_base *base);
void wire_close(struct wire *wire);
/* Sends @frame, or with STEP_RAW the step's own bytes. */
void wire_send(struct wire *wire, struct step step, const struct frame *frame);
void wire_turn(struct event_base *base);
/* The next frame from the near end, or NULL. It lasts until the next call. */
const struct frame *wire_receive(struct wire *wire);

#endif
