/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gets an authenticated connection to an address, and tries again until it has one. */
#ifndef KMETRIC_LIB_DIALER_H
#define KMETRIC_LIB_DIALER_H

#include "lib/conn.h"
#include "lib/resolver.h"

#define DIAL_TIMEOUT_S	5
#define DIAL_MAX_WAIT_S 4

struct dialer;

/* Both come from the event loop, and may free the dialer. */
struct dialer_ops {
	/* Adopt or free the connection. When it has ended, call dialer_redial(). */
	void (*connected)(void *context, struct conn *conn);
	/* Another attempt follows by itself. */
	void (*failed)(void *context, const char *reason);
};

/* Checks that @address could be dialled. */
int dialer_check(const char *address, struct error *error);

/* Starts at once. @address has passed dialer_check(). */
struct dialer *dialer_new(const struct conn_config *config, struct resolver *resolver,
			  const char *address, u16 default_port, const struct dialer_ops *ops,
			  void *context);
void dialer_free(struct dialer *dialer);
void dialer_redial(struct dialer *dialer);

#endif
