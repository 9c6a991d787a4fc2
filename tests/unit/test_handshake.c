// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/handshake.h"
#include "unit.h"

static const struct key key = { { 1 } }, other_key = { { 2 } };
static struct error error;

static int send_hello(struct handshake *to, const struct wire_hello *hello,
		      struct wire_proof *proof)
{
	struct {
		struct frame frame;
		struct wire_hello hello;
	} message = { { .size = sizeof(*hello), .type = FRAME_HELLO }, *hello };

	return handshake_step(to, &message.frame, proof, &error);
}

/* Replaces @proof with the answer, if there is one. */
static int send_proof(struct handshake *to, struct wire_proof *proof)
{
	struct {
		struct frame frame;
		struct wire_proof proof;
	} message = { { .size = sizeof(*proof), .type = FRAME_PROOF }, *proof };

	return handshake_step(to, &message.frame, proof, &error);
}

/* Up to the dialler's proof. */
static void greet(struct handshake *dialler, struct handshake *listener,
		  const struct key *listener_key, struct wire_proof *proof)
{
	handshake_init(dialler, &key, ROLE_PULLER, true);
	handshake_init(listener, listener_key, ROLE_EXPORTER, false);
	assert_int_equal(send_hello(listener, &dialler->own, proof), 0);
	assert_int_equal(send_hello(dialler, &listener->own, proof), 1);
	assert_false(dialler->done || listener->done);
}

TEST(both_sides_prove_the_key)
{
	struct handshake dialler, listener;
	struct wire_proof proof;

	greet(&dialler, &listener, &key, &proof);
	assert_int_equal(send_proof(&listener, &proof), 1);
	assert_int_equal(send_proof(&dialler, &proof), 0);
	assert_true(dialler.done && listener.done);
}

TEST(another_key_fails)
{
	struct handshake dialler, listener;
	struct wire_proof proof;

	greet(&dialler, &listener, &other_key, &proof);
	assert_int_equal(send_proof(&listener, &proof), -EKEYREJECTED);
	assert_false(listener.done);
}

TEST(a_proof_cannot_be_reflected_or_used_again)
{
	struct handshake dialler, listener, later;
	struct wire_proof proof, unused;

	greet(&dialler, &listener, &key, &proof);
	assert_int_equal(send_proof(&dialler, &proof), -EKEYREJECTED);
	handshake_init(&later, &key, ROLE_EXPORTER, false);
	assert_int_equal(send_hello(&later, &dialler.own, &unused), 0);
	assert_int_equal(send_proof(&later, &proof), -EKEYREJECTED);
}

TEST(a_stranger_cannot_introduce_two_listeners_to_each_other)
{
	struct handshake node, aggregator;
	struct wire_proof proof;

	handshake_init(&node, &key, ROLE_EXPORTER, false);
	handshake_init(&aggregator, &key, ROLE_PULLER, false);
	assert_int_equal(send_hello(&node, &aggregator.own, &proof), 0);
	assert_int_equal(send_hello(&aggregator, &node.own, &proof), 0);
	assert_false(node.done || aggregator.done);
}

TEST(a_wrong_hello_is_refused_with_its_cause)
{
	struct handshake own, peer;
	struct wire_proof proof;

	handshake_init(&own, &key, ROLE_PULLER, true);
	handshake_init(&peer, NULL, ROLE_EXPORTER, false);
	assert_int_equal(send_hello(&own, &peer.own, &proof), -EACCES);
	assert_int_equal(send_hello(&own, &own.own, &proof), -EPROTO);
	assert_contains(error.text, "wrong port");
	peer.own.version++;
	assert_int_equal(send_hello(&own, &peer.own, &proof), -EPROTONOSUPPORT);
	assert_false(own.done);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_sides_prove_the_key),
		cmocka_unit_test(another_key_fails),
		cmocka_unit_test(a_proof_cannot_be_reflected_or_used_again),
		cmocka_unit_test(a_stranger_cannot_introduce_two_listeners_to_each_other),
		cmocka_unit_test(a_wrong_hello_is_refused_with_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
