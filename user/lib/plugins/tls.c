// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * TLS 1.3 with a pre-shared key that is derived from the cluster's, and an ephemeral exchange on
 * top. So a site needs no certificates, and a key that leaks opens no recorded traffic.
 */
#include "lib/tls.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/protocol.h"

#define IDENTITY "kmetric tls 1"
/* A side is not read while this much waits to be written to the other. */
#define MAX_PENDING (256 << 10)

struct tls_relay {
	struct bufferevent *secure;
	struct bufferevent *plain;
	bool is_established;
	bool has_ended;
	u8 psk[32];
};

static SSL_CTX *context;

static unsigned int give_psk(SSL *ssl, unsigned char *psk, unsigned int size)
{
	const struct tls_relay *relay = SSL_get_app_data(ssl);

	if (size < sizeof(relay->psk))
		return 0;
	memcpy(psk, relay->psk, sizeof(relay->psk));
	return sizeof(relay->psk);
}

static unsigned int client_psk(SSL *ssl, const char *hint, char *identity,
			       unsigned int identity_size, unsigned char *psk, unsigned int size)
{
	(void)hint;
	snprintf(identity, identity_size, IDENTITY);
	return give_psk(ssl, psk, size);
}

static unsigned int server_psk(SSL *ssl, const char *identity, unsigned char *psk,
			       unsigned int size)
{
	return strcmp(identity, IDENTITY) ? 0 : give_psk(ssl, psk, size);
}

static void make_context(void)
{
	struct sigaction action;

	/* OpenSSL writes with write(), so a peer's reset would be the end of the process. */
	if (!sigaction(SIGPIPE, NULL, &action) && action.sa_handler == SIG_DFL)
		signal(SIGPIPE, SIG_IGN);
	context = SSL_CTX_new(TLS_method());
	if (!context)
		return;
	SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
	/* Those whose hash is SHA-256, as that of a pre-shared key is. */
	SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256");
	SSL_CTX_set_psk_client_callback(context, client_psk);
	SSL_CTX_set_psk_server_callback(context, server_psk);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
}

static struct bufferevent *other_side(const struct tls_relay *relay, const struct bufferevent *side)
{
	return side == relay->secure ? relay->plain : relay->secure;
}

static size_t pending(struct bufferevent *side)
{
	return evbuffer_get_length(bufferevent_get_output(side));
}

static void on_readable(struct bufferevent *side, void *relay)
{
	struct bufferevent *other = other_side(relay, side);

	bufferevent_write_buffer(other, bufferevent_get_input(side));
	if (pending(other) >= MAX_PENDING)
		bufferevent_disable(side, EV_READ);
}

static void on_written(struct bufferevent *side, void *arg)
{
	struct tls_relay *relay = arg;

	if (!relay->has_ended)
		bufferevent_enable(other_side(relay, side), EV_READ);
	else if (!pending(relay->plain))
		shutdown(bufferevent_getfd(relay->plain), SHUT_WR);
}

static void report_failure(struct tls_relay *relay)
{
	const char *cause = ERR_reason_error_string(bufferevent_get_openssl_error(relay->secure));
	struct {
		struct frame frame;
		char text[160];
	} refusal = { .frame = { .size = sizeof(refusal.text), .type = FRAME_REFUSAL } };

	snprintf(refusal.text, sizeof(refusal.text),
		 "TLS failed (%s): both sides need tls:// and the same key",
		 cause ? cause : "closed by the peer");
	bufferevent_write(relay->plain, &refusal, sizeof(refusal));
}

static void on_event(struct bufferevent *side, short what, void *arg)
{
	struct tls_relay *relay = arg;

	if (what & BEV_EVENT_CONNECTED) {
		relay->is_established = true;
		return;
	}
	if (relay->has_ended)
		return;
	relay->has_ended = true;
	if (side == relay->secure && !relay->is_established)
		report_failure(relay);
	bufferevent_disable(relay->secure, EV_READ | EV_WRITE);
	bufferevent_disable(relay->plain, EV_READ);
	on_written(relay->plain, relay);
}

/* Passes on the connection's last words, as far as the socket takes them at once. */
static void relay_flush(struct tls_relay *relay)
{
	SSL *ssl = bufferevent_openssl_get_ssl(relay->secure);
	char data[SSL3_RT_MAX_PLAIN_LENGTH];
	ssize_t size;

	while ((size = read(bufferevent_getfd(relay->plain), data, sizeof(data))) > 0 &&
	       SSL_write(ssl, data, size) == size)
		;
	ERR_clear_error();
}

static void relay_close(struct tls_relay *relay)
{
	if (relay->is_established && !relay->has_ended && !pending(relay->secure))
		relay_flush(relay);
	if (relay->secure)
		bufferevent_free(relay->secure);
	if (relay->plain)
		bufferevent_free(relay->plain);
	OPENSSL_cleanse(relay->psk, sizeof(relay->psk));
	free(relay);
}

/* Takes both sockets. */
static bool relay_start(struct tls_relay *relay, struct event_base *base, int secure_fd,
			int plain_fd, bool is_client)
{
	SSL *ssl = context ? SSL_new(context) : NULL;

	if (ssl) {
		SSL_set_app_data(ssl, relay);
		/* No authority is trusted, so a server with a certificate and no key fails. */
		if (is_client)
			SSL_set_verify(ssl, SSL_VERIFY_PEER, NULL);
		relay->secure = bufferevent_openssl_socket_new(base, secure_fd, ssl,
							       is_client ?
								       BUFFEREVENT_SSL_CONNECTING :
								       BUFFEREVENT_SSL_ACCEPTING,
							       BEV_OPT_CLOSE_ON_FREE);
	}
	relay->plain = bufferevent_socket_new(base, plain_fd, BEV_OPT_CLOSE_ON_FREE);
	if (!relay->secure)
		close(secure_fd);
	if (!relay->plain)
		close(plain_fd);
	if (!relay->secure || !relay->plain)
		return false;
	bufferevent_setcb(relay->secure, on_readable, on_written, on_event, relay);
	bufferevent_setcb(relay->plain, on_readable, on_written, on_event, relay);
	return !bufferevent_enable(relay->secure, EV_READ | EV_WRITE) &&
	       !bufferevent_enable(relay->plain, EV_READ | EV_WRITE);
}

static struct tls_relay *relay_open(struct event_base *base, int *fd, bool is_client,
				    const struct key *key)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct tls_relay *relay = calloc(1, sizeof(*relay));
	int pair[2];

	pthread_once(&once, make_context);
	if (!relay ||
	    !HMAC(EVP_sha256(), key->bytes, sizeof(key->bytes), (const u8 *)IDENTITY,
		  strlen(IDENTITY), relay->psk, NULL) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair)) {
		close(*fd);
		free(relay);
		return NULL;
	}
	if (!relay_start(relay, base, *fd, pair[0], is_client)) {
		close(pair[1]);
		relay_close(relay);
		return NULL;
	}
	*fd = pair[1];
	return relay;
}

__attribute__((visibility("default")))
const struct tls_plugin kmetric_tls_plugin = { relay_open, relay_close };
