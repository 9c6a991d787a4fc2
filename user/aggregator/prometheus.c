// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "aggregator/prometheus.h"

/* First, or libevent defines the list macros for itself and then takes them away. */
#include <sys/queue.h>

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregator/prometheus_scrape.h"
#include "lib/listener.h"
#include "lib/log.h"
#include "lib/thread.h"
#include "lib/timer.h"

#define MAX_CLIENTS	 128
#define MAX_SCRAPES	 8
#define MAX_REQUEST_SIZE (64 << 10)
#define CHUNK_SIZE	 (256 << 10)
#define TIMEOUT_S	 30
/* A scrape that has been stuck for this long gives way to a new one, if there is no other room. */
#define STUCK_NS	 (2 * NSEC_PER_SEC)
#define PAUSE_NS	 (200 * NSEC_PER_MSEC)
#define MIN_TOKEN_LENGTH 16
#define MAX_TOKEN_LENGTH 1024
#define THREAD_NICE	 10

struct client {
	TAILQ_ENTRY(client) node;
	struct prometheus *server;
	struct evhttp_connection *connection;
	struct evhttp_request *request; /* these are set during a scrape */
	struct scrape *scrape;
	u64 progress_ns;
};

struct prometheus {
	const struct region *region;
	bool has_token;
	u8 token_hash[crypto_generichash_BYTES];

	pthread_t thread;
	struct event_base *base;
	struct evhttp *http;
	struct event *stop;
	struct event *adoption;
	struct bufferevent *newcomer; /* accepted, and not yet a client */
	TAILQ_HEAD(, client) clients; /* the oldest first */
	u32 nr_clients;
	struct buffer text;
};

/* Hashes are compared, so that the time taken tells neither the token's length nor its bytes. */
static void token_hash(u8 hash[crypto_generichash_BYTES], const char *token, size_t length)
{
	crypto_generichash(hash, crypto_generichash_BYTES, (const u8 *)token, length, NULL, 0);
}

static int token_load(struct prometheus *server, const char *path, struct error *error)
{
	static const char blanks[] = " \t\r\n";
	char text[2 * MAX_TOKEN_LENGTH] = "";
	FILE *file = fopen(path, "re");
	const char *token = text;
	struct stat st;
	size_t length;

	if (!file)
		return error_errno(error, "cannot open token file %s", path);
	if (fstat(fileno(file), &st) || (!fread(text, 1, sizeof(text) - 1, file) && ferror(file))) {
		int err = error_errno(error, "cannot read token file %s", path);

		fclose(file);
		return err;
	}
	fclose(file);
	token += strncmp(token, "\xef\xbb\xbf", 3) ? 0 : 3;
	token += strspn(token, blanks);
	length = strcspn(token, blanks);
	if (length < MIN_TOKEN_LENGTH || length > MAX_TOKEN_LENGTH ||
	    token[length + strspn(token + length, blanks)])
		return error_set(error, -EINVAL,
				 "token file %s is not one word of %d to %d characters: "
				 "make one with kmetric keygen",
				 path, MIN_TOKEN_LENGTH, MAX_TOKEN_LENGTH);
	if (st.st_mode & (S_IROTH | S_IWOTH | S_IWGRP))
		return error_set(error, -EPERM,
				 "token file %s is open to other users: run chmod 600 on it", path);
	token_hash(server->token_hash, token, length);
	server->has_token = true;
	return 0;
}

static bool is_authorised(const struct prometheus *server, struct evhttp_request *request)
{
	const char *value = evhttp_find_header(evhttp_request_get_input_headers(request),
					       "Authorization");
	u8 hash[sizeof(server->token_hash)];

	if (!server->has_token)
		return true;
	if (!value || strncasecmp(value, "Bearer ", strlen("Bearer ")))
		return false;
	value += strlen("Bearer");
	value += strspn(value, " ");
	token_hash(hash, value, strlen(value));
	return !sodium_memcmp(hash, server->token_hash, sizeof(hash));
}

static void client_on_close(struct evhttp_connection *connection, void *context)
{
	struct client *client = context;

	(void)connection;
	if (client->scrape) {
		scrape_free(client->scrape);
		/* A connection that failed has left the unfinished request to us. */
		if (!evhttp_request_get_connection(client->request))
			evhttp_request_free(client->request);
	}
	TAILQ_REMOVE(&client->server->clients, client, node);
	client->server->nr_clients--;
	free(client);
}

/*
 * evhttp neither limits connections nor announces them. But it asks us for each one's bufferevent,
 * and afterwards makes the connection the argument of that bufferevent's callbacks.
 */
