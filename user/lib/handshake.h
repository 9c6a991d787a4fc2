/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The opening of a connection, in which each side proves that it holds the key. No I/O. */
#ifndef KMETRIC_LIB_HANDSHAKE_H
#define KMETRIC_LIB_HANDSHAKE_H

#include "lib/key.h"
#include "lib/protocol.h"

struct handshake {
	const struct key *key;
	bool is_dialler;
	bool has_peer_hello;
	bool done;
	struct wire_hello own; /* to be sent first */
	struct wire_hello peer;
};

void handshake_init(struct handshake *handshake, const struct key *key, enum role role,
		    bool is_dialler);

/* Takes the peer's next frame. Returns 1 if @proof is to be sent now, else 0, or an error. */
int handshake_step(struct handshake *handshake, const struct frame *frame, struct wire_proof *proof,
		   struct error *error);

#endif
