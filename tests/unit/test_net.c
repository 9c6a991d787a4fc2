// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lib/net.h"
#include "lib/text.h"
#include "unit.h"

TEST(addresses_are_split_as_people_write_them)
{
	static const struct {
		const char *text, *host;
		u16 port;
	} cases[] = {
		{ "node1:9000", "node1", 9000 }, { "node1", "node1", 7 },
		{ ":9000", "", 9000 },		 { "9000", "127.0.0.1", 9000 },
		{ "[::1]:9000", "::1", 9000 },	 { "::1", "::1", 7 },
		{ "[::1]", "::1", 7 },		 { "TLS://node1:0", "node1", 0 },
	};
	char host[NET_HOST_SIZE];
	struct error error;
	u16 port;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(net_split(cases[i].text, 7, host, &port, &error));
		assert_string_equal(host, cases[i].host);
		assert_int_equal(port, cases[i].port);
	}
}

TEST(bad_addresses_are_refused)
{
	static const char *const cases[] = {
		"",	      "node1:", "node1:65536", "node1:-1",
		"node1:http", "[::1",	"[::1]x",      "http://a:1",
	};
	char host[NET_HOST_SIZE];
	struct error error;
	u16 port;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(net_split(cases[i], 7, host, &port, &error), -EINVAL);
}

TEST(a_peers_text_cannot_steer_a_terminal)
{
	char out[64];

	assert_string_equal(text_printable(out, sizeof(out), "n\xc3\xa9\x1b[2J\n", 99),
			    "n\xc3\xa9\\x1b[2J\\x0a");
	assert_string_equal(text_printable(out, sizeof(out), "\xc2\x9b\xff\xc3", 99),
			    "\\xc2\\x9b\\xff\\xc3");
	assert_string_equal(text_printable(out, 4, "abcdef", 99), "abc");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_split_as_people_write_them),
		cmocka_unit_test(bad_addresses_are_refused),
		cmocka_unit_test(a_peers_text_cannot_steer_a_terminal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