static void client_adopt(struct prometheus *server)
{
	void *connection = NULL;
	struct client *client;

	if (!server->newcomer)
		return;
	bufferevent_getcb(server->newcomer, NULL, NULL, NULL, &connection);
	bufferevent_decref(server->newcomer);
	server->newcomer = NULL;
	if (!connection)
		return;
	client = xzalloc(sizeof(*client));
	client->server = server;
	client->connection = connection;
	evhttp_connection_set_closecb(connection, client_on_close, client);
	TAILQ_INSERT_TAIL(&server->clients, client, node);
	if (++server->nr_clients <= MAX_CLIENTS)
		return;
	TAILQ_FOREACH(client, &server->clients, node) {
		if (!client->scrape) {
			evhttp_connection_free(client->connection);
			return;
		}
	}
}

static void on_adoption(evutil_socket_t fd, short what, void *context)
{
	(void)fd;
	(void)what;
	client_adopt(context);
}

static struct bufferevent *on_accept(struct event_base *base, void *context)
{
	struct prometheus *server = context;

	client_adopt(server);
	server->newcomer = xcheck(bufferevent_socket_new(base, -1, 0));
	bufferevent_incref(server->newcomer);
	bufferevent_setwatermark(server->newcomer, EV_READ, 0, 2UL * MAX_REQUEST_SIZE);
	bufferevent_set_max_single_write(server->newcomer, 2UL * CHUNK_SIZE);
	/* This runs before the loop polls again, and so before the first request. */
	event_active(server->adoption, 0, 0);
	return server->newcomer;
}

static void on_pause_end(evutil_socket_t fd, short what, void *listener)
{
	(void)fd;
	(void)what;
	evconnlistener_enable(listener);
}

/* The queued connection keeps the socket readable, so that to do nothing would be to spin. */
static void on_accept_error(struct evconnlistener *listener, void *http)
{
	struct timeval pause = timeval_of(PAUSE_NS);

	(void)http;
	log_warn_limited("cannot accept a scrape: %s", strerror(errno));
	evconnlistener_disable(listener);
	event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, on_pause_end, listener,
			&pause);
}

/* Each chunk is made only when the socket has taken the one before. */
static void client_send(struct evhttp_connection *connection, void *context)
{
	struct client *client = context;
	struct buffer *text = &client->server->text;
	struct evbuffer *chunk = xcheck(evbuffer_new());
	bool has_more;

	(void)connection;
	text->size = 0;
	has_more = scrape_next(client->scrape, text, CHUNK_SIZE);
	client->progress_ns = clock_mono();
	if (text->size)
		evbuffer_add(chunk, text->data, text->size);
	evhttp_send_reply_chunk_with_cb(client->request, chunk, has_more ? client_send : NULL,
					client);
	evbuffer_free(chunk);
	if (has_more)
		return;
	scrape_free(client->scrape);
	client->scrape = NULL;
	evhttp_send_reply_end(client->request);
}

static bool scrapes_make_room(struct prometheus *server)
{
	struct client *client, *slowest = NULL;
	u32 nr_scrapes = 0;

	TAILQ_FOREACH(client, &server->clients, node) {
		if (!client->scrape)
			continue;
		nr_scrapes++;
		if (!slowest || client->progress_ns < slowest->progress_ns)
			slowest = client;
	}
	if (nr_scrapes < MAX_SCRAPES)
		return true;
	if (clock_mono() - slowest->progress_ns < STUCK_NS)
		return false;
	evhttp_connection_free(slowest->connection);
	return true;
}

static int choice_parse(struct scrape_choice *choice, const char *query, struct error *error)
{
	struct buffer nodes = { 0 };
	struct evkeyvalq pairs;
	struct evkeyval *pair;
	int err = 0;

	if (evhttp_parse_query_str(query ?: "", &pairs))
		return error_set(error, -EINVAL, "the query is not NAME=VALUE&NAME=VALUE");
	TAILQ_FOREACH(pair, &pairs, next) {
		if (!strcmp(pair->key, "sets")) {
			parse_list(pair->value, &choice->sets);
		} else if (!strcmp(pair->key, "metrics")) {
			parse_list(pair->value, &choice->metrics);
		} else if (!strcmp(pair->key, "nodes")) {
			buffer_add_text(&nodes, nodes.size ? "," : "");
			buffer_add_text(&nodes, pair->value);
		} else {
			err = error_set(error, -EINVAL, "\"%.64s\" is not sets, metrics or nodes",
					pair->key);
		}
	}
	if (!err && nodes.size) {
		buffer_add(&nodes, "", 1);
		err = hostlist_new(nodes.data, &choice->nodes, error);
	}
	buffer_free(&nodes);
	evhttp_clear_headers(&pairs);
	return err;
}

static void refuse(struct evhttp_request *request, int status, const char *why)
{
	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", why);
	evhttp_send_reply(request, status, NULL, NULL);
}

