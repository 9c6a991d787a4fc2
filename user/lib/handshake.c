// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/handshake.h"

#include <sodium.h>

/*
 * Naming the prover's side keeps a proof from being reflected, and keeps a stranger who dials two
 * listeners from passing one's proof to the other.
 */
struct transcript {
	u8 by_dialler;
	struct wire_hello dialler;
	struct wire_hello listener;
} __attribute__((packed));

void handshake_init(struct handshake *handshake, const struct key *key, enum role role,
		    bool is_dialler)
{
	*handshake = (struct handshake){
		.key = key,
		.is_dialler = is_dialler,
		.own = { .magic = PROTOCOL_MAGIC,
			 .version = PROTOCOL_VERSION,
			 .role = role,
			 .has_key = !!key },
	};
	if (key)
		randombytes_buf(handshake->own.nonce, sizeof(handshake->own.nonce));
}

static void handshake_prove(const struct handshake *handshake, bool by_dialler,
			    struct wire_proof *proof)
{
	struct transcript transcript = {
		.by_dialler = by_dialler,
		.dialler = handshake->is_dialler ? handshake->own : handshake->peer,
		.listener = handshake->is_dialler ? handshake->peer : handshake->own,
	};

	crypto_auth(proof->mac, (const u8 *)&transcript, sizeof(transcript), handshake->key->bytes);
}

static int handshake_on_hello(struct handshake *handshake, const struct frame *frame,
			      struct wire_proof *proof, struct error *error)
{
	const struct wire_hello *hello = frame_payload(frame, struct wire_hello);

	if (frame->type != FRAME_HELLO || !hello || hello->magic != PROTOCOL_MAGIC)
		return error_set(error, -EPROTO, "the peer does not speak kmetric's protocol");
	if (hello->version != PROTOCOL_VERSION)
		return error_set(error, -EPROTONOSUPPORT, "the peer speaks protocol %u, not %u",
				 hello->version, PROTOCOL_VERSION);
	if (hello->role == handshake->own.role)
		return error_set(error, -EPROTO, "wrong port: both sides are there to %s",
				 hello->role == ROLE_PULLER ? "pull" : "be pulled");
	if (hello->has_key && !handshake->key)
		return error_set(error, -EACCES, "the peer uses a key, and this side has no --key");
	if (!hello->has_key && handshake->key)
		return error_set(error, -EACCES, "this side uses a key, and the peer has no --key");

	handshake->peer = *hello;
	handshake->has_peer_hello = true;
	handshake->done = !handshake->key;
	if (handshake->done || !handshake->is_dialler)
		return 0;
	handshake_prove(handshake, true, proof);
	return 1;
}

int handshake_step(struct handshake *handshake, const struct frame *frame, struct wire_proof *proof,
		   struct error *error)
{
	const struct wire_proof *offered = frame_payload(frame, struct wire_proof);
	struct wire_proof expected;

	if (!handshake->has_peer_hello)
		return handshake_on_hello(handshake, frame, proof, error);

	handshake_prove(handshake, !handshake->is_dialler, &expected);
	if (frame->type != FRAME_PROOF || !offered || crypto_verify_32(offered->mac, expected.mac))
		return error_set(error, -EKEYREJECTED, "the keys differ");
	handshake->done = true;
	if (handshake->is_dialler)
		return 0;
	handshake_prove(handshake, false, proof);
	return 1;
}
