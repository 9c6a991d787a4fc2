// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/pressure.h>

#include "collector/samplers.h"
#include "collector/scan.h"

static const char *const resources[] = { "cpu", "memory", "io", "irq" };

struct pressure {
	struct sampler_file *files[ARRAY_SIZE(resources)];
};

/* "some avg10=0.12 avg60=0.05 avg300=0.01 total=123456", and a line "full" like it. */
static int pressure_parse(struct mset *set, const char *text)
{
	static const char *const averages[] = { "avg10=", "avg60=", "avg300=" };
	int err = -EBADMSG;

	for (const char *p = text; *p; p = scan_line(p)) {
		u32 first = PRESSURE_SOME_AVG10;

		if (scan_prefix(&p, "full "))
			first = PRESSURE_FULL_AVG10;
		else if (!scan_prefix(&p, "some "))
			continue;
		for (; scan_in_word(*(p = scan_blanks(p))); p = scan_word_end(p)) {
			double value;

			for (u32 i = 0; i < ARRAY_SIZE(averages); i++)
				if (scan_prefix(&p, averages[i]) && scan_f64(&p, &value))
					mset_put_f64(set, first + i, value);
			if (scan_prefix(&p, "total=") &&
			    scan_metric(&p, set, first + ARRAY_SIZE(averages)))
				err = 0;
		}
	}
	return err;
}

static int pressure_start(struct sampler *sampler, struct mset *set)
{
	struct pressure *pressure = sampler_state(sampler);
	bool found = false;

	(void)set;
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		/* A kernel that does not track a resource may still have its file. */
		if (!sampler_read_path(sampler, "proc/pressure/%s", resources[i]) &&
		    (errno == ENOENT || errno == EOPNOTSUPP))
			continue;
		pressure->files[i] = sampler_file(sampler, SAMPLER_READ_WHOLE, "proc/pressure/%s",
						  resources[i]);
		found = true;
	}
	return found ? 0 : sampler_fail(sampler, -ENOENT, "no /proc/pressure: boot with psi=1");
}

static int pressure_sample(struct sampler *sampler, struct mset *set)
{
	struct pressure *pressure = sampler_state(sampler);

	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		if (pressure->files[i]) {
			mset_row(set, resources[i], strlen(resources[i]));
			sampler_parse(pressure->files[i], set);
		}
	}
	return 0;
}

const struct sampler_ops pressure_sampler = {
	.name = "pressure",
	.origin = "/proc/pressure",
	.interval_ns = SAMPLER_RELAXED_NS,
	.state_size = sizeof(struct pressure),
	.set = MSET_SPEC(pressure_metrics, PRESSURE_LABEL_SIZE),
	.start = pressure_start,
	.sample = pressure_sample,
	.parse = pressure_parse,
};
