/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A daemon's control socket: a UNIX stream socket for its owner and root.
 *
 * A connection carries one request, a JSON array of words and a newline, and then one reply,
 * {"result": VALUE} or {"error": "TEXT"}.
 *
 * The result of "status" is an object, which `kmetric status` shows:
 *
 *	{"program": "kmetric-aggregator", "name": "svc1", "version": "0.1.0", "healthy": true,
 *	 further scalars...,
 *	 "samplers": [...], "producers": [...], "stores": [...]}
 *
 * A daemon leaves out the arrays that it has no use for. Each member of one is
 *
 *	{"name": "node1:10411", "state": "connected", "healthy": true, "reason": "",
 *	 further scalars...}
 *
 * and a producer's further scalars are "transport", "lag_s", "gaps", "lost", "torn", "skew_s",
 * "sets" and "samples". An unknown value is null. A name that ends in _s holds seconds. Producers
 * with the same state, reason and other strings are shown as one group, so a reason should not
 * repeat its member's name.
 *
 * Of other results, `kmetric ctl` prints nothing for null, a string or an array of strings as
 * lines, and the rest as JSON.
 */
#ifndef KMETRIC_LIB_CONTROL_H
#define KMETRIC_LIB_CONTROL_H

#include <jansson.h>
#include <sys/un.h>

#include "lib/error.h"

#define CONTROL_MAX_REQUEST (1U << 20)
/* One more closes the oldest, so that stuck clients need no timer. */
#define CONTROL_MAX_CLIENTS 16

struct control;
struct event_base;

struct control_request {
	void *context;
	const char *const *args; /* the words after the command's name */
	u32 nr_args;
	json_t *result; /* the command may set it, and gives up its reference */
};

/* A table ends with a row that has no name. "help" is always there, and lists the table. */
struct control_command {
	const char *name;  /* one word or several: "status", "producer add" */
	const char *usage; /* of the arguments: "LIST [KEY=VALUE...]"; optional */
	const char *help;
	u32 min_args, max_args;
	int (*run)(struct control_request *request, struct error *error);
};

/* Replaces a socket that a dead daemon left at @path. A live one gives -EBUSY. */
int control_open(struct event_base *base, const char *path, const struct control_command *commands,
		 void *context, struct control **out, struct error *error);
/* Removes the socket. Takes NULL. Not from within a command. */
void control_close(struct control *control);

/* A JSON string from any bytes, which json_string() would refuse unless they are UTF-8. */
json_t *control_string(const char *text);
/* Starts a member of one of the arrays of "status". @reason may be NULL. */
json_t *control_status_member(const char *name, const char *state, bool healthy,
			      const char *reason);

int control_address(struct sockaddr_un *address, const char *path, struct error *error);

/* The client's side, which blocks. A command's own refusal is -EREMOTEIO, with its text. */
int control_call(const char *path, const char *const *words, u32 nr_words, u64 timeout_ns,
		 json_t **result, struct error *error);

#endif
