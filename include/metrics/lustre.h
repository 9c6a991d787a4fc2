/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "lustre" set: what this client asked of each file system, which is a row. */
#ifndef KMETRIC_METRICS_LUSTRE_H
#define KMETRIC_METRICS_LUSTRE_H

#include <metrics/table.h>

#define LUSTRE_LABEL_SIZE 16

/* clang-format off */
/* Calls that Lustre counts and, from 2.14 on, times. Reads and writes come first. */
#define LUSTRE_CALLS(X) \
	X(read) X(write) X(ioctl) X(open) X(close) X(mmap) X(page_fault) X(page_mkwrite) X(seek) \
	X(fsync) X(readdir) X(setattr) X(truncate) X(flock) X(getattr) X(fallocate) X(create) \
	X(link) X(unlink) X(symlink) X(mkdir) X(rmdir) X(mknod) X(rename) X(statfs) X(setxattr) \
	X(getxattr) X(listxattr) X(removexattr) X(inode_permission)

#define LUSTRE_ID(call)	   LUSTRE_CALL_##call,
#define LUSTRE_COUNT(call) METRIC_COUNTER(#call, ""),
#define LUSTRE_TIME(call)  METRIC_COUNTER(#call "_time", "us"),

enum { LUSTRE_CALLS(LUSTRE_ID) NR_LUSTRE_CALLS };

#define LUSTRE_FIRST_CALL 2
#define LUSTRE_FIRST_TIME (ARRAY_SIZE(lustre_metrics) - NR_LUSTRE_CALLS)

static const struct kmetric_metric_desc lustre_metrics[] = {
	METRIC_COUNTER("read_bytes", "B"),
	METRIC_COUNTER("write_bytes", "B"),
	LUSTRE_CALLS(LUSTRE_COUNT)
	METRIC_COUNTER("getxattr_hits", ""),
	METRIC_COUNTER("alloc_inode", ""),
	METRIC_COUNTER("dirty_pages_hits", ""),
	METRIC_COUNTER("dirty_pages_misses", ""),
	LUSTRE_CALLS(LUSTRE_TIME)
};
/* clang-format on */

#endif
