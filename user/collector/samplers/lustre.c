// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The Lustre client and LNET. Their files moved from /proc to debugfs, which only root can read. */
#include <metrics/lnet.h>
#include <metrics/lustre.h>

#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"

#define NR_LUSTRE_METRICS ARRAY_SIZE(lustre_metrics)

/* The sum over a file system's mounts. A line is absent until its first event, and means zero. */
struct tally {
	u64 values[NR_LUSTRE_METRICS];
	bool spoilt[NR_LUSTRE_METRICS];
	bool timed; /* this Lustre times its calls */
};

struct mount {
	const char *folder; /* <file system>-<hex>, and the hex differs at each mount */
	size_t name_length;
	struct sampler_file *file;
	struct mount *next; /* of the same file system */
	bool is_first;
};

struct lustre {
	VECTOR(struct mount) mounts;
};

static void tally_add(struct tally *tally, u32 metric, bool valid, u64 value)
{
	tally->values[metric] += value;
	tally->spoilt[metric] |= !valid;
}

/* After the name: "N samples [unit]", and perhaps "min max sum" and the sum of squares. */
static void tally_line(struct tally *tally, u32 metric, const char *p)
{
	bool has_count, has_sum, is_time;
	u64 count, sum;
	u32 call;

	has_count = scan_u64(&p, &count);
	p = scan_blanks(scan_word_end(scan_blanks(p)));
	is_time = scan_prefix(&p, "[us");
	p = scan_word_end(p);
	scan_u64(&p, &sum);
	scan_u64(&p, &sum);
	has_sum = scan_u64(&p, &sum);

	/* Every version counts reads and writes on the lines of their bytes. */
	if (metric < LUSTRE_FIRST_CALL) {
		tally_add(tally, metric, has_sum || (has_count && !count), sum);
		tally_add(tally, LUSTRE_FIRST_CALL + metric, has_count, count);
		return;
	}
	call = metric - LUSTRE_FIRST_CALL;
	if (call > LUSTRE_CALL_write)
		tally_add(tally, metric, has_count, count);
	if (call < NR_LUSTRE_CALLS) {
		tally_add(tally, LUSTRE_FIRST_TIME + call, is_time && has_sum, sum);
		tally->timed |= is_time;
	}
}

static int tally_text(struct tally *tally, struct mset *set, const char *text)
{
	int err = -EBADMSG;

	for (const char *p = text; *p; p = scan_line(p)) {
		const char *name = p;
		int metric;

		p = scan_word_end(p);
		metric = mset_find(set, name, p - name);
		if (metric >= 0 && (size_t)metric < LUSTRE_FIRST_TIME)
			tally_line(tally, metric, p);
		else if (!word_is(name, p - name, "snapshot_time"))
			continue;
		err = 0;
	}
	return err;
}

static void tally_put(const struct tally *tally, struct mset *set)
{
	for (u32 m = 0; m < (tally->timed ? NR_LUSTRE_METRICS : LUSTRE_FIRST_TIME); m++)
		if (!tally->spoilt[m])
			mset_put(set, m, tally->values[m]);
}

static int lustre_parse(struct mset *set, const char *text)
{
	struct tally tally = { 0 };
	int err = tally_text(&tally, set, text);

	if (!err)
		tally_put(&tally, set);
	return err;
}

static void lustre_add_mount(struct sampler *sampler, struct lustre *lustre, const char *path)
{
	const char *end = strrchr(path, '/');
	const char *folder = (const char *)memrchr(path, '/', end - path) + 1;
	const char *dash = memrchr(folder, '-', end - folder);
	struct mount *mount;

	vector_each(other, &lustre->mounts)
		if (!strcmp(other->folder, folder))
			return;
	mount = vector_add(&lustre->mounts);
	mount->folder = folder;
	mount->name_length = (dash && dash > folder ? dash : end) - folder;
	mount->file = sampler_file(sampler, SAMPLER_READ_LINES, "%s", path);
	mount->is_first = true;
}

