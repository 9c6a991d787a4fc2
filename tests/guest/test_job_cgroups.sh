#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Two jobs start and end between ticks, and their cgroups go: Torque's job 7 in version 1, which
# the OOM killer ends, and PBS's job 8 in version 2, which does I/O. Leaves $VM_SHARE/jobs.db.
. tests/guest/lib.sh

top=/sys/fs/cgroup

# job_is ID: until the module's samples say so, for which the collector needs no tick.
job_is() {
	wait_for "[[ \$(kmetric ls -v --json loadavg) == *'\"job_id\": $1,'* ]]"
}

# run_job ID CGROUP COMMAND
run_job() {
	(
		echo "$BASHPID" >"$2/cgroup.procs"
		exec setpriv --reuid 65534 bash -c "read -r _ </run/gate; $3"
	) &
	job_is "$1"
	# Once the gate opens, the job runs as its user. A change makes the collector look again.
	exec 3>/run/gate
	mkdir "$2/step"
	rmdir "$2/step"
	kmetric status >/dev/null
	exec 3>&-
	wait $! || true
	job_is 0
	rmdir "$2"
}

mkfifo -m 666 /run/gate
modprobe -a kmetric brd
chmod 666 /dev/ram0
mkdir "$top/memory"
mount -t cgroup -o memory,cpuacct cgroup "$top/memory"
mkdir -p "$top/memory/torque" "$top/pbs_jobs.service/jobs"
echo +io | tee "$top"/{,pbs_jobs.service/{,jobs/}}cgroup.subtree_control >/dev/null

printf '[sampler job]\ninterval = 24h\n' >/run/collector.conf
kmetric-collector -c /run/collector.conf --interval 200ms --samplers job,loadavg \
	--listen 127.0.0.1:10411 &
job_is 0

mkdir "$top/memory/torque/7.head"
echo 32M >"$top/memory/torque/7.head/memory.limit_in_bytes"
run_job 7 "$top/memory/torque/7.head" "exec dd if=/dev/zero of=/dev/null bs=100M count=1"
mkdir "$top/pbs_jobs.service/jobs/8"
run_job 8 "$top/pbs_jobs.service/jobs/8" "dd if=/dev/zero of=/dev/ram0 bs=1M count=3 oflag=direct
	dd if=/dev/ram0 of=/dev/null bs=1M count=2 iflag=direct"

kmetric ctl sampler interval job 500ms
kmetric-aggregator --producers 127.0.0.1:10411 --store sqlite:/run/jobs.db &
wait_for "[[ \$(sqlite3 -readonly /run/jobs.db 'SELECT 1 FROM job' 2>/dev/null) ]]"
kill $!
wait $!
cp /run/jobs.db "$VM_SHARE"
