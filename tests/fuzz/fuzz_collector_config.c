// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A collector's config, checked as on a reload. Nothing is started. */
#include "collector/settings.h"
#include "fuzz.h"

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"\xef\xbb\xbf; note\r\n[Collector]\r\ninterval = 1m30s # why\r\noffset: 1.5ms\r\n"
		"samplers = default, rapl\r\n  -numa\r\nname = \"n01\"\r\ncomponent_id = 7\r\n",
		"listen = [::1]:1\ndial = a:1\ndial = tls://b\nkey = k\nrdma = off\nregion-size = 1.5MiB\n"
		"history = 10\nroot = /\nfree-running = yes\ncontrol = c\nregion = r\ncheck = no\n",
		"[sampler meminfo]\nenable = no\ninterval = 10s\noffset = 1s\nsource = file\n"
		"[sampler infiniband]\nhw-counters = yes\n[sampler app]\nenable = yes\n",
		"[sampler site]\nfiles = /a/*/{b,c} /d/[0-9]\nmetrics = !x* *\ncounters = y*\n"
		"units = *temp=C\nrows = no\nprivate = yes\n",
		"[sampler process]\nnames = lmp_*\nusers = 1000, u\njobs = 12.pbs 7_1 all\n",
		"[sampler one]\nplugin = one.so\n",
		"[sampler two]\nbpf = two.o\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		fuzz_seed(seeds[i], strlen(seeds[i]));
}

void fuzz_one(struct input input)
{
	char *argv[] = { "collector", "-c", (char *)fuzz_write("config", input.data, input.size) };
	static struct settings running;
	struct error error = { "" };
	struct settings settings;

	if (!running.name)
		require(settings_start(&running, 1, argv) == OPTIONS_RUN);
	if (settings_reload(&settings, &running, ARRAY_SIZE(argv), argv, &error))
		require(error.text[0]);
	else
		settings_free(&settings);
}
