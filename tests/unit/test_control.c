// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The control socket, and the default paths by which daemons are found. */
#include "unit.h"

#include <event2/event.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/clock.h"
#include "lib/control.h"
#include "lib/paths.h"
#include "lib/region_file.h"
#include "lib/xalloc.h"

#define PATIENCE (60 * NSEC_PER_SEC)

static char dir[] = "/tmp/kmetric-test.XXXXXX";
static struct event_base *base;
static struct error error;
static json_t *result;
static char *path;

static int run_echo(struct control_request *request, struct error *unused)
{
	(void)unused;
	request->result = control_string(request->args[0]);
	return 0;
}

static int run_fail(struct control_request *request, struct error *why)
{
	return error_set(why, -EINVAL, "%s \xff", (const char *)request->context);
}

static const struct control_command commands[] = {
	{ "say", NULL, "fails", 0, 9, run_fail },
	{ "say back", "WORD", "repeats", 1, 1, run_echo },
	{ 0 },
};

struct call {
	const char *const *words;
	u32 count;
	int err;
	bool done;
};

static void *client(void *arg)
{
	struct call *call = arg;

	call->err = control_call(path, call->words, call->count, PATIENCE, &result, &error);
	__atomic_store_n(&call->done, true, __ATOMIC_RELEASE);
	return NULL;
}

static int call_words(const char *const *words)
{
	struct call call = { words, 0, 0, false };
	pthread_t thread;

	while (words[call.count])
		call.count++;
	json_decref(result);
	result = NULL;
	pthread_create(&thread, NULL, client, &call);
	while (!__atomic_load_n(&call.done, __ATOMIC_ACQUIRE)) {
		event_base_loopexit(base, &(struct timeval){ .tv_usec = 1000 });
		event_base_dispatch(base);
	}
	pthread_join(thread, NULL);
	return call.err;
}

#define call(...) call_words((const char *const[]){ __VA_ARGS__, NULL })

static int open_socket(int (*how)(int, const struct sockaddr *, socklen_t))
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct sockaddr_un address;

	if (fd < 0)
		abort();
	assert_ok(control_address(&address, path, &error));
	assert_ok(how(fd, (void *)&address, sizeof(address)));
	return fd;
}

TEST(commands_answer_or_refuse)
{
	char *big = xasprintf("%0900000d", 1);
	struct control *control;

	assert_ok(control_open(base, path, commands, "no", &control, &error));
	assert_ok(call("say", "back", big));
	assert_string_equal(json_string_value(result), big);
	assert_int_equal(call("say", "this"), -EREMOTEIO);
	assert_string_equal(error.text, "no \\xff");
	assert_int_equal(call("say", "back"), -EREMOTEIO);
	assert_string_equal(error.text, "usage: say back WORD");
	assert_int_equal(call("what"), -EREMOTEIO);
	assert_contains(error.text, "unknown command 'what'");
	assert_int_equal(call("say", big, big), -E2BIG);
	assert_ok(call("help"));
	assert_contains(json_string_value(json_array_get(result, 1)), "say back WORD");
	control_close(control);
	assert_int_equal(call("help"), -ENOENT);
	free(big);
}

TEST(silent_and_garbled_clients_hold_up_nobody)
{
	int fds[2 * CONTROL_MAX_CLIENTS];
	struct control *control;
	char reply[128] = "";

	assert_ok(control_open(base, path, commands, NULL, &control, &error));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = open_socket(connect);
	dprintf(fds[ARRAY_SIZE(fds) - 1], "[1]\n");
	assert_ok(call("help"));
	assert_int_equal(read(fds[0], reply, 1), 0);
	assert_true(read(fds[ARRAY_SIZE(fds) - 1], reply, sizeof(reply) - 1) > 0);
	assert_contains(reply, "array of words");
	control_close(control);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
}

TEST(a_stale_socket_is_replaced_and_a_live_one_is_not)
{
	const char *help = "help";
	struct control *control, *rival;
	struct stat st;

	close(open_socket(bind));
	assert_ok(control_open(base, path, commands, NULL, &control, &error));
	assert_ok(stat(path, &st));
	assert_int_equal(st.st_mode & 0777, 0600);
	assert_int_equal(control_open(base, path, commands, NULL, &rival, &error), -EBUSY);
	assert_int_equal(control_open(base, dir, commands, NULL, &rival, &error), -EEXIST);
	assert_int_equal(control_call(path, &help, 1, NSEC_PER_MSEC, &result, &error), -ETIMEDOUT);
	control_close(control);
}

TEST(daemons_claim_the_lowest_free_instance)
{
	struct instance first, second;

	assert_ok(instance_claim(&first, ROLE_COLLECTOR, &error));
	assert_ok(instance_claim(&second, ROLE_COLLECTOR, &error));
	assert_contains(first.region, "/collector.region");
	assert_contains(second.control, "/collector-2.sock");
	instance_release(&first);
	assert_ok(instance_claim(&first, ROLE_COLLECTOR, &error));
	assert_contains(first.region, "/collector.region");
	instance_release(&first);
	instance_release(&second);
}

TEST(readers_find_a_live_collector_before_an_aggregator)
{
	static const char *const names[] = { "collector", "collector-3", "aggregator" };
	struct region_file files[ARRAY_SIZE(names)];
	char found[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		sprintf(found, "%s/%s.region", dir, names[i]);
		assert_ok(region_file_create(&files[i], found, 0600, 1 << 16, 4, &error));
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_ok(paths_find_region(found, &error));
		assert_string_equal(found, files[i].path);
		/* As a killed owner leaves it: the file without the lock. */
		free(files[i].path);
		files[i].path = NULL;
		region_file_destroy(&files[i]);
	}
	assert_int_equal(paths_find_region(found, &error), -ENOENT);
	assert_contains(error.text, dir);
}

static int remove_entry(const char *name, const struct stat *st, int type, struct FTW *ftw)
{
	(void)st, (void)type, (void)ftw;
	return remove(name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commands_answer_or_refuse),
		cmocka_unit_test(silent_and_garbled_clients_hold_up_nobody),
		cmocka_unit_test(a_stale_socket_is_replaced_and_a_live_one_is_not),
		cmocka_unit_test(daemons_claim_the_lowest_free_instance),
		cmocka_unit_test(readers_find_a_live_collector_before_an_aggregator),
	};
	int failed;

	if (!mkdtemp(dir))
		return 1;
	setenv("KMETRIC_RUNTIME_DIR", dir, 1);
	unsetenv("KMETRIC_REGION");
	path = xasprintf("%s/test.sock", dir);
	base = event_base_new();
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	event_base_free(base);
	nftw(dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	return failed;
}
