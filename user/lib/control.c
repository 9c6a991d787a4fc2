// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/control.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/text.h"
#include "lib/xalloc.h"

#define READ_SIZE 65536

struct client {
	TAILQ_ENTRY(client) link;
	struct control *control;
	struct event *event;
	struct evbuffer *request;
	char *reply;
	size_t size, sent;
	int fd;
};

struct control {
	struct event_base *base;
	struct evconnlistener *listener;
	struct event *resume;
	const struct control_command *commands;
	void *context;
	char *path;
	TAILQ_HEAD(, client) clients;
	u32 nr_clients;
};

json_t *control_string(const char *text)
{
	json_t *string = json_string(text);
	size_t length;
	char *escaped;

	if (string || !text)
		return string ? string : json_null();
	length = strlen(text);
	escaped = xzalloc(4 * length + 1);
	string = json_string(text_printable(escaped, 4 * length + 1, text, length));
	free(escaped);
	return string;
}

json_t *control_status_member(const char *name, const char *state, bool healthy, const char *reason)
{
	return json_pack("{s:o, s:s, s:b, s:o}", "name", control_string(name), "state", state,
			 "healthy", healthy, "reason", control_string(reason ? reason : ""));
}

static char *usage_of(const struct control_command *command)
{
	bool has_args = command->usage && *command->usage;

	return xasprintf("%s%s%s", command->name, has_args ? " " : "",
			 has_args ? command->usage : "");
}

static json_t *list_commands(const struct control_command *command)
{
	json_t *lines = json_array();

	for (; command->name; command++) {
		char *usage = usage_of(command);

		json_array_append_new(lines, json_sprintf("%-40s  %s", usage,
							  command->help ? command->help : ""));
		free(usage);
	}
	return lines;
}

/* How many of the words spell @name, or 0. */
static u32 match_name(const char *name, const char *const *words, u32 nr_words)
{
	for (u32 i = 0; i < nr_words; i++) {
		size_t length = strcspn(name, " ");

		if (strlen(words[i]) != length || strncmp(words[i], name, length))
			break;
		if (!name[length])
			return i + 1;
		name += length + 1;
	}
	return 0;
}

/* @request comes with all the words as its arguments. */
static int dispatch(const struct control_command *commands, struct control_request *request,
		    struct error *error)
{
	const struct control_command *best = NULL;
	u32 longest = 0;
	char *usage;

	for (const struct control_command *command = commands; command->name; command++) {
		u32 length = match_name(command->name, request->args, request->nr_args);

		if (length > longest) {
			longest = length;
			best = command;
		}
	}
	if (!best && !strcmp(request->args[0], "help")) {
		request->result = list_commands(commands);
		return 0;
	}
	if (!best)
		return error_set(error, -EINVAL,
				 "unknown command '%.40s%s%.40s'; 'help' lists them",
				 request->args[0], request->nr_args > 1 ? " " : "",
				 request->nr_args > 1 ? request->args[1] : "");
	request->args += longest;
	request->nr_args -= longest;
	if (request->nr_args >= best->min_args && request->nr_args <= best->max_args)
		return best->run(request, error);
	usage = usage_of(best);
	error_format(error, "usage: %s", usage);
	free(usage);
	return -EINVAL;
}

static json_t *refusal(const char *text)
{
	return json_pack("{s:o}", "error", control_string(text));
}

static json_t *answer(struct control *control, const char *line, size_t length)
{
	json_t *array = json_loadb(line, length, 0, NULL), *reply;
	size_t count = json_array_size(array), valid = 0;
	const char **words = xrealloc(NULL, count, sizeof(*words));
	struct control_request request = { control->context, words, count, NULL };
	struct error error = { "the command failed" };

	while (valid < count && (words[valid] = json_string_value(json_array_get(array, valid))))
		valid++;
	if (!count || valid < count)
		reply = refusal("a request is a JSON array of words");
	else if (dispatch(control->commands, &request, &error))
		reply = refusal(error.text);
	else
		reply = json_pack("{s:O?}", "result", request.result);
	json_decref(request.result);
	json_decref(array);
	free(words);
	return reply;
}

static void client_free(struct client *client)
{
	TAILQ_REMOVE(&client->control->clients, client, link);
	client->control->nr_clients--;
	if (client->event)
		event_free(client->event);
	if (client->request)
		evbuffer_free(client->request);
	close(client->fd);
	free(client->reply);
	free(client);
}

static void client_watch(struct client *client, short what, event_callback_fn callback)
{
	if (client->event)
		event_free(client->event);
	client->event = event_new(client->control->base, client->fd, what | EV_PERSIST, callback,
				  client);
	if (!client->event || !client->request || event_add(client->event, NULL))
		client_free(client);
}

static void on_writable(int fd, short what, void *arg)
{
	struct client *client = arg;
	ssize_t sent = send(fd, client->reply + client->sent, client->size - client->sent,
			    MSG_NOSIGNAL);

	(void)what;
	if (sent < 0 ? errno != EAGAIN && errno != EINTR : (client->sent += sent) == client->size)
		client_free(client);
}

static void client_reply(struct client *client, json_t *reply)
{
	client->reply = json_dumps(reply, JSON_COMPACT | JSON_REAL_PRECISION(15));
	json_decref(reply);
	if (!client->reply) {
		client_free(client);
		return;
	}
	client->size = strlen(client->reply);
	client->reply[client->size++] = '\n';
	client_watch(client, EV_WRITE, on_writable);
}

