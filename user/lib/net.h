/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Addresses, as users write them and as sockets have them. */
#ifndef KMETRIC_LIB_NET_H
#define KMETRIC_LIB_NET_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "lib/error.h"

#define NET_HOST_SIZE 256
#define NET_TEXT_SIZE 80

union net_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

#define NET_TLS_PREFIX "tls://"

static inline bool net_wants_tls(const char *text)
{
	return !strncasecmp(text, NET_TLS_PREFIX, strlen(NET_TLS_PREFIX));
}

/* After any tls://, splits HOST:PORT, [IPV6]:PORT, HOST, :PORT (no host) or PORT (loopback). */
int net_split(const char *text, u16 default_port, char host[NET_HOST_SIZE], u16 *port,
	      struct error *error);

/*
 * Gives up to @max addresses and returns their number. An empty host means every interface.
 * With @numeric it never blocks, and fails for a name.
 */
int net_resolve(const char *host, u16 port, bool numeric, union net_address *out, int max,
		struct error *error);

socklen_t net_length(const union net_address *address);
void net_set_port(union net_address *address, u16 port);
bool net_is_loopback(const union net_address *address);
/* HOST:PORT. Returns @text. */
char *net_format(const union net_address *address, char text[NET_TEXT_SIZE]);

/* The two ends of a connected socket, with IPv4-mapped addresses made plain. */
int net_ends(int fd, union net_address *local, union net_address *peer);

/* Whether the other end of a loopback connection belongs to this user, or to root. */
bool net_peer_is_owner(const union net_address *local, const union net_address *peer);

#endif
