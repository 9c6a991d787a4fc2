/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The NFS sets: "nfs" for the client, "nfsmount" with a row per mount point, "nfsd" for the server. */
#ifndef KMETRIC_METRICS_NFS_H
#define KMETRIC_METRICS_NFS_H

#include <metrics/table.h>

/* clang-format off */
/* Procedures, in the order of the kernel's lines. */
#define NFS2_CALLS(X) \
	X(v2, null) X(v2, getattr) X(v2, setattr) X(v2, root) X(v2, lookup) X(v2, readlink) \
	X(v2, read) X(v2, writecache) X(v2, write) X(v2, create) X(v2, remove) X(v2, rename) \
	X(v2, link) X(v2, symlink) X(v2, mkdir) X(v2, rmdir) X(v2, readdir) X(v2, statfs)

#define NFS3_CALLS(X) \
	X(v3, null) X(v3, getattr) X(v3, setattr) X(v3, lookup) X(v3, access) X(v3, readlink) \
	X(v3, read) X(v3, write) X(v3, create) X(v3, mkdir) X(v3, symlink) X(v3, mknod) \
	X(v3, remove) X(v3, rmdir) X(v3, rename) X(v3, link) X(v3, readdir) X(v3, readdirplus) \
	X(v3, fsstat) X(v3, fsinfo) X(v3, pathconf) X(v3, commit)

/* The Linux client's own list. */
#define NFS4_CALLS(X) \
	X(v4, null) X(v4, read) X(v4, write) X(v4, commit) X(v4, open) X(v4, open_confirm) \
	X(v4, open_noattr) X(v4, open_downgrade) X(v4, close) X(v4, setattr) X(v4, fsinfo) \
	X(v4, renew) X(v4, setclientid) X(v4, setclientid_confirm) X(v4, lock) X(v4, lockt) \
	X(v4, locku) X(v4, access) X(v4, getattr) X(v4, lookup) X(v4, lookup_root) X(v4, remove) \
	X(v4, rename) X(v4, link) X(v4, symlink) X(v4, create) X(v4, pathconf) X(v4, statfs) \
	X(v4, readlink) X(v4, readdir) X(v4, server_caps) X(v4, delegreturn) X(v4, getacl) \
	X(v4, setacl) X(v4, fs_locations) X(v4, release_lockowner) X(v4, secinfo) \
	X(v4, fsid_present) X(v4, exchange_id) X(v4, create_session) X(v4, destroy_session) \
	X(v4, sequence) X(v4, get_lease_time) X(v4, reclaim_complete) X(v4, layoutget) \
	X(v4, getdeviceinfo) X(v4, layoutcommit) X(v4, layoutreturn) X(v4, secinfo_no_name) \
	X(v4, test_stateid) X(v4, free_stateid) X(v4, getdevicelist) X(v4, bind_conn_to_session) \
	X(v4, destroy_clientid) X(v4, seek) X(v4, allocate) X(v4, deallocate) X(v4, layoutstats) \
	X(v4, clone) X(v4, copy) X(v4, offload_cancel) X(v4, lookupp) X(v4, layouterror) \
	X(v4, copy_notify) X(v4, getxattr) X(v4, setxattr) X(v4, listxattrs) X(v4, removexattr) \
	X(v4, read_plus)

/* The protocol's operations, from number 3 to the last of version 4.0. */
#define NFS4_OPERATIONS(X) \
	X(v4, access) X(v4, close) X(v4, commit) X(v4, create) X(v4, delegpurge) \
	X(v4, delegreturn) X(v4, getattr) X(v4, getfh) X(v4, link) X(v4, lock) X(v4, lockt) \
	X(v4, locku) X(v4, lookup) X(v4, lookupp) X(v4, nverify) X(v4, open) X(v4, openattr) \
	X(v4, open_confirm) X(v4, open_downgrade) X(v4, putfh) X(v4, putpubfh) X(v4, putrootfh) \
	X(v4, read) X(v4, readdir) X(v4, readlink) X(v4, remove) X(v4, rename) X(v4, renew) \
	X(v4, restorefh) X(v4, savefh) X(v4, secinfo) X(v4, setattr) X(v4, setclientid) \
	X(v4, setclientid_confirm) X(v4, verify) X(v4, write) X(v4, release_lockowner)

#define NFS_CALL(version, call)	     METRIC_COUNTER32(#version "_" #call, ""),
#define NFS_OPERATION(version, call) METRIC_COUNTER(#version "_" #call, ""),
#define NFS_ONE(version, call)	     +1
#define NFS_COUNT(list)		     (0 list(NFS_ONE))

static const struct kmetric_metric_desc nfs_metrics[] = {
	METRIC_COUNTER32("rpc_calls", ""),
	METRIC_COUNTER32("rpc_retransmits", ""),
	METRIC_COUNTER32("rpc_auth_refreshes", ""),
	NFS2_CALLS(NFS_CALL)
	NFS3_CALLS(NFS_CALL)
	NFS4_CALLS(NFS_CALL)
};

static const struct kmetric_metric_desc nfsd_metrics[] = {
	METRIC_COUNTER("cache_hits", ""),
	METRIC_COUNTER("cache_misses", ""),
	METRIC_COUNTER("cache_skips", ""),
	METRIC_COUNTER("read_bytes", "B"),
	METRIC_COUNTER("write_bytes", "B"),
	METRIC_GAUGE("threads", ""),
	METRIC_COUNTER32("rpc_calls", ""),
	METRIC_COUNTER32("rpc_bad_calls", ""),
	NFS3_CALLS(NFS_OPERATION)
	METRIC_COUNTER("v4_null", ""),
	METRIC_COUNTER("v4_compound", ""),
	NFS4_OPERATIONS(NFS_OPERATION)
};

#define NFSMOUNT_LABEL_SIZE 64

/* The first six are the "bytes:" line's. The others are sums over the lines of the calls. */
#define NFSMOUNT_METRICS(X) \
	X(NFSMOUNT_READ_BYTES, "read_bytes", "B", COUNTER) \
	X(NFSMOUNT_WRITE_BYTES, "write_bytes", "B", COUNTER) \
	X(NFSMOUNT_DIRECT_READ_BYTES, "direct_read_bytes", "B", COUNTER) \
	X(NFSMOUNT_DIRECT_WRITE_BYTES, "direct_write_bytes", "B", COUNTER) \
	X(NFSMOUNT_SERVER_READ_BYTES, "server_read_bytes", "B", COUNTER) \
	X(NFSMOUNT_SERVER_WRITE_BYTES, "server_write_bytes", "B", COUNTER) \
	X(NFSMOUNT_READS, "reads", "", COUNTER) \
	X(NFSMOUNT_READ_TIME, "read_time", "ms", COUNTER) \
	X(NFSMOUNT_WRITES, "writes", "", COUNTER) \
	X(NFSMOUNT_WRITE_TIME, "write_time", "ms", COUNTER) \
	X(NFSMOUNT_OTHER_CALLS, "other_calls", "", COUNTER) \
	X(NFSMOUNT_OTHER_TIME, "other_time", "ms", COUNTER) \
	X(NFSMOUNT_TIMEOUTS, "timeouts", "", COUNTER)
/* clang-format on */

enum {
	NFSMOUNT_METRICS(METRIC_ID) NR_NFSMOUNT_METRICS
};

static const struct kmetric_metric_desc nfsmount_metrics[] = { NFSMOUNT_METRICS(METRIC_ROW) };

#endif