static void on_readable(int fd, short what, void *arg)
{
	struct client *client = arg;
	size_t before = evbuffer_get_length(client->request);
	int got = evbuffer_read(client->request, fd, READ_SIZE);
	struct evbuffer_ptr end;

	(void)what;
	if (got <= 0) {
		if (!got || (errno != EAGAIN && errno != EINTR))
			client_free(client);
		return;
	}
	evbuffer_ptr_set(client->request, &end, before, EVBUFFER_PTR_SET);
	end = evbuffer_search(client->request, "\n", 1, &end);
	if (before + got > CONTROL_MAX_REQUEST)
		client_reply(client, refusal("the request is longer than 1 MB"));
	else if (end.pos >= 0)
		client_reply(client, answer(client->control,
					    (char *)evbuffer_pullup(client->request, -1), end.pos));
}

static void on_accept(struct evconnlistener *listener, int fd, struct sockaddr *address, int length,
		      void *arg)
{
	struct control *control = arg;
	struct client *client;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	(void)listener, (void)address, (void)length;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    (peer.uid && peer.uid != geteuid())) {
		log_warn_limited("control socket %s: refused another user", control->path);
		close(fd);
		return;
	}
	if (control->nr_clients == CONTROL_MAX_CLIENTS)
		client_free(TAILQ_FIRST(&control->clients));
	client = xzalloc(sizeof(*client));
	*client = (struct client){ .control = control, .fd = fd, .request = evbuffer_new() };
	TAILQ_INSERT_TAIL(&control->clients, client, link);
	control->nr_clients++;
	client_watch(client, EV_READ, on_readable);
}

/* Out of descriptors, the socket stays readable: rest instead of spinning. */
static void on_accept_error(struct evconnlistener *listener, void *arg)
{
	struct control *control = arg;

	log_warn_limited("control socket %s: %s", control->path, strerror(errno));
	evconnlistener_disable(listener);
	evtimer_add(control->resume, &(struct timeval){ .tv_usec = 250000 });
}

static void on_resume(int fd, short what, void *arg)
{
	(void)fd, (void)what;
	evconnlistener_enable(((struct control *)arg)->listener);
}

int control_address(struct sockaddr_un *address, const char *path, struct error *error)
{
	address->sun_family = AF_UNIX;
	if (name_copy(address->sun_path, sizeof(address->sun_path), path))
		return error_set(error, -ENAMETOOLONG,
				 "control socket %s: the path is longer than %zu bytes", path,
				 sizeof(address->sun_path) - 1);
	return 0;
}

static int remove_stale(const struct sockaddr_un *address, struct error *error)
{
	const char *path = address->sun_path;
	struct stat st;
	int fd, err = 0;

	if (lstat(path, &st))
		return 0;
	if (!S_ISSOCK(st.st_mode))
		return error_set(error, -EEXIST, "%s exists and is not a socket", path);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return error_errno(error, "cannot make control socket %s", path);
	if (!connect(fd, (const void *)address, sizeof(*address)) || errno == EAGAIN)
		err = error_set(error, -EBUSY, "control socket %s belongs to a running process",
				path);
	else if (errno != ECONNREFUSED || unlink(path))
		err = error_errno(error, "cannot replace control socket %s", path);
	close(fd);
	return err;
}

/* Returns a bound socket. */
static int bind_socket(const char *path, struct error *error)
{
	struct sockaddr_un address;
	int fd, err = control_address(&address, path, error);

	if (!err)
		err = remove_stale(&address, error);
	if (err)
		return err;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* The file takes its mode from the socket, so it is never open to others. */
	if (fd >= 0 && !fchmod(fd, 0600) && !bind(fd, (void *)&address, sizeof(address)))
		return fd;
	err = error_errno(error, "cannot make control socket %s", path);
	if (fd >= 0)
		close(fd);
	return err;
}

int control_open(struct event_base *base, const char *path, const struct control_command *commands,
		 void *context, struct control **out, struct error *error)
{
	int err, fd = bind_socket(path, error);
	struct control *control;

	if (fd < 0)
		return fd;
	control = xzalloc(sizeof(*control));
	*control = (struct control){
		.base = base, .commands = commands, .context = context, .path = xstrdup(path)
	};
	TAILQ_INIT(&control->clients);
	control->resume = evtimer_new(base, on_resume, control);
	control->listener = evconnlistener_new(base, on_accept, control,
					       LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, -1,
					       fd);
	if (control->listener && control->resume) {
		evconnlistener_set_error_cb(control->listener, on_accept_error);
		*out = control;
		return 0;
	}
	err = error_errno(error, "cannot listen on control socket %s", path);
	if (!control->listener)
		close(fd);
	control_close(control);
	return err;
}

void control_close(struct control *control)
{
	if (!control)
		return;
	for (struct client *client = TAILQ_FIRST(&control->clients), *next; client; client = next) {
		next = TAILQ_NEXT(client, link);
		client_free(client);
	}
	unlink(control->path);
	if (control->listener)
		evconnlistener_free(control->listener);
	if (control->resume)
		event_free(control->resume);
	free(control->path);
	free(control);
}
