// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The scheduler's sets from /proc: cpu, kstat and loadavg. */
#include <metrics/cpu.h>
#include <metrics/kstat.h>
#include <metrics/loadavg.h>

#include "collector/samplers.h"
#include "collector/scan.h"

static int cpu_parse(struct mset *set, const char *text)
{
	int err = -EBADMSG;

	for (const char *p = text; *p; p = scan_line(p)) {
		const char *label = p;

		if (!scan_prefix(&p, "cpu"))
			continue;
		while (scan_is_digit(*p))
			p++;
		if (scan_in_word(*p))
			continue;
		mset_row(set, label, p - label);
		if (scan_metrics(&p, set, 0, NR_CPU_METRICS))
			err = 0;
	}
	return err;
}

const struct sampler_ops cpu_sampler = {
	.name = "cpu",
	.origin = "/proc/stat",
	.set = MSET_SPEC(cpu_metrics, CPU_LABEL_SIZE),
	.path = "proc/stat",
	.parse = cpu_parse,
};

static int kstat_parse(struct mset *set, const char *text)
{
	int err = -EBADMSG;

	for (const char *p = text; *p; p = scan_line(p)) {
		const char *name = p;
		int metric;

		if (scan_prefix(&p, "cpu"))
			continue;
		p = scan_word_end(p);
		metric = mset_find(set, name, p - name);
		if (metric >= 0 && scan_metric(&p, set, metric))
			err = 0;
	}
	return err;
}

const struct sampler_ops kstat_sampler = {
	.name = "kstat",
	.origin = "/proc/stat",
	.set = MSET_SPEC(kstat_metrics, 0),
	.path = "proc/stat",
	.parse = kstat_parse,
};

static int loadavg_parse(struct mset *set, const char *text)
{
	int err = -EBADMSG;

	for (u32 i = 0; i < NR_LOADAVG_METRICS; i++) {
		double value;

		if (scan_f64(&text, &value)) {
			mset_put_f64(set, i, value);
			err = 0;
		}
	}
	return err;
}

const struct sampler_ops loadavg_sampler = {
	.name = "loadavg",
	.origin = "/proc/loadavg",
	.set = MSET_SPEC(loadavg_metrics, 0),
	.path = "proc/loadavg",
	.parse = loadavg_parse,
};
