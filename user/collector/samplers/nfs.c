// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* NFS: the client's calls, its traffic per mount, and the server's calls. */
#include <metrics/nfs.h>

#include "collector/samplers.h"
#include "collector/scan.h"
#include "collector/vector.h"

/* A line of /proc/net/rpc. Each gives the next metrics of its set's table. */
struct rpc_line {
	const char *name;
	u32 nr_metrics;
	bool counted; /* its first number says how many follow, which varies by kernel */
	u32 nr_skipped;
};

static u32 rpc_read_line(struct mset *set, const struct rpc_line *line, u32 first, const char *p)
{
	u64 count = line->nr_skipped + line->nr_metrics, unused;

	if (line->counted && (!scan_u64(&p, &count) || count < line->nr_skipped))
		return 0;
	for (u32 i = 0; i < line->nr_skipped; i++)
		scan_u64(&p, &unused);
	return scan_metrics(&p, set, first, MIN(count - line->nr_skipped, line->nr_metrics));
}

static int rpc_parse(struct mset *set, const char *text, const struct rpc_line *lines)
{
	int err = -EBADMSG;

	for (const char *p = text; *p; p = scan_line(p)) {
		const char *name = p;
		u32 first = 0;

		p = scan_word_end(p);
		for (const struct rpc_line *line = lines; line->name; first += line++->nr_metrics)
			if (word_is(name, p - name, line->name) &&
			    rpc_read_line(set, line, first, p))
				err = 0;
	}
	return err;
}

static int nfs_parse(struct mset *set, const char *text)
{
	static const struct rpc_line lines[] = {
		{ "rpc", 3, false, 0 },
		{ "proc2", NFS_COUNT(NFS2_CALLS), true, 0 },
		{ "proc3", NFS_COUNT(NFS3_CALLS), true, 0 },
		{ "proc4", NFS_COUNT(NFS4_CALLS), true, 0 },
		{ 0 },
	};

	return rpc_parse(set, text, lines);
}

const struct sampler_ops nfs_sampler = {
	.name = "nfs",
	.origin = "/proc/net/rpc/nfs",
	.set = MSET_SPEC(nfs_metrics, 0),
	.path = "proc/net/rpc/nfs",
	.parse = nfs_parse,
};

static int nfsd_parse(struct mset *set, const char *text)
{
	static const struct rpc_line lines[] = {
		{ "rc", 3, false, 0 },
		{ "io", 2, false, 0 },
		{ "th", 1, false, 0 },
		{ "rpc", 2, false, 0 },
		{ "proc3", NFS_COUNT(NFS3_CALLS), true, 0 },
		{ "proc4", 2, true, 0 },
		{ "proc4ops", NFS_COUNT(NFS4_OPERATIONS), true, 3 },
		{ 0 },
	};

	return rpc_parse(set, text, lines);
}

const struct sampler_ops nfsd_sampler = {
	.name = "nfsd",
	.origin = "/proc/net/rpc/nfsd",
	.interval_ns = SAMPLER_RELAXED_NS,
	.set = MSET_SPEC(nfsd_metrics, 0),
	.path = "proc/net/rpc/nfsd",
	.parse = nfsd_parse,
};

struct nfs_mount {
	const char *point;
	size_t length;
	const char *body; /* the lines after its "device" line */
};

/* "device SOURCE mounted on POINT with fstype nfs4 statvers=1.1", with blanks in names escaped. */
static bool mount_is_nfs(const char *p, struct nfs_mount *mount)
{
	p = scan_word_end(p);
	if (!scan_prefix(&p, " mounted on "))
		return false;
	mount->point = p;
	p = scan_word_end(p);
	mount->length = p - mount->point;
	mount->body = scan_line(p);
	return mount->length &&
	       (scan_prefix(&p, " with fstype nfs ") || scan_prefix(&p, " with fstype nfs4 "));
}

/* Calls, transmissions, timeouts, bytes sent and received, and ms queued, on the wire and in all. */
static void mount_add_calls(u64 *sums, u32 calls_metric, const char *p)
{
	u64 values[8];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (!scan_u64(&p, &values[i]))
			return;
	sums[calls_metric] += values[0];
	sums[calls_metric + 1] += values[7];
	sums[NFSMOUNT_TIMEOUTS] += values[2];
}

static void mount_put(struct mset *set, const struct nfs_mount *mount)
{
	u64 sums[NR_NFSMOUNT_METRICS] = { 0 };
	bool in_calls = false;

	mset_row(set, mount->point, mount->length);
	for (const char *p = mount->body; *p && !scan_prefix(&p, "device "); p = scan_line(p)) {
		p = scan_blanks(p);
		if (scan_prefix(&p, "bytes:"))
			scan_metrics(&p, set, 0, NFSMOUNT_READS);
		else if (!in_calls)
			in_calls = scan_prefix(&p, "per-op statistics");
		else if (scan_prefix(&p, "READ:") || scan_prefix(&p, "READ_PLUS:"))
			mount_add_calls(sums, NFSMOUNT_READS, p);
		else if (scan_prefix(&p, "WRITE:"))
			mount_add_calls(sums, NFSMOUNT_WRITES, p);
		else
			mount_add_calls(sums, NFSMOUNT_OTHER_CALLS, scan_word_end(p));
	}
	for (u32 m = NFSMOUNT_READS; in_calls && m < NR_NFSMOUNT_METRICS; m++)
		mset_put(set, m, sums[m]);
}

/* By mount point, and the later of two first. */
static int compare_mounts(const void *a, const void *b)
{
	const struct nfs_mount *x = a, *y = b;
	int order = memcmp(x->point, y->point, MIN(x->length, y->length));

	if (!order && x->length != y->length)
		order = x->length < y->length ? -1 : 1;
	return order ? order : (x->point < y->point) - (x->point > y->point);
}

static int nfsmount_parse(struct mset *set, const char *text)
{
	VECTOR(struct nfs_mount) mounts = { 0 };
	const struct nfs_mount *last = NULL;
	int err = -EBADMSG;

	for (const char *p = text; *p; p = scan_line(p)) {
		struct nfs_mount mount;

		if (!scan_prefix(&p, "device "))
			continue;
		err = 0;
		if (mount_is_nfs(p, &mount))
			*vector_add(&mounts) = mount;
	}
	if (mounts.count)
		qsort(mounts.items, mounts.count, sizeof(*mounts.items), compare_mounts);
	/* Of mounts on one point, only the top one is in use. */
	vector_each(mount, &mounts) {
		if (!last || last->length != mount->length ||
		    memcmp(last->point, mount->point, mount->length))
			mount_put(set, mount);
		last = mount;
	}
	free(mounts.items);
	return err;
}

static int nfsmount_start(struct sampler *sampler, struct mset *set)
{
	(void)set;
	if (!*sampler_find(sampler, "proc/net/rpc/nfs"))
		return sampler_fail(sampler, -ENOENT, "the NFS client is not loaded");
	return 0;
}

const struct sampler_ops nfsmount_sampler = {
	.name = "nfsmount",
	.origin = "/proc/self/mountstats",
	.interval_ns = SAMPLER_RELAXED_NS,
	.set = MSET_SPEC(nfsmount_metrics, NFSMOUNT_LABEL_SIZE),
	.start = nfsmount_start,
	.path = "proc/self/mountstats",
	.read_mode = SAMPLER_READ_TO_END,
	.parse = nfsmount_parse,
};
