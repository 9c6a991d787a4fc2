/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * TLS for addresses written tls://HOST:PORT. It is a plugin that stands between a connection and
 * its socket, so that OpenSSL is not even mapped unless such an address is used.
 */
#ifndef KMETRIC_LIB_TLS_H
#define KMETRIC_LIB_TLS_H

#include "lib/key.h"

struct event_base;
struct tls_relay;

struct tls_plugin {
	/*
	 * Takes the socket, and gives one for the plain text in *@fd. A failure of TLS arrives there
	 * as a REFUSAL frame. Returns NULL, with the socket closed, if descriptors have run out.
	 */
	struct tls_relay *(*open)(struct event_base *base, int *fd, bool is_client,
				  const struct key *key);
	void (*close)(struct tls_relay *relay);
};

/* Gives the plugin if @address asks for TLS, else NULL. TLS needs a @key. */
int tls_for_address(const char *address, const struct key *key, const struct tls_plugin **out,
		    struct error *error);

#endif
