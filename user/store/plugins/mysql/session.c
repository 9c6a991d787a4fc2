// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/plugins/mysql/session.h"

#include <mariadb/mysqld_error.h>
#include <stdarg.h>
#include <stdio.h>
#include <uapi/kmetric_region.h>
#include <unistd.h>

#include "lib/parse.h"
#include "lib/text.h"

static const unsigned int connect_timeout_s = 2, timeout_s = 5, never;

int session_init(struct session *session, const char *target, const char *option_file,
		 struct error *error)
{
	char *rest = session->text = xstrdup(target), *host, *port;

	if (option_file && access(option_file, R_OK))
		return error_errno(error, "cannot read %s", option_file);
	session->option_file = option_file ? xstrdup(option_file) : NULL;
	if (!strncmp(rest, "//", 2))
		rest += 2;
	if (strchr(rest, '@'))
		session->user = strsep(&rest, "@");
	if (session->user && strchr(session->user, ':'))
		return error_set(error, -EINVAL, "a password belongs in the option-file");
	host = strchr(rest, '/') ? strsep(&rest, "/") : NULL;
	session->database = rest;
	if (!rest[0])
		return error_set(error, -EINVAL, "it needs [USER@][HOST[:PORT]/]DATABASE");
	if (!host)
		return 0;
	port = host;
	if (host[0] == '[' && strchr(host, ']')) {
		host++;
		strsep(&port, "]");
	}
	strsep(&port, ":");
	session->host = host[0] ? host : NULL;
	return port ? parse_uint(port, 1, 65535, &session->port, error) : 0;
}

void session_end(struct session *session)
{
	if (session->mysql)
		mysql_close(session->mysql);
	session->mysql = NULL;
	session->has_failed = session->was_refused = session->in_transaction = false;
}

void session_free(struct session *session)
{
	session_end(session);
	free(session->option_file);
	free(session->text);
}

static void fail(struct session *session)
{
	unsigned int code = mysql_errno(session->mysql);

	session->has_failed = true;
	session->was_refused = code == ER_ACCESS_DENIED_ERROR || code == ER_DBACCESS_DENIED_ERROR ||
			       code == ER_ACCESS_DENIED_NO_PASSWORD_ERROR ||
			       code == ER_TABLEACCESS_DENIED_ERROR || code == ER_BAD_DB_ERROR ||
			       code == ER_HOST_NOT_PRIVILEGED;
	error_format(&session->error, "%s", mysql_error(session->mysql));
}

void session_connect(struct session *session)
{
	MYSQL *mysql = session->mysql = xcheck(mysql_init(NULL));

	if (session->option_file)
		mysql_options(mysql, MYSQL_READ_DEFAULT_FILE, session->option_file);
	mysql_options(mysql, MYSQL_READ_DEFAULT_GROUP, "kmetric");
	mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
	mysql_options(mysql, MYSQL_INIT_COMMAND, "SET autocommit = 1");
	mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &never);
	mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &connect_timeout_s);
	mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT, &timeout_s);
	mysql_options(mysql, MYSQL_OPT_WRITE_TIMEOUT, &timeout_s);
	if (!mysql_real_connect(mysql, session->host, session->user, NULL, session->database,
				session->port, NULL, 0))
		fail(session);
}

void session_exec(struct session *session, const char *sql)
{
	if (!session->has_failed && mysql_query(session->mysql, sql))
		fail(session);
}

void session_begin(struct session *session)
{
	if (!session->in_transaction)
		session_exec(session, "START TRANSACTION");
	session->in_transaction = true;
}

void session_commit(struct session *session)
{
	if (session->in_transaction)
		session_exec(session, "COMMIT");
	session->in_transaction = false;
}

void session_run(struct session *session, struct buffer *sql)
{
	if (!session->has_failed && mysql_real_query(session->mysql, sql->data, sql->size))
		fail(session);
	sql->size = 0;
}

MYSQL_RES *session_query(struct session *session, struct buffer *sql)
{
	MYSQL_RES *result = NULL;

	session_run(session, sql);
	if (!session->has_failed && !(result = mysql_store_result(session->mysql)))
		fail(session);
	return result;
}

void sql_add_text(struct buffer *sql, const char *text, size_t size)
{
	char printable[4 * KMETRIC_MAX_LABEL_SIZE + 1];

	text_printable(printable, sizeof(printable), text, size);
	if (!strpbrk(printable, "'\\")) {
		buffer_add_text(sql, "'");
		buffer_add_text(sql, printable);
	} else {
		buffer_add_text(sql, "_utf8mb4 x'");
		for (const char *p = printable; *p; p++)
			sql_add(sql, "%02x", (u8)*p);
	}
	buffer_add_text(sql, "'");
}

void sql_add(struct buffer *sql, const char *format, ...)
{
	char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	buffer_add_text(sql, text);
	free(text);
}
