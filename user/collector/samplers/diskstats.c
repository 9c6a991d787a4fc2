// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <metrics/diskstats.h>

#include "collector/samplers.h"
#include "collector/scan.h"

/* The kernel makes loop devices and RAM disks in advance, and most are never used. */
static bool is_spare(const char *name, const char *values)
{
	if (!scan_prefix(&name, "loop") && !scan_prefix(&name, "ram"))
		return false;
	while (*values == ' ' || *values == '0')
		values++;
	return !scan_in_word(*values);
}

/* A line is the major and minor numbers, the name, and 11, 15 or 17 values. */
static int diskstats_parse(struct mset *set, const char *text)
{
	int err = *text ? -EBADMSG : 0;

	for (const char *p = text; *p; p = scan_line(p)) {
		const char *name;
		u64 major, minor;

		if (!scan_u64(&p, &major) || !scan_u64(&p, &minor))
			continue;
		name = scan_blanks(p);
		p = scan_word_end(name);
		if (p == name)
			continue;
		err = 0;
		if (is_spare(name, p))
			continue;
		mset_row(set, name, p - name);
		scan_metrics(&p, set, 0, ARRAY_SIZE(diskstats_metrics));
	}
	return err;
}

const struct sampler_ops diskstats_sampler = {
	.name = "diskstats",
	.origin = "/proc/diskstats",
	.set = MSET_SPEC(diskstats_metrics, DISKSTATS_LABEL_SIZE),
	.path = "proc/diskstats",
	.read_mode = SAMPLER_READ_LINES,
	.parse = diskstats_parse,
};