static void client_start(struct prometheus *server, struct evhttp_request *request,
			 const struct scrape_choice *choice)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(request);
	struct client *client = TAILQ_FIRST(&server->clients);

	while (client->connection != connection)
		client = TAILQ_NEXT(client, node);
	client->request = request;
	client->scrape = scrape_new(server->region, choice);
	/* Else the time-out for reading would cut a long reply short. */
	bufferevent_disable(evhttp_connection_get_bufferevent(connection), EV_READ);
	evhttp_send_reply_start(request, HTTP_OK, NULL);
	client_send(connection, client);
}

static void on_request(struct evhttp_request *request, void *context)
{
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct prometheus *server = context;
	struct scrape_choice choice = { 0 };
	struct error error;

	evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	/* HTTP/1.0 has no chunks: there, only the connection's end marks that of the reply. */
	evhttp_remove_header(evhttp_request_get_input_headers(request), "Connection");
	evhttp_add_header(headers, "Connection", "close");
	if (!is_authorised(server, request)) {
		evhttp_add_header(headers, "WWW-Authenticate", "Bearer");
		refuse(request, 401, "this needs the header Authorization: Bearer TOKEN");
	} else if (strcmp(evhttp_uri_get_path(uri) ?: "", "/metrics")) {
		refuse(request, HTTP_NOTFOUND, "the samples are at /metrics");
	} else if (choice_parse(&choice, evhttp_uri_get_query(uri), &error)) {
		refuse(request, HTTP_BADREQUEST, error.text);
	} else if (!scrapes_make_room(server)) {
		refuse(request, HTTP_SERVUNAVAIL, "too many scrapes are running");
	} else {
		client_start(server, request, &choice);
	}
	string_list_free(&choice.sets);
	string_list_free(&choice.metrics);
	if (choice.nodes)
		hostlist_free(choice.nodes);
}

static void on_stop(evutil_socket_t fd, short what, void *base)
{
	(void)fd;
	(void)what;
	event_base_loopbreak(base);
}

static void *prometheus_run(void *context)
{
	struct prometheus *server = context;

	/* Where CPUs are short, collecting comes first. On Linux this is the thread's alone. */
	if (nice(THREAD_NICE) == -1)
		log_warn("scrapes run at full priority: %s", strerror(errno));
	event_base_dispatch(server->base);
	return NULL;
}

static void prometheus_serve(struct prometheus *server, int socket, int stop_fd)
{
	struct evconnlistener *listener;

	server->base = xcheck(event_base_new());
	server->stop = xcheck(event_new(server->base, stop_fd, EV_READ, on_stop, server->base));
	event_add(server->stop, NULL);
	server->adoption = xcheck(event_new(server->base, -1, 0, on_adoption, server));
	TAILQ_INIT(&server->clients);

	server->http = xcheck(evhttp_new(server->base));
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(server->http, MAX_REQUEST_SIZE);
	evhttp_set_max_body_size(server->http, 0);
	evhttp_set_timeout(server->http, TIMEOUT_S);
	evhttp_set_bevcb(server->http, on_accept, server);
	evhttp_set_gencb(server->http, on_request, server);
	listener = xcheck(evconnlistener_new(server->base, NULL, NULL,
					     LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0,
					     socket));
	evconnlistener_set_error_cb(listener, on_accept_error);
	xcheck(evhttp_bind_listener(server->http, listener));
}

static void prometheus_free(struct prometheus *server)
{
	client_adopt(server);
	evhttp_free(server->http);
	close(event_get_fd(server->stop));
	event_free(server->stop);
	event_free(server->adoption);
	event_base_free(server->base);
	buffer_free(&server->text);
	free(server);
}

int prometheus_start(const struct region *region, const char *address, const char *token_path,
		     struct prometheus **out, struct error *error)
{
	struct prometheus *server = xzalloc(sizeof(*server));
	int err = token_path ? token_load(server, token_path, error) : 0;
	char text[NET_TEXT_SIZE];
	union net_address bound;
	int socket, stop_fd;

	if (err)
		goto err_free;
	socket = listener_open(address, PROMETHEUS_PORT, token_path ? NULL : "--prometheus-token",
			       &bound, error);
	if (socket < 0) {
		err = error_set(error, socket, "cannot serve /metrics on %s: %s", address,
				error->text);
		goto err_free;
	}
	stop_fd = eventfd(0, EFD_CLOEXEC);
	if (stop_fd < 0) {
		err = error_errno(error, "cannot serve /metrics");
		goto err_close;
	}
	server->region = region;
	prometheus_serve(server, socket, stop_fd);
	err = thread_start(&server->thread, prometheus_run, server);
	if (err) {
		prometheus_free(server);
		return error_set(error, err, "cannot serve /metrics: %s", strerror(-err));
	}
	log_info("serving http://%s/metrics", net_format(&bound, text));
	*out = server;
	return 0;

err_close:
	close(socket);
err_free:
	free(server);
	return err;
}

void prometheus_stop(struct prometheus *server)
{
	if (!server)
		return;
	eventfd_write(event_get_fd(server->stop), 1);
	pthread_join(server->thread, NULL);
	prometheus_free(server);
}
