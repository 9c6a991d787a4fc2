// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/hosts.h"
#include "unit.h"

static char hosts_path[] = "/tmp/kmetric-hosts.XXXXXX";
static char nsswitch_path[] = "/tmp/kmetric-nsswitch.XXXXXX";

static void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_int_equal(dprintf(fd, "%s", text), strlen(text));
	assert_ok(close(fd));
}

/* The name's first two addresses. */
static const char *find(struct hosts *hosts, const char *name)
{
	static char texts[2 * NET_TEXT_SIZE];
	union net_address addresses[2];
	int count = hosts_find(hosts, name, 7, addresses, ARRAY_SIZE(addresses));
	char text[NET_TEXT_SIZE], *end = texts;

	*end = '\0';
	for (int i = 0; i < count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), net_format(&addresses[i], text));
	return texts;
}

TEST(names_and_aliases_are_found_in_any_letter_case)
{
	struct hosts *hosts = hosts_new(hosts_path, nsswitch_path);

	write_file(nsswitch_path, "passwd: sss files\nhosts:\tfiles dns\n");
	write_file(hosts_path, "# 192.0.2.9 gone\n\n"
			       "192.0.2.2\tnode2.cluster Node2\r\n"
			       "  192.0.2.1 node1 # node3\n"
			       "node4 192.0.2.4\n"
			       "2001:db8::1 node1\n"
			       "192.0.2.11 node1");
	assert_string_equal(find(hosts, "node1"), "192.0.2.1:7 [2001:db8::1]:7");
	assert_string_equal(find(hosts, "NODE2"), "192.0.2.2:7");
	assert_string_equal(find(hosts, "node2.cluster"), "192.0.2.2:7");
	assert_string_equal(find(hosts, "node3"), "");
	assert_string_equal(find(hosts, "node4"), "");
	assert_string_equal(find(hosts, "gone"), "");
	hosts_free(hosts);
}

TEST(a_changed_file_is_read_again)
{
	struct hosts *hosts = hosts_new(hosts_path, nsswitch_path);

	write_file(nsswitch_path, "hosts: files\n");
	write_file(hosts_path, "192.0.2.1 node1\n");
	assert_string_equal(find(hosts, "node1"), "192.0.2.1:7");
	write_file(hosts_path, "192.0.2.100 node1\n");
	assert_string_equal(find(hosts, "node1"), "192.0.2.100:7");
	assert_ok(unlink(hosts_path));
	assert_string_equal(find(hosts, "node1"), "");
	hosts_free(hosts);
}

TEST(the_file_is_not_used_unless_it_has_the_last_word)
{
	static const char *const cases[] = {
		"hosts: dns files\n",
		"hosts: files [SUCCESS=continue] dns\n",
		"#hosts: files\n",
		"hosts: filesystem\n",
	};
	struct hosts *hosts = hosts_new(hosts_path, nsswitch_path);

	write_file(hosts_path, "192.0.2.1 node1\n");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		write_file(nsswitch_path, "hosts: files\n");
		assert_string_equal(find(hosts, "node1"), "192.0.2.1:7");
		write_file(nsswitch_path, cases[i]);
		assert_string_equal(find(hosts, "node1"), "");
	}
	hosts_free(hosts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_and_aliases_are_found_in_any_letter_case),
		cmocka_unit_test(a_changed_file_is_read_again),
		cmocka_unit_test(the_file_is_not_used_unless_it_has_the_last_word),
	};
	int nr_failed;

	if (close(mkstemp(hosts_path)) || close(mkstemp(nsswitch_path)))
		return 1;
	nr_failed = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(hosts_path);
	unlink(nsswitch_path);
	return nr_failed;
}
