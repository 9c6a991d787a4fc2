// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asking a daemon over its control socket. */
#include "lib/control.h"

#include <sys/socket.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/parse.h"
#include "lib/xalloc.h"

static int encode(const char *const *words, u32 nr_words, char **request, struct error *error)
{
	json_t *array = json_array();
	int err = 0;

	for (u32 i = 0; !err && i < nr_words; i++)
		if (json_array_append_new(array, json_string(words[i])))
			err = error_set(error, -EINVAL, "'%s' is not UTF-8", words[i]);
	*request = err ? NULL : json_dumps(array, JSON_COMPACT);
	json_decref(array);
	if (!err && (!*request || strlen(*request) >= CONTROL_MAX_REQUEST))
		err = error_set(error, -E2BIG, "the request is longer than 1 MB");
	return err;
}

struct incoming {
	int fd;
	int err;
};

static size_t receive(void *buffer, size_t size, void *arg)
{
	struct incoming *incoming = arg;
	ssize_t got = TEMP_FAILURE_RETRY(recv(incoming->fd, buffer, size, 0));

	if (got < 0)
		incoming->err = -errno;
	return got;
}

static int exchange(int fd, const struct sockaddr_un *address, char *request, u64 timeout_ns,
		    json_t **reply)
{
	struct timeval timeout = timeval_of(timeout_ns);
	struct incoming incoming = { fd, -ECONNRESET };
	size_t left = strlen(request);

	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (const void *)address, sizeof(*address)))
		return -errno;
	request[left++] = '\n';
	while (left) {
		ssize_t sent = TEMP_FAILURE_RETRY(send(fd, request, left, MSG_NOSIGNAL));

		if (sent < 0)
			return -errno;
		request += sent;
		left -= sent;
	}
	*reply = json_load_callback(receive, &incoming, JSON_DISABLE_EOF_CHECK, NULL);
	return *reply ? 0 : incoming.err;
}

static int decode(json_t *reply, const char *path, json_t **result, struct error *error)
{
	const char *text = json_string_value(json_object_get(reply, "error"));

	if (text)
		return error_set(error, -EREMOTEIO, "%s", text);
	*result = json_incref(json_object_get(reply, "result"));
	return *result ? 0 : error_set(error, -EPROTO, "%s is no kmetric control socket", path);
}

int control_call(const char *path, const char *const *words, u32 nr_words, u64 timeout_ns,
		 json_t **result, struct error *error)
{
	struct sockaddr_un address;
	json_t *reply = NULL;
	char *request = NULL;
	int fd = -1, err = control_address(&address, path, error);

	if (!err)
		err = encode(words, nr_words, &request, error);
	if (err)
		goto cleanup;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	err = fd < 0 ? -errno : exchange(fd, &address, request, timeout_ns, &reply);
	if (err == -EAGAIN)
		err = error_set(error, -ETIMEDOUT, "the daemon at %s did not answer within %s",
				path, duration_text(timeout_ns));
	else if (err)
		error_format(error, "cannot reach a daemon at %s: %s", path, strerror(-err));
	else
		err = decode(reply, path, result, error);
cleanup:
	if (fd >= 0)
		close(fd);
	json_decref(reply);
	free(request);
	return err;
}
