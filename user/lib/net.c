// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/net.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

int net_split(const char *address, u16 default_port, char host[NET_HOST_SIZE], u16 *port,
	      struct error *error)
{
	const char *text = address + (net_wants_tls(address) ? strlen(NET_TLS_PREFIX) : 0);
	const char *colon = strrchr(text, ':');
	const char *name = text, *digits = NULL;
	size_t length = strlen(text);

	if (text[0] == '[') {
		const char *end = strchr(text, ']');

		if (!end || (end[1] && end[1] != ':'))
			return error_set(error, -EINVAL, "\"%s\" is not HOST:PORT", text);
		name = text + 1;
		length = end - name;
		digits = end[1] ? end + 2 : NULL;
	} else if (is_number(text)) {
		name = "127.0.0.1";
		length = strlen(name);
		digits = text;
	} else if (colon && colon == strchr(text, ':')) {
		length = colon - text;
		digits = colon + 1;
	}
	if (!*text || length >= NET_HOST_SIZE || strchr(text, '/'))
		return error_set(error, -EINVAL, "\"%.300s\" is not HOST:PORT", text);
	if (digits && (!is_number(digits) || strtoul(digits, NULL, 10) > 65535))
		return error_set(error, -EINVAL, "\"%s\" in %s is not a port from 0 to 65535",
				 digits, text);
	memcpy(host, name, length);
	host[length] = '\0';
	*port = digits ? strtoul(digits, NULL, 10) : default_port;
	return 0;
}

int net_resolve(const char *host, u16 port, bool numeric, union net_address *out, int max,
		struct error *error)
{
	struct addrinfo hints = {
		.ai_socktype = SOCK_STREAM,
		.ai_flags = numeric ? AI_NUMERICHOST : 0,
	};
	struct addrinfo *list;
	int count = 0, failure;

	if (!*host) {
		out[count++] = (union net_address){ .v6.sin6_family = AF_INET6 };
		if (count < max)
			out[count++] = (union net_address){ .v4.sin_family = AF_INET };
	} else {
		failure = getaddrinfo(host, NULL, &hints, &list);
		if (failure)
			return error_set(error, -ENXIO, "cannot resolve the name: %s",
					 failure == EAI_SYSTEM ? strerror(errno) :
								 gai_strerror(failure));
		for (struct addrinfo *info = list; info && count < max; info = info->ai_next)
			memcpy(&out[count++], info->ai_addr, MIN(info->ai_addrlen, sizeof(*out)));
		freeaddrinfo(list);
	}
	for (int i = 0; i < count; i++)
		net_set_port(&out[i], port);
	return count;
}

static bool net_is_v6(const union net_address *address)
{
	return address->any.sa_family == AF_INET6;
}

socklen_t net_length(const union net_address *address)
{
	return net_is_v6(address) ? sizeof(address->v6) : sizeof(address->v4);
}

/* The port is at one offset in both families. */
static u16 net_port(const union net_address *address)
{
	return ntohs(address->v4.sin_port);
}

void net_set_port(union net_address *address, u16 port)
{
	address->v4.sin_port = htons(port);
}

bool net_is_loopback(const union net_address *address)
{
	if (net_is_v6(address))
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

char *net_format(const union net_address *address, char text[NET_TEXT_SIZE])
{
	char host[NET_TEXT_SIZE - 10] = "?";

	getnameinfo(&address->any, net_length(address), host, sizeof(host), NULL, 0,
		    NI_NUMERICHOST);
	snprintf(text, NET_TEXT_SIZE, net_is_v6(address) ? "[%s]:%u" : "%s:%u", host,
		 net_port(address));
	return text;
}

static void net_unmap(union net_address *address)
{
	if (net_is_v6(address) && IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
		*address = (union net_address){
			.v4 = { .sin_family = AF_INET,
				.sin_port = address->v6.sin6_port,
				.sin_addr.s_addr = address->v6.sin6_addr.s6_addr32[3] },
		};
}

int net_ends(int fd, union net_address *local, union net_address *peer)
{
	socklen_t local_length = sizeof(*local), peer_length = sizeof(*peer);

	memset(local, 0, sizeof(*local));
	memset(peer, 0, sizeof(*peer));
	if (getsockname(fd, &local->any, &local_length) ||
	    getpeername(fd, &peer->any, &peer_length))
		return -errno;
	net_unmap(local);
	net_unmap(peer);
	return 0;
}

static void diag_put_end(const union net_address *address, __be32 host[4], __be16 *port)
{
	*port = address->v4.sin_port;
	if (net_is_v6(address))
		memcpy(host, &address->v6.sin6_addr, sizeof(address->v6.sin6_addr));
	else
		host[0] = address->v4.sin_addr.s_addr;
}

/* TCP has no SO_PEERCRED, but sock_diag(7) tells who owns the socket at the other end. */
bool net_peer_is_owner(const union net_address *local, const union net_address *peer)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		.header = { .nlmsg_len = sizeof(request),
			    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
			    .nlmsg_flags = NLM_F_REQUEST },
		.body = { .sdiag_family = peer->any.sa_family,
			  .sdiag_protocol = IPPROTO_TCP,
			  .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply;
	bool answered;
	int fd;

	if (!net_is_loopback(peer))
		return false;
	fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (fd < 0)
		return false;
	diag_put_end(peer, request.body.id.idiag_src, &request.body.id.idiag_sport);
	diag_put_end(local, request.body.id.idiag_dst, &request.body.id.idiag_dport);
	answered = send(fd, &request, sizeof(request), 0) == sizeof(request) &&
		   recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply) &&
		   reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
	close(fd);
	/* A socket that is closing can be reported as root's, whoever had it. */
	return answered && reply.body.idiag_state == TCP_ESTABLISHED &&
	       (reply.body.idiag_uid == geteuid() || !reply.body.idiag_uid);
}
