/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A connection to MySQL or MariaDB. A failure sticks until session_end(). */
#ifndef KMETRIC_STORE_PLUGINS_MYSQL_SESSION_H
#define KMETRIC_STORE_PLUGINS_MYSQL_SESSION_H

#include <mariadb/mysql.h>

#include "lib/error.h"
#include "store/buffer.h"

struct session {
	char *text; /* holds the next three, any of which but the database may be NULL */
	const char *user;
	const char *host;
	const char *database;
	u64 port;
	char *option_file;

	MYSQL *mysql;
	bool in_transaction;
	bool has_failed;
	bool was_refused; /* by the server, for a reason that waiting will not mend */
	struct error error;
};

/* [USER@][HOST[:PORT]/]DATABASE. Whatever the result, end with session_free(). */
int session_init(struct session *session, const char *target, const char *option_file,
		 struct error *error);
void session_free(struct session *session);

void session_connect(struct session *session);
/* Disconnects, and clears the failure. */
void session_end(struct session *session);

void session_exec(struct session *session, const char *sql);
/* Each does nothing if it is so already. Outside a transaction, each statement commits. */
void session_begin(struct session *session);
void session_commit(struct session *session);

/* These empty @sql. */
void session_run(struct session *session, struct buffer *sql);
/* For mysql_free_result(); NULL after a failure. */
MYSQL_RES *session_query(struct session *session, struct buffer *sql);

/* Appends a literal that means the same in every SQL mode. */
void sql_add_text(struct buffer *sql, const char *text, size_t size);
PRINTF_LIKE(2) void sql_add(struct buffer *sql, const char *format, ...);

#endif
