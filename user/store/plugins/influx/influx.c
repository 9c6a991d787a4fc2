// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* influx:URL posts line protocol to VictoriaMetrics, InfluxDB and their like. */
#include <curl/curl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/parse.h"
#include "store/plugins/influx/lines.h"

#define CONNECT_TIMEOUT_MS 2000L
#define TIMEOUT_MS	   5000L
/* Well under what servers take by default. One that is too large would be refused for ever. */
#define REQUEST_BYTES (4U << 20)

enum {
	KEY_TOKEN_FILE,
	KEY_CA_FILE,
	KEY_PROXY,
	KEY_JOB_TAG
};
static const char *const keys[] = { "token-file", "ca-file", "proxy", "job-tag", NULL };

struct influx {
	CURL *curl;
	struct curl_slist *headers;
	struct lines lines;
	char cause[CURL_ERROR_SIZE];
	char reply[300];
};

static size_t keep_reply(char *data, size_t size, size_t count, void *context)
{
	struct influx *influx = context;
	size_t used = strlen(influx->reply);

	strncat(influx->reply, data, MIN(size * count, sizeof(influx->reply) - 1 - used));
	return size * count;
}

/* Returns the reply's status, or 0. Either way, @error describes it. */
static long post(struct influx *influx, const char *body, size_t size, struct error *error)
{
	long status = 0;
	CURLcode code;

	influx->reply[0] = influx->cause[0] = '\0';
	curl_easy_setopt(influx->curl, CURLOPT_POSTFIELDS, body);
	curl_easy_setopt(influx->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	code = curl_easy_perform(influx->curl);
	if (code)
		return error_set(error, 0, "%s",
				 influx->cause[0] ? influx->cause : curl_easy_strerror(code));
	curl_easy_getinfo(influx->curl, CURLINFO_RESPONSE_CODE, &status);
	return error_set(error, status, "the server replied %ld: %.*s", status,
			 (int)strcspn(influx->reply, "\r\n"), influx->reply);
}

/* Sends the lines, and empties them. */
static int flush(struct influx *influx, struct error *error)
{
	struct buffer *text = &influx->lines.text;

	for (size_t sent = 0, size; sent < text->size; sent += size) {
		const char *body = text->data + sent, *last;
		long status;

		size = MIN(text->size - sent, REQUEST_BYTES);
		last = memchr(body + size - 1, '\n', text->size - sent - size + 1);
		size = last + 1 - body;
		status = post(influx, body, size, error);
		/* InfluxDB has kept all the points that it ever will. */
		if (status / 100 == 4 && strstr(influx->reply, "partial write"))
			log_warn_limited("points were refused: %s", error->text);
		else if (status / 100 != 2)
			return -1;
	}
	text->size = 0;
	return 0;
}

static int influx_write(void *state, const struct kmetric_store_sample *const *samples,
			size_t count, char *error)
{
	struct influx *influx = state;

	buffer_clear(&influx->lines.text);
	for (size_t i = 0; i < count; i++) {
		lines_add(&influx->lines, samples[i]);
		if (influx->lines.text.size >= REQUEST_BYTES &&
		    flush(influx, (struct error *)error))
			return -1;
	}
	return flush(influx, (struct error *)error);
}

static void influx_close(void *state)
{
	struct influx *influx = state;

	curl_easy_cleanup(influx->curl);
	curl_slist_free_all(influx->headers);
	lines_forget(&influx->lines);
	buffer_free(&influx->lines.text);
	free(influx);
}

static int add_token(struct influx *influx, const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");
	char token[4096], *header;
	int nr_words;

	if (!file)
		return error_errno(error, "cannot open %s", path);
	nr_words = fscanf(file, "%4095s", token);
	fclose(file);
	if (nr_words != 1)
		return error_set(error, -EINVAL, "%s holds no token", path);
	header = xasprintf("Authorization: Bearer %s",
			   token + (strncmp(token, "\xef\xbb\xbf", 3) ? 0 : 3));
	influx->headers = curl_slist_append(influx->headers, header);
	free(header);
	return 0;
}

static int check_url(const char *target, struct error *error)
{
	CURLU *url = curl_url();
	bool is_valid = !curl_url_set(url, CURLUPART_URL, target, 0) &&
			(!strncasecmp(target, "http://", 7) || !strncasecmp(target, "https://", 8));

	curl_url_cleanup(url);
	return is_valid ?
		       0 :
		       error_set(error, -EINVAL, "it needs a URL such as http://HOST:8428/write");
}

static int configure(struct influx *influx, const char *target, const char *const *values,
		     struct error *error)
{
	CURL *curl = influx->curl;
	int err = check_url(target, error);

	if (!err && values[KEY_JOB_TAG])
		err = parse_bool(values[KEY_JOB_TAG], &influx->lines.job_is_tag, error);
	if (!err && values[KEY_TOKEN_FILE])
		err = add_token(influx, values[KEY_TOKEN_FILE], error);
	if (!err && values[KEY_CA_FILE] && access(values[KEY_CA_FILE], R_OK))
		err = error_errno(error, "cannot read %s", values[KEY_CA_FILE]);
	if (err)
		return err;
	influx->headers = curl_slist_append(influx->headers, "Content-Type: text/plain");
	influx->headers = curl_slist_append(influx->headers, "Expect:");
	curl_easy_setopt(curl, CURLOPT_URL, target);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, influx->headers);
	curl_easy_setopt(curl, CURLOPT_PROXY, values[KEY_PROXY] ?: "");
	if (values[KEY_CA_FILE])
		curl_easy_setopt(curl, CURLOPT_CAINFO, values[KEY_CA_FILE]);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "kmetric/" KMETRIC_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, influx->cause);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, influx);
	return 0;
}

/* An empty request shows a wrong token or path at once. Some servers call it a bad request. */
static int probe(struct influx *influx, struct error *error)
{
	long status = post(influx, "", 0, error);

	return status / 100 == 3 || (status >= 401 && status <= 405) ? -EINVAL : 0;
}

static int influx_open(const char *target, const char *const *values, void **state, char *text)
{
	struct influx *influx = xzalloc(sizeof(*influx));
	struct error *error = (struct error *)text;
	int err;

	influx->curl = curl_easy_init();
	if (influx->curl)
		err = configure(influx, target, values, error) ?: probe(influx, error);
	else
		err = error_set(error, -ENOMEM, "libcurl failed to start");
	if (err)
		influx_close(influx);
	else
		*state = influx;
	return err ? -1 : 0;
}

const struct kmetric_store_plugin kmetric_store_plugin = {
	.abi = KMETRIC_STORE_ABI,
	.keys = keys,
	.open = influx_open,
	.write = influx_write,
	.close = influx_close,
};
