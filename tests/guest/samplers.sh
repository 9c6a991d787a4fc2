#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The collector beside the module, on a real NFS mount and Soft-RoCE traffic. Needs --rdma.
. tests/guest/lib.sh

# shows SET PATTERN...: the set's latest sample, as JSON, matches every pattern.
shows() {
	local json pattern

	json=$(kmetric ls -lv --json "$1" 2>/dev/null) || return
	for pattern in "${@:2}"; do
		[[ ${json//[\" ]/} =~ $pattern ]] || return
	done
}

# awaits SET PATTERN...
awaits() {
	wait_for "shows ${*@Q}"
}

modprobe kmetric interval=100ms
awaits vmstat stale:false 'generation:[1-9]'
printf '[sampler %s]\ninterval = 200ms\n' nfsmount nfsd >/run/collector.conf
kmetric-collector -c /run/collector.conf --name node7 --interval 200ms \
	--samplers meminfo,loadavg,nfs,nfsd,nfsmount,infiniband 2>/run/log &
collector=$!
wait_for 'grep -q "sampler nfs: cannot read" /run/log'
grep -q "using the module's region" /run/log

# An NFS server appears. The lines for its caches are what mountd would tell the kernel: this
# client may write to the root of the NFSv4 tree.
modprobe -a nfsd nfsv4
mkdir /run/export /run/mount
mount -t tmpfs tmpfs /run/export
mount -t nfsd nfsd /proc/fs/nfsd
never=2147483647
echo "nfsd 127.0.0.1 $never client" >/proc/net/rpc/auth.unix.ip/channel
echo "client /run/export $never $((0x2402)) 65534 65534 0" >/proc/net/rpc/nfsd.export/channel
printf '%s\n' "client 1 \\x00000000 $never /run/export" >/proc/net/rpc/nfsd.fh/channel
echo "-3 +4" >/proc/fs/nfsd/versions
echo 10 >/proc/fs/nfsd/nfsv4gracetime
echo 1 >/proc/fs/nfsd/threads

echo "the module's samplers follow the collector"
awaits meminfo source:module node:node7 interval:0.2,
awaits vmstat stale:true
kmetric ctl sampler start vmstat
kmetric ctl sampler interval vmstat 300ms
awaits vmstat interval:0.3, stale:false
kmetric ctl sampler load loadavg source=file
awaits loadavg source:file
kmetric ctl sampler load loadavg
awaits loadavg source:module stale:false

echo "Soft-RoCE traffic"
counters=/sys/class/infiniband/rxe0/ports/1/hw_counters
awaits infiniband instance:rxe0/1 state:4, link_layer:Ethernet
rping -s -a "$VM_ADDRESS" -C 20 &
wait_for "rping -c -a $VM_ADDRESS -C 20"
wait $!
(($(<$counters/sent_pkts) >= 100))
wait_for "shows infiniband port_xmit_packets:\$(<$counters/sent_pkts), \
	port_rcv_packets:\$(<$counters/rcvd_pkts), rdma_recvs:\$(<$counters/rdma_recvs),"
rdma link delete rxe0
awaits infiniband stale:true

echo "NFS traffic"
mount -i -t nfs4 -o vers=4.1,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /run/mount
dd if=/dev/zero of=/run/mount/file bs=4096 count=25 oflag=direct status=none
dd if=/run/mount/file of=/dev/null bs=4096 count=7 iflag=direct status=none
awaits nfs v4_write:25, v4_read:7,
awaits nfsmount instance:/run/mount writes:25, "direct_write_bytes:$((25 * 4096))," \
	"server_read_bytes:$((7 * 4096)),"
awaits nfsd "write_bytes:$((25 * 4096))," v4_read:7,
umount /run/mount
awaits nfsmount 'rows:\[\]'
echo 0 >/proc/fs/nfsd/threads

echo "the clock steps back, and sampling goes on"
date -s @1500000000 >/dev/null
awaits nfs ,time:1500000

kill $collector
wait $collector
shows nfs stale:true
shows meminfo stale:false