static int lustre_start(struct sampler *sampler, struct mset *set)
{
	char *const *paths = sampler_find(sampler,
					  "{proc/fs,sys/kernel/debug}/lustre/llite/*/stats");
	struct lustre *lustre = sampler_state(sampler);
	struct mount *end;

	(void)set;
	if (!*paths && *sampler_list(sampler, "sys/fs/lustre/llite/*"))
		return sampler_fail(sampler, -EACCES,
				    "Lustre is mounted, but its counters need debugfs and root");
	if (!*paths)
		return sampler_fail(sampler, -ENOENT, "no Lustre file system is mounted");
	for (; *paths; paths++)
		lustre_add_mount(sampler, lustre, *paths);

	end = lustre->mounts.items + lustre->mounts.count;
	vector_each(mount, &lustre->mounts) {
		for (struct mount *later = mount + 1; later < end && !mount->next; later++) {
			if (later->name_length == mount->name_length &&
			    !memcmp(later->folder, mount->folder, mount->name_length)) {
				mount->next = later;
				later->is_first = false;
			}
		}
	}
	return 0;
}

/* A sum that lacks one of its mounts would be wrong, so then the whole row is missing. */
static void lustre_sample_row(struct sampler *sampler, struct mset *set, const struct mount *mount)
{
	struct tally tally = { 0 };

	mset_row(set, mount->folder, mount->name_length);
	for (; mount; mount = mount->next) {
		const char *text = sampler_read(mount->file);

		if (!text)
			return;
		if (tally_text(&tally, set, text)) {
			sampler_note(sampler, "found no value in %s", mount->folder);
			return;
		}
	}
	tally_put(&tally, set);
}

static int lustre_sample(struct sampler *sampler, struct mset *set)
{
	struct lustre *lustre = sampler_state(sampler);

	vector_each(mount, &lustre->mounts)
		if (mount->is_first)
			lustre_sample_row(sampler, set, mount);
	return 0;
}

static void lustre_stop(struct sampler *sampler)
{
	struct lustre *lustre = sampler_state(sampler);

	free(lustre->mounts.items);
}

const struct sampler_ops lustre_sampler = {
	.name = "lustre",
	.origin = "llite/*/stats in /sys/kernel/debug/lustre or /proc/fs/lustre",
	.state_size = sizeof(struct lustre),
	.set = MSET_SPEC(lustre_metrics, LUSTRE_LABEL_SIZE),
	.start = lustre_start,
	.sample = lustre_sample,
	.stop = lustre_stop,
	.parse = lustre_parse,
};

struct lnet {
	struct sampler_file *file;
};

static int lnet_parse(struct mset *set, const char *text)
{
	return scan_metrics(&text, set, 0, ARRAY_SIZE(lnet_metrics)) ? 0 : -EBADMSG;
}

/* If the file moves, the read fails, and the next start finds it. */
static int lnet_start(struct sampler *sampler, struct mset *set)
{
	char *const *paths = sampler_list(sampler, "{proc/sys,sys/kernel/debug}/lnet/stats");
	struct lnet *lnet = sampler_state(sampler);

	(void)set;
	if (!*paths)
		return sampler_fail(sampler, -ENOENT, "no lnet/stats in /proc/sys or debugfs");
	lnet->file = sampler_file(sampler, SAMPLER_READ_WHOLE, "%s", *paths);
	return 0;
}

static int lnet_sample(struct sampler *sampler, struct mset *set)
{
	struct lnet *lnet = sampler_state(sampler);

	return sampler_parse(lnet->file, set);
}

const struct sampler_ops lnet_sampler = {
	.name = "lnet",
	.origin = "lnet/stats in /sys/kernel/debug or /proc/sys",
	.state_size = sizeof(struct lnet),
	.set = MSET_SPEC(lnet_metrics, 0),
	.start = lnet_start,
	.sample = lnet_sample,
	.parse = lnet_parse,
};
