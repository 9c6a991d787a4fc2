// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An aggregator's config, checked as by --check. Nothing is dialled, and no store is opened. */
#include "aggregator/settings.h"
#include "fuzz.h"

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"\xef\xbb\xbf[Aggregator]\r\nproducers = n[01-12,20]:1, [::1]:[2-3]\r\n  tls://b\r\n"
		"interval = 1.5s ; why\r\ntransport = RDMA\r\nstore = \"csv:a b\"\r\nqueue-size = 8M\r\n",
		"listen = :1\naccept = 2\ndial = a:3\nkey = k\nregion = r\nregion_size = 1G\nrdma = no\n"
		"control = c\nname = n\nsets = mem* cpu\nnodes = n[1-9]*\nlatest = yes\nprometheus = 4\n",
		"[producers rack]\nproducers = a[1-2]b[3-4]\nstandby-for = p:1\ntakeover = 5s\n"
		"[producers spare]\nproducers = c\nstandby = yes\ntransport = tcp\n",
		"[sets slow]\nsets = lustre, n?/net*\nnodes = n[1-3]\ninterval = 1m\nlatest = on\n",
		"[store a]\nstore = sqlite:a.db\nretention = 30d\nsets = cpu\nnodes = n[1-4]\n",
		"[store b]\nstore = csv:b\nmetrics = Mem*\n[store c]\nstore = flat:c\n",
		"[store d]\nstore = influx:d\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}

void fuzz_one(struct input input)
{
	char *argv[] = { "aggregator", "-c", (char *)fuzz_write("config", input.data, input.size) };
	struct settings settings = { 0 };
	struct error error = { "" };

	if (options_load(&aggregator_program, ARRAY_SIZE(argv), argv, &settings, &settings.options,
			 &error)) {
		require(error.text[0]);
		return;
	}
	if (settings_complete(&settings, &error)) {
		require(error.text[0]);
	} else {
		settings_choose(&settings, "n2", "netdev");
		require(!settings_check_reload(&settings, &settings, &error));
	}
	settings_free(&settings);
}
